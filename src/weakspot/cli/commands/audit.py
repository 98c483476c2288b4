"""`weakspot audit`."""

import weakspot
from weakspot.cli.app import Given, command
from weakspot.cli.options import (
    COLUMNS,
    CONTEXT,
    DATA,
    GATE,
    OUTCOMES,
    OUTPUT,
    READING,
    ROWS,
    SEARCH,
)
from weakspot.cli.output import deliver_gated


@command("audit", DATA, OUTCOMES, ROWS, READING, COLUMNS, CONTEXT, SEARCH, GATE, OUTPUT)
def _audit(given: Given) -> int:
    """Where does this model fail?

    Lists the subgroups in which the model is shown to do worse than elsewhere. For example:

    weakspot audit predictions.csv --label defaulted --prediction pred --out report.html
    """
    return deliver_gated(weakspot.audit, given)

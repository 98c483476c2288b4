"""The commands that have no Python verb: `demo`, `apply` and `report`."""

import os

from weakspot.errors import DataError
from weakspot.options.commands import OUTPUT, Given, command
from weakspot.options.declaration import Argument, Option
from weakspot.options.reading import FileOptions
from weakspot.progress import notice
from weakspot.report.command_output import deliver

_DEMO_REPORT = "weakspot-demo.html"


@command("demo", {"data": Option(str, "Also save the sample tables there.", "DIR")}, OUTPUT)
def _demo(given: Given) -> None:
    """Try it: audit a real income model on census data.

    Writes weakspot-demo.html in the current folder, unless --out names another file.
    """
    from weakspot.demo.folder import save_samples
    from weakspot.demo.income import demo

    saved = save_samples(given.pop("data")) if "data" in given else None
    deliver(demo, {"out": [os.path.abspath(_DEMO_REPORT)]} | given)
    if saved:
        notice(saved)


_APPLY = {
    "patch": Argument("A .json file that `weakspot repair --out` saved."),
    "data": Argument("The rows to patch. They need no labels."),
}
_APPLY_OPTIONS = {
    "score": Option(list[str], "The probabilities, if their columns have other names.", "COLUMN"),
    "prediction": Option(str, "The predicted number, if its column has another name.", "COLUMN"),
    "with_rules": Option(bool, "Also add a column for each step's rule, for retraining."),
    "out": Option(list[str], "Save as .csv or .parquet, and do not print CSV.", "FILE"),
}


@command("apply", _APPLY, _APPLY_OPTIONS, FileOptions.declared())
def _apply(given: Given) -> None:
    """Apply a saved repair to new rows.

    Writes the table with the patched output in further columns. For example:

    weakspot apply patch.json today.csv --out patched.csv
    """
    from weakspot.saved_results import load
    from weakspot.verbs.repair.api import RepairReport
    from weakspot.verbs.repair.export import save_patched

    if not isinstance(result := load(path := given.pop("patch")), RepairReport):
        raise DataError(
            f"{path} holds the result of `{result.kind}`, which has no patch. Save one with "
            "`weakspot repair --out patch.json`."
        )
    save_patched(result, given)


@command("report", {"path": Argument("A .json file that a command saved.")}, OUTPUT)
def _report(given: Given) -> None:
    """Show a saved result again, or convert it."""
    from weakspot.saved_results import load

    deliver(load, given)

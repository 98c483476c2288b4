"""The commands that have no Python verb: `demo`, `apply` and `report`."""

import os

from weakspot.errors import DataError
from weakspot.options.commands import OUTPUT, Given, command
from weakspot.options.declaration import Argument, Option
from weakspot.options.reading import FileOptions
from weakspot.progress import notice
from weakspot.report.command_output import deliver

_DEMO_REPORT = "weakspot-demo.html"


_SAMPLES = "Also save the sample files that the manual's examples use in this folder."


@command("demo", {"data": Option(str, _SAMPLES, "DIR")}, OUTPUT)
def _demo(given: Given) -> None:
    """See an audit of a real income model on census data.

    Prints the report and saves it as weakspot-demo.html in the current folder, unless --out names
    another file.
    """
    from weakspot.demo.folder import save_samples
    from weakspot.demo.income import demo

    saved = save_samples(given.pop("data")) if "data" in given else None
    deliver(demo, {"out": [os.path.abspath(_DEMO_REPORT)]} | given)
    if saved:
        notice(saved)


_APPLY = {
    "patch": Argument('A .json file saved by "weakspot repair --out".'),
    "data": Argument("The rows to patch. They need no labels."),
}
_APPLY_OPTIONS = {
    "score": Option(
        list[str], "The column of probabilities, if its name differs from the repair's.", "COLUMN"
    ),
    "prediction": Option(
        str, "The column of predicted numbers, if its name differs from the repair's.", "COLUMN"
    ),
    "with_rules": Option(
        bool, "Also add a column for each rule of the patch, to use as a feature in retraining."
    ),
    "out": Option(list[str], "Save the table as .csv or .parquet instead of printing it.", "FILE"),
}


@command("apply", _APPLY, _APPLY_OPTIONS, FileOptions.declared())
def _apply(given: Given) -> None:
    """Apply the patch that repair saved to new rows.

    Writes your table with the corrected predictions in added columns. For example:

    weakspot apply patch.json today.csv --out patched.csv
    """
    from weakspot.saved_results import load
    from weakspot.verbs.repair.api import RepairReport
    from weakspot.verbs.repair.export import save_patched

    if not isinstance(result := load(path := given.pop("patch")), RepairReport):
        raise DataError(
            f"{path} holds a result of the {result.kind} command, which has no patch. To save a "
            'patch, run "weakspot repair" with --out patch.json.'
        )
    save_patched(result, given)


@command("report", {"path": Argument("A .json file that a command saved.")}, OUTPUT)
def _report(given: Given) -> None:
    """Show a saved result again, or convert it to another format."""
    from weakspot.saved_results import load

    deliver(load, given)

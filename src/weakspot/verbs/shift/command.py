"""`weakspot shift`."""

from typing import TYPE_CHECKING

from weakspot.exit_status import DONE, gate_status
from weakspot.options.commands import HYPOTHESIS, OUTPUT, Given, command
from weakspot.options.declaration import Option
from weakspot.progress import notice
from weakspot.report.command_output import deliver, fails_either_way
from weakspot.verbs.shift.options import ShiftOptions
from weakspot.wording import NO_LABELS, WARNING

if TYPE_CHECKING:
    from weakspot.verbs.shift.result import ShiftResult

_GATE = {
    "fail_on_findings": Option(
        bool, "Exit with status 1 if the target is shown to be worse, overall or in a subgroup."
    )
}


@command("shift", ShiftOptions.declared(), HYPOTHESIS, _GATE, OUTPUT)
def _shift(given: Given) -> int:
    """Why is the model worse in production than in testing?

    Compares a reference table, such as the test set, with a target table, such as production. Says
    how much of the gap comes from harder cases and how much from the model doing worse on similar
    ones, and lists the subgroups that got worse and the columns that drifted. For example:

    weakspot shift sample/income.csv sample/income_production.csv --label income --score score
    """
    from weakspot.verbs.shift.api import shift

    is_gate = given.pop("fail_on_findings", False)
    report = deliver(shift, given)
    if not is_gate:
        return DONE
    untested = None
    if NO_LABELS in report.notes:
        # Scheduled jobs rely on status 0 until the labels arrive.
        notice(
            f"{WARNING}--fail-on-findings tested nothing, as the target has no labels. If they "
            "are in another file, add it with --join."
        )
    elif report.gap is None:
        untested = "the metric counts none of the target's rows. The warning says why."
    has_failed = fails_either_way(shift, given, report, _is_worse)
    return gate_status(
        "--fail-on-findings", has_failed=has_failed, untested=untested, notes=report.notes
    )


def _is_worse(report: "ShiftResult") -> bool:
    return bool(report.findings) or (report.gap is not None and report.gap.low > 0)

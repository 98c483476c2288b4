"""`weakspot audit`, and `weakspot prompt`, which shows what it would send to a language model."""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from weakspot.errors import OptionError
from weakspot.exit_status import DONE, gate_status
from weakspot.options.commands import GATE, HYPOTHESIS, OUTPUT, Given, command
from weakspot.options.common import DataArgument, MediaOptions, MetricOption
from weakspot.options.declaration import Option
from weakspot.options.roles import RoleOptions
from weakspot.report.command_output import deliver, fails_either_way
from weakspot.verbs.audit.options import AuditOptions
from weakspot.wording import CHOOSE_UNANSWERED

if TYPE_CHECKING:
    from weakspot.verbs.audit.api import AuditReport

_DEFECT_GATE = {"fail_on_defects": Option(bool, "Exit with status 1 if there is a defect.")}
_OF_A_BRIEF = ("context", "requirements", "depth", "min_size", "max_size", "must_include")
_EXPORTS = {
    "save_membership": Option(
        str, "Save the table with a true or false column for each weak spot.", "FILE"
    ),
    "save_weights": Option(
        str,
        "Save the table with weights for retraining, which are higher in the weak spots.",
        "FILE",
    ),
    "save_claims": Option(
        str,
        "Save a claim for each defect and weak spot, for the check command to test later.",
        "FILE.toml",
    ),
}


@command("audit", AuditOptions.declared(), HYPOTHESIS, _DEFECT_GATE, GATE, OUTPUT, _EXPORTS)
def _audit(given: Given) -> int:
    """Where does this model fail?

    Searches a table of features, labels and predictions for two kinds of subgroup. In a defect,
    the predictions are systematically too high, too low or too confident. In a weak spot, the
    model makes more errors than elsewhere. For example:

    weakspot audit predictions.csv --label defaulted --score risk --out report.html
    """
    from weakspot.verbs.audit.api import audit
    from weakspot.verbs.audit.exports import exporters

    exports = {name: given.pop(name) for name in _EXPORTS if name in given}
    return deliver_gated(audit, given, exporters(exports, given))


def deliver_gated(
    audit: Callable[..., "AuditReport"],
    given: Given,
    also: Mapping[str, Callable[["AuditReport"], str | bytes]] | None = None,
) -> int:
    """Deliver an audit, and return the exit status that the `--fail-on` flags ask for."""
    gates = [name for name in ("defects", "findings") if given.pop(f"fail_on_{name}", False)]
    if "findings" in gates and given.get("find") == "defects":
        raise OptionError(
            "--fail-on-findings fails on weak spots, but the find option is set to defects, so "
            "weak spots are not searched for. Use --fail-on-defects instead."
        )
    report = deliver(audit, given, also)
    if not gates:
        return DONE

    def fails(one: "AuditReport") -> bool:
        return any(getattr(one, name) for name in gates)

    return gate_status(
        " with ".join(f"--fail-on-{name}" for name in gates),
        has_failed=fails_either_way(audit, given, report, fails),
        untested=_why_untested(report, gates),
        notes=report.notes,
    )


def _why_untested(report: "AuditReport", gates: list[str]) -> str | None:
    if "defects" in gates and report.defect_search is None:
        return (
            "defects were not searched for. That needs a score or a numeric prediction, "
            "and the find option set to both or defects."
        )
    if "defects" in gates and any(CHOOSE_UNANSWERED in note for note in report.notes):
        return f"unanswered rows may hide a defect. {CHOOSE_UNANSWERED}"
    if "findings" in gates and report.overall is None:
        return "the metric counts none of these rows. Choose another metric."
    is_too_small = any("nothing was searched" in note for note in report.notes)
    if is_too_small or set(report.searched) <= set(report.bookkeeping):
        return (
            "no subgroups of the cases could be searched. The report says why. To set a limit "
            'on the overall metric, use "weakspot check".'
        )
    return None


@command(
    "prompt",
    *(one.declared() for one in (DataArgument, RoleOptions, MetricOption, MediaOptions)),
    AuditOptions.declared(*_OF_A_BRIEF),
)
def _prompt(given: Given) -> None:
    """Print a prompt that asks any chat model for hypotheses.

    This is exactly what --llm would send first: your description and a summary of each column.
    Paste it into a chat, save the reply in a file, and pass that file to "weakspot audit" with
    --hypotheses.
    """
    from weakspot.verbs.audit.prompt import prompt
    from weakspot.wording import printable

    sys.stdout.write("\n".join(map(printable, prompt(**given).split("\n"))))

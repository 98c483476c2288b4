"""`weakspot shortcuts`."""

from weakspot.exit_status import DONE, gate_status
from weakspot.options.commands import GATE, OUTPUT, Given, command
from weakspot.report.command_output import deliver
from weakspot.verbs.shortcuts.options import ShortcutsOptions


@command("shortcuts", ShortcutsOptions.declared(), GATE, OUTPUT)
def _shortcuts(given: Given) -> int:
    """Can a model score well without doing the task?

    Looks for shortcuts in a benchmark. It trains simple models that see only part of each row, such
    as an answer without its question, and tests whether they beat guessing. For example:

    weakspot shortcuts sample/entailment.csv --inputs premise --inputs hypothesis --cluster premise
    """
    from weakspot.verbs.shortcuts.api import shortcuts

    is_gate = given.pop("fail_on_findings", False)
    report = deliver(shortcuts, given)
    if not is_gate:
        return DONE
    untested = (
        None
        if report.baselines
        else "no baseline could be trained. Name other columns with --inputs."
    )
    return gate_status("--fail-on-findings", has_failed=bool(report.shortcut), untested=untested)

"""`weakspot monitor`."""

from weakspot.exit_status import gate_status
from weakspot.options.commands import HYPOTHESIS, OUTPUT, Given, command
from weakspot.report.command_output import deliver, fails_either_way
from weakspot.verbs.monitor.options import MonitorOptions


@command("monitor", MonitorOptions.declared(), HYPOTHESIS, OUTPUT)
def _monitor(given: Given) -> int:
    """Has the deployed model got worse, where, and since when?

    Compares each day, week or month of a production log with a reference, such as the test set,
    and raises an alarm if the model is worse overall or in a subgroup. Exits with status 1 while
    an alarm is open. Add --format card to print a short message for a chat. For example:

    weakspot monitor sample/income.csv sample/income_log.csv --time date --label income
    --score score
    """
    from weakspot.verbs.monitor.api import monitor

    report = deliver(monitor, given)
    has_failed = fails_either_way(monitor, given, report, lambda one: bool(one.open_alarms))
    return gate_status("monitor", has_failed=has_failed, notes=report.notes)

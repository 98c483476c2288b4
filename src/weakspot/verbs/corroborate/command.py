"""`weakspot corroborate`."""

from weakspot.options.commands import OUTPUT, Given, command
from weakspot.report.command_output import deliver, with_metric
from weakspot.verbs.corroborate.options import CorroborateOptions


@command("corroborate", CorroborateOptions.declared(), OUTPUT)
def _corroborate(given: Given) -> None:
    """Does the score hold across benchmarks?

    Takes the scores of one or more models on several benchmarks. Says how much the scores change
    from one benchmark to another, whether the benchmarks rank the models in the same order, and
    what score to expect on a new benchmark of the same kind. For example:

    weakspot corroborate scores.csv --value-column accuracy --reference-benchmark original
    """
    from weakspot.verbs.corroborate.api import corroborate

    deliver(corroborate, with_metric(given))

"""`weakspot judge`."""

from weakspot.options.commands import OUTPUT, Given, command
from weakspot.report.command_output import deliver
from weakspot.verbs.judge.options import JudgeOptions


@command("judge", JudgeOptions.declared(), OUTPUT)
def _judge(given: Given) -> None:
    """Can an automatic judge be trusted, and what is the true score?

    An automatic judge, such as a language model that grades answers, is often biased. Give this
    command the judge's verdict for every row and human labels for a random sample of the rows. It
    estimates the score that people would give to all rows, and shows where the judge disagrees
    with them. For example:

    weakspot judge answers.csv --judge llm_verdict --human human_label --by model
    """
    from weakspot.verbs.judge.api import judge

    deliver(judge, given)

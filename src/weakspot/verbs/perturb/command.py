"""`weakspot perturb`."""

from weakspot.errors import OptionError
from weakspot.exit_status import DONE, gate_status
from weakspot.options.commands import OUTPUT, Given, command
from weakspot.options.declaration import Option
from weakspot.report.command_output import deliver
from weakspot.verbs.perturb.options import PerturbOptions

_GATE = {
    "fail_above": Option(
        float,
        "Exit with status 1 if any perturbation flips more than this share of the rows that it "
        "alters, such as 0.05.",
        "RATE",
    )
}


@command("perturb", PerturbOptions.declared(), _GATE, OUTPUT)
def _perturb(given: Given) -> int:
    """Do small changes to the input change the model's answer?

    Runs the model on copies of your rows with changes that should not matter, such as typos or a
    little noise, and counts the answers that change. For example:

    weakspot perturb sample/sentiment.csv --model sample.sentiment_model:predict
    """
    from weakspot.verbs.perturb.api import perturb

    limit = given.pop("fail_above", None)
    if limit is not None and not 0 <= limit <= 1:
        raise OptionError(
            f"--fail-above is {limit!r}. Pass a fraction between 0 and 1, such as 0.05."
        )
    report = deliver(perturb, given)
    if limit is None:
        return DONE
    rates = [one.flip_rate.value for one in report.perturbations if one.flip_rate]
    untested = (
        None if rates else "no perturbation altered any row. Choose others with --perturbations."
    )
    has_failed = any(rate > limit for rate in rates)
    return gate_status("--fail-above", has_failed=has_failed, untested=untested)

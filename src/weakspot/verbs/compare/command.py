"""`weakspot compare`."""

from weakspot.exit_status import DONE, gate_status
from weakspot.options.commands import OUTPUT, Given, command
from weakspot.options.declaration import Option
from weakspot.report.command_output import deliver, with_metric
from weakspot.verbs.compare.options import CompareOptions

_GATE = {
    "fail_on_findings": Option(
        bool, "Exit with status 1 if the new model is shown to be worse, overall or in a subgroup."
    )
}


@command("compare", CompareOptions.declared(), _GATE, OUTPUT)
def _compare(given: Given) -> int:
    """Is the new model better, and where did it get worse?

    Scores a new model and a baseline on the same rows, says which is better, and lists the
    subgroups in which the new one is worse. To try it, run "weakspot demo --data sample" and then:

    weakspot compare sample/income_two_models.csv --label income --score new_score
    --baseline old_score

    Only one metric is searched. To search missed cases and false alarms separately, run it with
    "--metric recall" and with "--metric false_positive_rate". To compare the models' fairness, run
    "weakspot groups" with --each once for each model's score.
    """
    from weakspot.report.numbers import metric_words
    from weakspot.verbs.compare.api import compare

    is_gate = given.pop("fail_on_findings", False)
    if len(given.get("baseline", ())) == 1:
        [given["baseline"]] = given["baseline"]
    result = deliver(compare, with_metric(given))
    if not is_gate:
        return DONE
    untested = None
    if result.gap is None:
        untested = "the metric is undefined on these rows. Choose another with --metric."
    elif result.measure.is_signed:
        untested = (
            f"neither a higher nor a lower {metric_words(result.metric)} is better. Choose another "
            "metric with --metric."
        )
    has_failed = result.regressed or result.depends_on_unanswered
    return gate_status(
        "--fail-on-findings", has_failed=has_failed, untested=untested, notes=result.notes
    )

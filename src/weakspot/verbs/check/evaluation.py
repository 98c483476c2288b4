"""One claim on one table: what every condition starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from weakspot.arrays import Mask
from weakspot.outcomes.baseline import metric_for
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.losses import Losses
from weakspot.records.base import Estimate
from weakspot.report.fairness import RATIOS
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, metric_words
from weakspot.verbs.check.claim_tests import Outcome, judge
from weakspot.verbs.check.claims import Claim
from weakspot.verbs.check.claims_file import at_key
from weakspot.verbs.check.independence import UnsoundRows
from weakspot.verbs.check.result import Verdict
from weakspot.verbs.check.sample import Sample


@dataclass(frozen=True)
class ClaimEvaluation:
    claim: Claim
    sample: Sample
    dependence: Dependence
    unsound: UnsoundRows | None
    """None for a large table."""
    level: float

    @property
    def unmeasured(self) -> Mapping[str, str]:
        """The conditions that this engine leaves open, each with the reason."""
        return {}

    @cached_property
    def rows(self) -> Mask:
        with at_key("where"):
            return self.sample.rows(self.claim.where)

    @property
    def evaluator(self) -> MetricEvaluator:
        return self.sample.evaluator(self.claim.metric)

    @property
    def row_losses(self) -> Losses | None:
        """Of single rows: all of them, or a large table's sample."""
        return self.evaluator.source

    @property
    def baseline_evaluator(self) -> MetricEvaluator | None:
        if self.claim.form != "baseline":
            return None
        theirs = self.sample.of_baseline(self.claim.baseline_column, self.claim.metric)
        return theirs.evaluator(metric_for(self.sample.dataset, self.evaluator.name))

    @cached_property
    def outcome(self) -> Outcome:
        return self.again()

    @property
    def verdict(self) -> Verdict:
        """By the bounds alone."""
        return self.outcome.verdict(self.claim)

    def again(self, rows: Mask | None = None, sample: Sample | None = None) -> Outcome:
        """The claim on some of its rows, or with other labels, clusters or outputs."""
        chosen = self.rows if rows is None else self.rows & rows
        return judge(self.claim, sample or self.sample, chosen, self.level)

    def in_clusters(self, cluster: str, rows: Mask | None = None) -> Outcome | None:
        """None if this engine cannot judge the claim so."""
        return self.again(rows, self.sample.with_cluster(cluster))

    @property
    def units(self) -> Units:
        return Units(self.evaluator.measure)

    @property
    def tested_units(self) -> Units:
        return RATIOS if self.claim.form == "ratio" else self.units

    def shown(self, tested: Estimate | None, alpha: float | None = None) -> str:
        """A clause that gives the number which the claim is about. `alpha` names its interval."""
        metric, units = metric_words(self.evaluator.name), self.tested_units
        if tested is None:
            return "the result is undefined"
        match self.claim.form:
            case "baseline":
                return f"the model is {change_words(tested, units, alpha)}"
            case "gap":
                return f"the groups differ by {units.gap_estimate(tested, alpha)}"
            case "ratio":
                return f"the ratio of lowest to highest is {units.estimate(tested, alpha)}"
            case "subgroups":
                return f"the {metric} in the worst subgroup is {units.estimate(tested, alpha)}"
        return f"the {metric} is {units.estimate(tested, alpha)}"

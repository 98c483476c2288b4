"""Judge claims on a table of over `search_rows` rows, which stays in its engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from weakspot.arrays import Mask
from weakspot.outcomes.aggregate import Aggregated, aggregate
from weakspot.outcomes.all_rows import sampled
from weakspot.outcomes.baseline import metric_for
from weakspot.outcomes.definition import fit_outcome
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.large.scores import Sampled
from weakspot.outcomes.loading import Scoring, Source, needs_of_metric
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.paired_definition import PairedDefinition
from weakspot.rules.rule import Rule, node_of
from weakspot.verbs.check.claim_tests import Outcome, judge, with_subgroups
from weakspot.verbs.check.claims import Claim, ClaimsFile
from weakspot.verbs.check.defects import measures_a_defect
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.sample import Sample
from weakspot.verbs.check.subgroups import large_worst_subgroup

_KEYS_THAT_NEED_ROWS = ("shows", "target", "benchmarks", "second_label", "rivals")


def needing_memory(file: ClaimsFile, training: object) -> dict[str, object]:
    needs: dict[str, object] = {"the training option": training is not None}
    for key in _KEYS_THAT_NEED_ROWS:
        needs[f'the key "{key}"'] = any(getattr(one, key) is not None for one in file.claim)
    for claim in file.claim:
        needs |= needs_of_metric(claim.metric)
        if claim.metric is not None and measures_a_defect(claim.metric):
            needs[f"the metric {claim.metric}"] = True
        if claim.costs is not None and claim.metric != "cost":
            needs['the key "costs" with a metric other than cost'] = True
    return needs


@dataclass(frozen=True)
class Question:
    """What a claim asks of the engine. All that are waiting are answered in one pass."""

    source: Source
    sample: Sampled
    answer: Callable[[], Aggregated]

    @classmethod
    def of(cls, claim: Claim, source: Source) -> "Question":
        source = replace(source, dataset=Sample(source.dataset, 0).for_claim(claim).dataset)
        table, texts = source.dataset.table, filter(None, (claim.where, *(claim.between or ())))
        rules = [node_of(Rule.parse(text)) for text in texts]
        columns = [] if claim.by is None else [table.column(claim.by, "by").name]
        scoring: Scoring = fit_outcome(source.dataset, claim.metric, must_be_a_mean=False)
        if claim.form == "baseline":
            baseline, threshold = claim.baseline_column, claim.baseline_threshold
            scoring = PairedDefinition.fit(
                source, baseline, claim.metric, threshold, any_metric=True
            )
        sample = sampled(source, scoring)
        return cls(source, sample, aggregate(sample.large, columns, rules))


@dataclass(frozen=True)
class LargeClaimEvaluation(ClaimEvaluation):
    question: Question
    _clustered: dict[str, Outcome] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, claim: Claim, question: Question, dependence: Dependence, level: float
    ) -> "LargeClaimEvaluation":
        rows, dataset = question.answer(), question.source.dataset
        evaluator, grouped = rows.evaluator(), replace(dataset, table=rows.table)
        sample = Sample(grouped, 0).measured_by(claim.metric, evaluator)
        if claim.form == "baseline":
            theirs = Sample(grouped, 0)
            theirs.measured_by(metric_for(dataset, evaluator.name), rows.evaluator(1))
            sample.set_baseline(claim.baseline_column, evaluator.name, theirs)
        return cls(claim, sample, dependence, None, level, question)

    @property
    def unmeasured(self) -> Mapping[str, str]:
        return {"unseen_rows": "This can be checked only when all rows are in memory."}

    @property
    def row_losses(self) -> Losses:
        return self.question.sample.losses

    def in_clusters(self, cluster: str, rows: Mask | None = None) -> Outcome | None:
        """It takes another pass over the table."""
        if self.claim.form == "subgroups":
            return None
        if cluster not in self._clustered:
            question = Question.of(self.claim, self.question.source.in_clusters(cluster))
            again = self.of(self.claim, question, self.dependence, self.level)
            self._clustered[cluster] = again.outcome
        return self._clustered[cluster]

    @cached_property
    def outcome(self) -> Outcome:
        if self.claim.form != "subgroups":
            return self.again()
        bare = self.claim.model_copy(update={"subgroup_size": None})
        plain = replace(judge(bare, self.sample, self.rows, self.level), tested=None)
        worst = large_worst_subgroup(self.claim, self.question.sample, self.evaluator, self.level)
        return with_subgroups(plain, worst)

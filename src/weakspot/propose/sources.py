"""Consult the proposers that the user's options call for, and record how that went."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from weakspot.errors import OptionError, RuleError
from weakspot.models.llm import LanguageModel
from weakspot.options.context import ProposalOptions
from weakspot.options.search import SearchOptions
from weakspot.outcomes.dataset import Dataset
from weakspot.propose.brief import Brief, summarise
from weakspot.propose.context_reader import ContextReader
from weakspot.propose.hypotheses import Hypothesis
from weakspot.propose.llm_proposer import LlmProposer
from weakspot.propose.user_hypotheses import read_hypotheses
from weakspot.records.context import ContextReading, LlmUse, UntestedHypothesis
from weakspot.records.findings import TestedHypothesis
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.terms import ColumnSummaries, summaries_of
from weakspot.rules.tree import Term
from weakspot.wording import joined


class HypothesisSources:
    """Nothing leaves the machine unless `llm` is set."""

    def __init__(self, options: ProposalOptions, seed: int) -> None:
        self.options, llm = options, options.llm
        self.stated = read_hypotheses(options.hypotheses)
        self.llm = None if llm is None else LlmProposer(LanguageModel(llm, options.llm_url, seed))
        self._reader = ContextReader() if options.context and llm is None else None
        self._warnings: list[str] = []
        needs_llm = {
            "llm_url": options.llm_url,
            "requirements": self.options.requirements,
            "rounds": self.options.rounds > 1,
            "summary": options.summary,
        }
        if llm is None and (
            asked := [f"the {name} option" for name, given in needs_llm.items() if given]
        ):
            raise OptionError(
                f"A language model is needed for {joined(asked)}. Name one with the llm option."
            )

    @property
    def recorded(self) -> dict[str, Any]:
        """What the record of the run says of the language model."""
        return {
            "llm": self.llm.model.name if self.llm else None,
            "rounds": self.options.rounds if self.llm else None,
        }

    @property
    def notes(self) -> list[str]:
        warnings = [self._reader.warning if self._reader else None, *self._warnings]
        return list(dict.fromkeys([*filter(None, warnings), *(self.llm.notes if self.llm else [])]))

    def propose(self, brief: Brief) -> list[Hypothesis]:
        proposer = self._reader or self.llm
        return [*self.stated, *(proposer.propose(brief) if proposer else ())]

    def refine(self, brief: Brief, tested: Sequence[TestedHypothesis]) -> list[Hypothesis]:
        """The language model's new hypotheses, after it has seen the verdicts so far."""
        known = {one.statement for one in tested}
        proposed = self.llm.refine(brief, _verdicts(brief, tested)) if self.llm else []
        return [one for one in proposed if one.statement not in known]

    def foresee(
        self, brief: Brief, tested: Sequence[TestedHypothesis]
    ) -> tuple[UntestedHypothesis, ...]:
        if not self.options.deployment:
            return ()
        if self.llm:
            guesses = self.llm.foresee(brief, _verdicts(brief, tested), self.options.deployment)
        else:
            reader = ContextReader()
            guesses = reader.propose(replace(brief, context=self.options.deployment))
            self._warnings += filter(None, [reader.warning])
        return tuple(
            UntestedHypothesis(
                statement=one.statement,
                rule=_parsed(one.rule),
                why=one.why,
                source="llm" if self.llm else "context",
            )
            for one in guesses
        )

    def reading(self) -> ContextReading | None:
        if self._reader:
            return ContextReading(
                text=self.options.context,
                reader="words" if self._reader.warning else "encoder",
                suggests_failure=bool(self._reader.matches),
                matches=tuple(self._reader.matches),
                protected=tuple(self._reader.protected),
            )
        if not self.llm or not self.llm.first:
            return None
        replies = self.llm.model.replies
        return ContextReading(
            text=self.options.context,
            reader="llm",
            suggests_failure=self.llm.first.failure_expected,
            assessment=self.llm.first.assessment,
            llm=LlmUse(
                model=self.llm.model.name,
                requests=len(replies),
                input_tokens=_total([reply.input_tokens for reply in replies]),
                output_tokens=_total([reply.output_tokens for reply in replies]),
            ),
        )


def make_brief(
    dataset: Dataset,
    columns: Sequence[str],
    options: SearchOptions,
    summaries: ColumnSummaries,
    metric: str | None,
    asked: ProposalOptions,
) -> Brief:
    table = dataset.table
    most = f" and at most {options.max_size:,}" if options.max_size else ""
    constraints = [f"Each subgroup must have at least {options.min_size:,}{most} cases."]
    if options.required_columns:
        constraints.append(f"Each rule must use {joined(options.required_columns)}.")
    names = [name for name in sorted(columns) if name in table.frame.columns]
    # The search knows of a free text only its length.
    summaries = (
        summaries_of(table, [Term(name) for name in names if Term(name) not in summaries])
        | summaries
    )
    return Brief(
        context=asked.context or "",
        columns=tuple(
            summarise(n, summaries[Term(n)], is_free_text=n in dataset.texts) for n in names
        ),
        schema=pl.Schema({name: table.frame.schema[name] for name in names}),
        rows=max((one.known + one.missing for one in summaries.values()), default=0),
        requirements=(*constraints, *filter(None, [asked.requirements])),
        depth=options.depth,
        metric=metric,
        label=None if dataset.label is None else dataset.label.name,
    )


def _verdicts(brief: Brief, tested: Sequence[TestedHypothesis]) -> list[dict[str, Any]]:
    """Only the model's own hypotheses, and of rules that the data chose only shareable ones."""
    verdicts = []
    for one in (one for one in tested if one.source == "llm"):
        verdict: dict[str, Any] = {"hypothesis": one.statement or one.why, "verdict": one.verdict}
        if one.gap is not None and one.rule is not None and brief.may_share(node_of(one.rule)):
            verdict["tested as"] = str(one.rule)
            verdict["loss above the rest"] = float(f"{one.gap.value:.2g}")
        if one.defect is not None:
            verdict["its predictions are"] = one.defect.kind
        verdicts.append(verdict)
    return verdicts


def _parsed(text: str | None) -> Rule | None:
    try:
        return None if text is None else Rule.parse(text)
    except RuleError:
        return None


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))

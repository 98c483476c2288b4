"""Fit hypotheses to the table and share the error budget, before any loss is looked at."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from weakspot.errors import RuleError
from weakspot.models.hub import UnavailableError
from weakspot.propose.descriptions import description_in
from weakspot.propose.hypotheses import Hypothesis
from weakspot.rules.alpha_budget import POCKET_SHARE, AlphaBudget, AlphaShare
from weakspot.rules.evaluate import UnknownColumnError, find_column, fit_rule
from weakspot.rules.learned import with_centres
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.tree import Node, with_terms
from weakspot.search.counting import Scope, Slice
from weakspot.search.problem import SearchProblem
from weakspot.search.selection import NamedRule
from weakspot.search.similarity import SimilarityRule, similarity_rule
from weakspot.search.snapping import snap
from weakspot.wording import counted, listed

CONTEXT_SHARE = 0.5
MOST_ROWS_SHARE = 0.6
"""A rule with more of the rows says less about them than about the few that it leaves out."""
_THRESHOLD_DOUBT = 0.25
_MISSPELLING = 0.8


@dataclass(frozen=True)
class BoundHypothesis:
    """A hypothesis in the table's terms: a slice, or axes, or the reason that it is neither."""

    hypothesis: Hypothesis
    rule: Node | None = None
    part: Slice | None = None
    axes: tuple[int, ...] = ()
    rows: int | None = None
    reason: str | None = None
    lacks_data: bool = False
    similarity_rule: SimilarityRule | None = None
    """For a hypothesis in words, the texts that were taken to fit it."""

    @property
    def is_testable(self) -> bool:
        return self.part is not None or bool(self.axes)


@dataclass(frozen=True)
class BudgetShares:
    weights: AlphaBudget
    named: tuple[NamedRule, ...]
    """One that is on the grid has the grid's weight besides."""


def bind_all(hypotheses: Sequence[Hypothesis], problem: SearchProblem) -> list[BoundHypothesis]:
    for hypothesis in hypotheses:  # So that one pass over the table serves every rule.
        if hypothesis.rule is not None:
            with suppress(RuleError):
                stated = node_of(Rule.parse(hypothesis.rule))
                rule = fit_rule(stated, _schema(hypothesis, problem))
                on_grid = snap(rule, problem.axes, problem.counter) if hypothesis.seen else None
                problem.counter.foresee([on_grid or rule])
    return [_bind(hypothesis, problem) for hypothesis in hypotheses]


def _bind(hypothesis: Hypothesis, problem: SearchProblem) -> BoundHypothesis:
    """A person's mistake is an error; a model's only makes that hypothesis untestable."""
    try:
        if problem.texts and (words := description_in(hypothesis, problem.table.frame.columns)):
            return _bind_description(
                replace(hypothesis, why=hypothesis.why or words), words, problem
            )
        if hypothesis.rule is not None:
            return _bind_rule(hypothesis, node_of(Rule.parse(hypothesis.rule)), problem)
        return _bind_columns(hypothesis, problem)
    except UnknownColumnError as error:
        known = [name.casefold() for name in problem.table.frame.columns]
        is_misspelt = difflib.get_close_matches(error.column.casefold(), known, 1, _MISSPELLING)
        if is_misspelt and hypothesis.source == "user":
            raise
        is_hidden = error.column.casefold() in known
        lack = "It uses a column that was not searched:" if is_hidden else "The data has no column"
        reason = f"{lack} {listed([error.column])}."
        rule = None if hypothesis.rule is None else node_of(Rule.parse(hypothesis.rule))
        return BoundHypothesis(hypothesis, rule, reason=reason, lacks_data=not is_hidden)
    except UnavailableError as error:
        return BoundHypothesis(hypothesis, reason=str(error))
    except RuleError as error:
        if hypothesis.source == "user":
            raise
        return BoundHypothesis(hypothesis, reason=str(error).partition(" A rule compares")[0])


def _schema(hypothesis: Hypothesis, problem: SearchProblem) -> pl.Schema:
    """A person may use any column; a model, only those that it was told of."""
    schema = problem.table.frame.schema
    if hypothesis.source == "user":
        return schema
    told = (name for name in problem.columns if name not in problem.media.columns)
    return pl.Schema({name: schema[name] for name in told if name in schema})


def _bind_description(
    hypothesis: Hypothesis, words: str, problem: SearchProblem
) -> BoundHypothesis:
    if not problem.media.embed:
        return BoundHypothesis(
            hypothesis,
            reason="Matching a description to texts needs embeddings, but the embed option is off.",
        )
    if hypothesis.seen:
        return BoundHypothesis(
            hypothesis,
            reason=(
                "This description was written after seeing the errors, so it can only be tested "
                "on new rows."
            ),
        )
    found = similarity_rule(words, problem.table.frame[problem.texts[0]], problem.options.min_size)
    if found is None:
        return BoundHypothesis(
            hypothesis, reason="There is no text column to match it with.", lacks_data=True
        )
    return replace(_bind_rule(hypothesis, found.rule, problem), similarity_rule=found)


def _bind_rule(hypothesis: Hypothesis, stated: Node, problem: SearchProblem) -> BoundHypothesis:
    # A topic that comes without its centres is one of this audit's own.
    own = {with_centres(axis.term, None): axis.term for axis in problem.axes}
    rule = fit_rule(with_terms(stated, lambda t: own.get(t, t)), _schema(hypothesis, problem))
    part: Slice | None = snap(rule, problem.axes, problem.counter) if hypothesis.seen else rule
    rows = problem.counter.tallies([Scope((part or rule,))])[0].rows
    bound = BoundHypothesis(hypothesis, rule, rows=rows)
    least = problem.options.min_size
    if rows < least:
        reason = f"It selects {counted(rows, 'row')}, but the min_size option requires {least}."
        return replace(bound, reason=reason, lacks_data=True)
    if (others := problem.everything.rows - rows) < least:
        return replace(bound, reason=f"It leaves only {counted(others, 'row')} to compare with.")
    if part is None or (isinstance(part, tuple) and len(part) > problem.options.depth):
        reason = (
            "It was written after seeing the errors, and the search has no similar rule, so it "
            "can only be tested on new rows."
        )
        return replace(bound, reason=reason)
    return replace(bound, part=part)


def _bind_columns(hypothesis: Hypothesis, problem: SearchProblem) -> BoundHypothesis:
    if not hypothesis.columns and not hypothesis.why:
        return BoundHypothesis(hypothesis, reason="It has no rule, columns or reason.")
    if not hypothesis.columns:
        return BoundHypothesis(
            hypothesis, reason="No column in the data records it.", lacks_data=True
        )
    columns = [
        find_column(name, _schema(hypothesis, problem), "A hypothesis")
        for name in hypothesis.columns
    ]
    axes = {position for column in columns for position in problem.positions(column)}
    unsearched = [column for column in columns if not problem.positions(column)]
    reason = (
        f"It uses columns that were not searched: {listed(unsearched)}." if unsearched else None
    )
    return BoundHypothesis(
        hypothesis, axes=tuple(sorted(axes | problem.required if axes else ())), reason=reason
    )


def share_out(bound: Sequence[BoundHypothesis], problem: SearchProblem) -> BudgetShares:
    """Half goes to any hypotheses that were made unseen, and the rest to every rule."""
    shares = [share * problem.share_of_alpha for share in _shares(bound)]
    focuses = [AlphaShare(problem.share_of_alpha - sum(shares), [1.0] * len(problem.axes))]
    named: dict[Slice, NamedRule] = {}
    for one, share in zip(bound, shares, strict=True):
        affinities = _affinities(one, problem)
        if one.part is not None:
            # A language model knows which columns matter better than where to cut them.
            is_guess = one.hypothesis.source == "llm" and any(affinities)
            own = share * (1 - _THRESHOLD_DOUBT * is_guess)
            earlier = named.get(one.part, NamedRule(one.part, 0.0))
            is_asked = earlier.always_report or one.hypothesis.source == "user"
            named[one.part] = NamedRule(
                one.part, earlier.weight + own * (1 - POCKET_SHARE), is_asked
            )
            share -= own
        if share:
            focuses.append(AlphaShare(share, affinities))
    weights = AlphaBudget(
        problem.axes, problem.options.depth, focuses, problem.required, problem.one_of_each
    )
    return BudgetShares(weights, tuple(named.values()))


def _shares(bound: Sequence[BoundHypothesis]) -> list[float]:
    """Each source gets an equal part, so that a talkative one cannot crowd out another."""
    emphases = [
        one.hypothesis.emphasis * (one.is_testable and not one.hypothesis.seen) for one in bound
    ]
    totals: dict[str, float] = {}
    for one, emphasis in zip(bound, emphases, strict=True):
        if emphasis:
            totals[one.hypothesis.source] = totals.get(one.hypothesis.source, 0) + emphasis
    return [
        emphasis and CONTEXT_SHARE / len(totals) * emphasis / totals[one.hypothesis.source]
        for one, emphasis in zip(bound, emphases, strict=True)
    ]


def _affinities(bound: BoundHypothesis, problem: SearchProblem) -> list[float]:
    hypothesis = bound.hypothesis
    if bound.rule is not None:
        return [float(axis.term.column in Rule(bound.rule).columns) for axis in problem.axes]
    stated = dict(zip(hypothesis.columns, hypothesis.affinities, strict=False))
    return [
        stated.get(axis.term.column, 1.0) * (position in bound.axes)
        for position, axis in enumerate(problem.axes)
    ]

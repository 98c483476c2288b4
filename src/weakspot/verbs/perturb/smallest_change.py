"""Search each row for a small change that flips it, within a budget of model calls.

A row's search is a generator: it yields attempts, and is sent what came of them. All rows advance
together, so the model is called once a round.
"""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from weakspot.errors import OptionError
from weakspot.io.table import kind_of
from weakspot.progress import stage
from weakspot.verbs.perturb.columns import NumberRange
from weakspot.verbs.perturb.experiment import EXAMPLES, Experiment
from weakspot.verbs.perturb.images import IMAGE_CHANGES
from weakspot.verbs.perturb.plan import AlterableInputs
from weakspot.verbs.perturb.result import Flip, Reach, SmallestChanges
from weakspot.verbs.perturb.texts import WORD, typo, with_words
from weakspot.wording import plain_number


@dataclass(frozen=True)
class Attempt:
    size: float
    how: str
    values: Callable[[], Mapping[str, Any]]


class Outcome(NamedTuple):
    flipped: bool
    pressure: float


Search: TypeAlias = Generator[list[Attempt], list[Outcome], None]
Dial: TypeAlias = Callable[[float], Attempt | None]
"""One way to change a row, by any amount; None if that amount changes nothing."""

_RUNGS = (0.25, 1.0, 4.0)
_HALVINGS = 7
_LEVELS_TRIED = 5
_ROWS_A_ROUND = 200
_TYPO_TRIES = 3


def smallest_changes(
    experiment: Experiment, alterable: AlterableInputs, budget: int
) -> tuple[SmallestChanges, list[pl.Series]]:
    """The summary, and columns with each row's change and its size."""
    unit, search_of, marks = _strategy(experiment, alterable, budget)
    count = experiment.tested.frame.height
    seeds = experiment.rng("search").integers(2**62, size=count).tolist()
    best: dict[int, tuple[Attempt, str]] = {}
    calls = 0
    with stage("Searching for the smallest changes", count) as progress:
        for start in range(0, count, _ROWS_A_ROUND):
            rows = range(start, min(start + _ROWS_A_ROUND, count))
            own = (experiment.tested.frame.row(row, named=True) for row in rows)
            searches = dict(zip(rows, map(search_of, own, seeds[start : rows.stop]), strict=True))
            calls += _run(experiment, alterable, searches, budget, best)
            progress.advance(len(rows))

    def example(row: int) -> Flip:
        attempt, output = best[row]
        outputs = experiment.criterion.shown(experiment.baseline, row), output
        return experiment.flip(row, attempt.values(), outputs, attempt.how)

    sizes = np.array([best[row][0].size if row in best else np.nan for row in range(count)])
    found = ~np.isnan(sizes)
    first = sorted(best, key=lambda row: (sizes[row], row))[: EXAMPLES * experiment.examples]
    summary = SmallestChanges(
        n=count,
        budget=budget,
        calls=calls,
        unit=unit,
        flip_rate=experiment.rate(found, np.arange(count)),
        median_size=float(np.median(sizes[found])) if found.any() else None,
        reach=tuple(Reach(size=mark, share=float((sizes <= mark).mean())) for mark in marks),
        examples=tuple(map(example, first)),
    )
    hows = [best[row][0].how if row in best else None for row in range(count)]
    return summary, [
        pl.Series("smallest change", hows, pl.String),
        pl.Series("size of smallest change", sizes, nan_to_null=True),
    ]


def _run(
    experiment: Experiment,
    alterable: AlterableInputs,
    searches: dict[int, Search],
    budget: int,
    best: dict[int, tuple[Attempt, str]],
) -> int:
    spent = dict.fromkeys(searches, 0)
    waiting = {row: next(search, []) for row, search in searches.items()}
    while waiting := {
        row: allowed for row, own in waiting.items() if (allowed := own[: budget - spent[row]])
    }:
        rows = np.array([row for row, own in waiting.items() for _ in own], np.intp)
        values = [attempt.values() for own in waiting.values() for attempt in own]
        frame = experiment.tested.frame[rows]
        changes = {
            name: pl.Series(
                name,
                [new.get(name, old) for new, old in zip(values, frame[name], strict=True)],
                frame[name].dtype,
            )
            for name in dict.fromkeys(name for new in values for name in new)
        }
        new = experiment.criterion.read(experiment.tested.only(rows, changes).ask("the search"))
        alterable.altered_images.clear()
        old = experiment.baseline.at(rows)
        outcomes = map(
            Outcome, experiment.criterion.flipped(old, new), experiment.criterion.pressure(old, new)
        )
        numbered = enumerate(outcomes)
        for row, own in waiting.items():
            results = [next(numbered) for _ in own]
            for attempt, (at, outcome) in zip(own, results, strict=True):
                if outcome.flipped and (row not in best or attempt.size < best[row][0].size):
                    best[row] = attempt, experiment.criterion.shown(new, at)
            spent[row] += len(own)
            try:
                more = spent[row] < budget
                waiting[row] = searches[row].send([one for _, one in results]) if more else []
            except StopIteration:
                waiting[row] = []
    return sum(spent.values())


def _strategy(
    experiment: Experiment, alterable: AlterableInputs, budget: int
) -> tuple[str, Callable[[dict[str, Any], int], Search], Sequence[float]]:
    if alterable.texts:
        return "words mistyped", partial(_mistype, alterable.texts, budget), (1, 2, 3, 5, 10)
    marks = (0.1, 0.25, 0.5, 1, 2, 4)
    if alterable.image:
        return "times the standard strength", partial(_distort, alterable), marks
    whole = alterable.table.frame
    rulers = {name: NumberRange(whole[name]) for name in alterable.measurements}
    levels = {
        name: whole[name]
        .drop_nulls()
        .to_frame("value")
        .group_by("value")
        .len()
        .sort("len", "value", descending=True)["value"]
        .head(_LEVELS_TRIED)
        .to_list()
        for name in alterable.features
        if name not in rulers and kind_of(whole[name].dtype) in ("category", "flag", "number")
    }
    if not rulers and not levels:
        raise OptionError(
            "The budget option asks for a search, but there is no column that it can alter. Name "
            "columns with the features option."
        )
    return "standard deviations", partial(_nudge, rulers, levels), marks


def _mistype(columns: Sequence[str], budget: int, row: dict[str, Any], seed: int) -> Search:
    """Single typos; then more and more of those that told most; then drop any not needed."""
    rng = Random(seed)
    words = [(name, word) for name in columns for word in WORD.finditer(row[name] or "")]
    rng.shuffle(words)
    words = words[: max(budget * 2 // 3, 1)]
    tries = min(max(budget * 2 // 3 // max(len(words), 1), 1), _TYPO_TRIES)

    def attempt(slips: Sequence[tuple[int, str]]) -> Attempt:
        texts = {
            name: with_words(row[name], [(words[i][1], s) for i, s in slips if words[i][0] == name])
            for name in columns
            if row[name]
        }
        how = "; ".join(f"{words[at][1][0]} -> {slip}" for at, slip in sorted(slips))
        return Attempt(len(slips), how, texts.copy)

    strongest: dict[int, tuple[float, str]] = {}
    for _ in range(tries):
        slips = [(at, typo(word[0], rng)) for at, (_, word) in enumerate(words)]
        outcomes = yield [attempt([slip]) for slip in slips]
        if any(outcome.flipped for outcome in outcomes):
            return
        for (at, slip), outcome in zip(slips, outcomes, strict=True):
            strongest[at] = max(strongest.get(at, (-math.inf, "")), (outcome.pressure, slip))
    ranked = [(at, strongest[at][1]) for at in sorted(strongest, key=lambda at: -strongest[at][0])]
    count = 1
    while count < len(ranked):
        count = min(max(count + 1, count * 3 // 2), len(ranked))
        if (yield [attempt(ranked[:count])])[0].flipped:
            kept = ranked[:count]
            for spare in kept[::-1]:
                fewer = [other for other in kept if other != spare]
                if len(fewer) > 1 and (yield [attempt(fewer)])[0].flipped:
                    kept = fewer
            return


def _nudge(
    rulers: Mapping[str, NumberRange], levels: Mapping[str, list[Any]], row: dict[str, Any], _: int
) -> Search:
    """One column at a time. Another category counts as one standard deviation."""

    def setting(name: str, value: Any, size: float) -> Attempt:
        return Attempt(size, f"{name}: {row[name]} -> {value}", {name: value}.copy)

    def dial(name: str, sign: int, amount: float) -> Attempt | None:
        number_range, old = rulers[name], row[name]
        new = type(old)(number_range.moved(np.float64(old), sign * amount))  # type: ignore[arg-type]
        return None if new == old else setting(name, new, abs(new - old) / number_range.spread)

    usable = [name for name in rulers if row[name] is not None and math.isfinite(row[name])]
    switches = [setting(n, v, 1.0) for n, own in levels.items() for v in own if v != row[n]]
    yield from _turn([partial(dial, name, sign) for name in usable for sign in (1, -1)], switches)


def _distort(alterable: AlterableInputs, row: dict[str, Any], seed: int) -> Search:
    column = str(alterable.image)

    def dial(kind: str, amount: float) -> Attempt:
        def values() -> dict[str, str]:
            return {column: alterable.altered_images.altered(row[column], kind, amount, seed)}

        return Attempt(
            amount, f"{kind} at {plain_number(amount, 2)} times the standard strength", values
        )

    yield from _turn([partial(dial, kind) for kind in IMAGE_CHANGES], [])


def _turn(dials: Sequence[Dial], switches: list[Attempt]) -> Search:
    """Raise the amount until some dial flips the row, then halve the gap with those that do."""

    def flipping(
        among: Sequence[Dial], amount: float
    ) -> Generator[list[Attempt], list[Outcome], list[Dial]]:
        live = [(dial, attempt) for dial in among if (attempt := dial(amount))]
        outcomes = (yield [attempt for _, attempt in live]) if live else []
        return [dial for (dial, _), one in zip(live, outcomes, strict=True) if one.flipped]

    low = 0.0
    for high in _RUNGS:
        if found := (yield from flipping(dials, high)):
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                if fewer := (yield from flipping(found, middle)):
                    found, high = fewer, middle
                else:
                    low = middle
            return
        if high == 1 and switches and any(one.flipped for one in (yield switches)):
            return
        low = high

"""Decide what the judge's and people's columns hold: verdicts, grades or any numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Integers
from weakspot.errors import DataError, OptionError
from weakspot.outcomes.classes import MISSING, Classes, match_classes, spelling
from weakspot.stats.mean import UNLIMITED
from weakspot.verbs.judge.correction import Scores
from weakspot.verbs.judge.options import JudgeOptions
from weakspot.verbs.judge.pairs import sides_of
from weakspot.wording import counted, listed, plain_number

FIRST_WIN_RATE = "win rate of the first response"
_MOST_VERDICTS = 50
_MOST_GRADES = 11
_NO_LABEL = ("-", ".", "none", "unlabelled", "unlabeled", "todo", "-1", "-99", "-100", "-999")
_GOOD = "c correct right pass passed good acceptable accept valid success safe supported faithful"
_GOOD += " relevant win"


@dataclass(frozen=True, kw_only=True)
class Ratings:
    scores: Scores
    """The judge's are on people's scale."""
    own: Floats
    """The judge's score as it would be reported without people."""
    subject: str
    is_same_scale: bool = True
    names: tuple[str, ...] = ()
    """The verdicts or grades, if the two can be the same."""
    human: Integers | None = None
    judge: Integers | None = None
    """Like `human`, positions in `names`, or `MISSING`."""
    grades: Floats | None = None
    """The number that each of `names` stands for."""
    sides: Scores | None = None
    """In pairs, 1 for the first response, 0 for the second and a half for a tie."""

    @property
    def is_answered(self) -> np.typing.NDArray[np.bool_]:
        return ~np.isnan(self.own) if self.judge is None else self.judge != MISSING


def read_ratings(
    human: pl.Series, judge: pl.Series, options: JudgeOptions, is_pair: bool, notes: list[str]
) -> Ratings:
    """`is_pair` says that the table has the columns of a pair."""
    for role, column in (("human", human), ("judge", judge)):
        if column.dtype.is_nested() or column.dtype.is_temporal():
            raise DataError(
                f"The {role} option names {column.name!r}, which holds values of type "
                f"{column.dtype}. Name a column with one verdict or grade for each row."
            )
    human = _without_placeholders(human, judge, notes)
    for role, column in (("human", human), ("judge", judge)):
        if column.count() < 2:
            raise DataError(
                f"The {role} option names {column.name!r}, which has "
                f"{counted(column.count(), 'value')}. Have the judge rate every row, and have "
                "people label a random sample of about 100 rows."
            )
    people, judged = _numbers(human), _numbers(judge)
    if people is None and judged is not None:
        if options.threshold is not None or not _are_among(judged, 0, 1):
            people, passing = _passes(human, options, notes)
            return _of_chances(
                people, judged, options.threshold, (f"not {passing}", passing), notes
            )
    if options.positive is not None and options.threshold is not None:
        raise OptionError(
            "The threshold and positive options both say which rows pass. Pass only one."
        )
    if options.threshold is not None and (people is None or judged is None):
        raise OptionError(
            f"The threshold option needs numbers, but {(human if people is None else judge).name!r}"
            " holds words. Use the positive option instead, to name the verdict that passes."
        )
    if people is None or judged is None or options.positive is not None or options.pair_verdicts:
        return _of_verdicts(human, judge, options, is_pair, notes)
    if is_pair and options.threshold is None and 2 in people and _are_among(people, 0, 1, 2, 3):
        return _of_verdicts(human, judge, options, is_pair, notes)
    for column, numbers in ((human, people), (judge, judged)):
        if len(odd := column.filter(pl.Series(np.isnan(numbers))).drop_nulls()):
            notes.append(
                f"Warning: treated {counted(len(odd), 'value')} of {column.name!r} as missing, "
                f"such as {listed(odd.unique(maintain_order=True).head(3))}, because the rest of "
                "the column holds numbers."
            )
    if _are_among(people, 0, 1) and not (_are_among(judged, 0, 0.5, 1) and 0.5 in judged):
        names = ("false", "true") if human.dtype == pl.Boolean else ("0", "1")
        return _of_chances(people, judged, options.threshold, names, notes)
    if (threshold := options.threshold) is not None:
        names = f"under {plain_number(threshold)}", f"{plain_number(threshold)} or more"
        return _of_passes(_cut(people, threshold), _cut(judged, threshold), names)
    return _of_numbers(people, judged, notes)


def _without_placeholders(human: pl.Series, judge: pl.Series, notes: list[str]) -> pl.Series:
    """A mark such as "-" that the judge never gives, and that most rows have, is no label."""
    if human.dtype == pl.String:
        human = human.str.strip_chars().replace("", None)
    if not human.count():
        return human
    usual = human.drop_nulls().mode().sort()[0]
    is_usual = (human == usual).fill_null(False)
    if spelling(usual).casefold() not in _NO_LABEL or 2 * is_usual.sum() <= len(human):
        return human
    if spelling(usual) in map(spelling, judge.unique().drop_nulls()):
        return human
    notes.append(f"Treated rows with {spelling(usual)!r} in {human.name!r} as having no label.")
    return human.clone().scatter(is_usual.arg_true(), None)


def _numbers(column: pl.Series) -> Floats | None:
    """None unless most values are numbers. A judge's reply often cannot be parsed."""
    plain = column.str.strip_chars() if column.dtype == pl.String else column
    values = plain.cast(pl.Float64, strict=False).fill_null(np.nan).to_numpy()
    values = np.where(np.isfinite(values), values, np.nan)
    return values if 2 * len(_known(values)) > column.count() else None


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _are_among(values: Floats, *allowed: float) -> bool:
    return bool(np.isin(_known(values), allowed).all())


def _cut(values: Floats, threshold: float) -> Floats:
    return np.where(np.isnan(values), np.nan, values >= threshold)


def _values_of(codes: Integers, values: Sequence[float]) -> Floats:
    return np.array([*values, np.nan])[codes]


def _share(verdict: str) -> str:
    return f"share rated {verdict!r}"


def _positive(classes: Classes, codes: Integers, options: JudgeOptions, notes: list[str]) -> int:
    if options.positive is not None:
        return classes.require(options.positive, "positive")
    if (usual := classes.conventional_positive) is not None:
        return usual
    counts = np.bincount(codes[codes != MISSING], minlength=len(classes.names))
    good = [at for at, name in enumerate(classes.names) if name.casefold() in _GOOD.split()]
    good = good or [at for word in ("yes", "1") if (at := classes.find(word)) is not None]
    if len(set(good)) == 1:
        notes.append(
            f"Counted {classes.names[good[0]]!r} as the verdict that passes. The positive option "
            "changes that."
        )
        return good[0]
    chosen = int(counts.argmax())
    notes.append(
        "Warning: it is not clear which verdict passes, so the score is the share of the most "
        f"common human label, {classes.names[chosen]!r}. To count another verdict, name it in the "
        "positive option."
    )
    return chosen


def _classes(human: pl.Series, judge: pl.Series | None, notes: list[str]) -> Classes:
    if (count := human.drop_nulls().n_unique()) > _MOST_VERDICTS:
        raise DataError(
            f"{human.name!r} has {count:,} different values, which are too many for verdicts. Name "
            "a column of verdicts, such as pass and fail, or of numbers."
        )
    classes = match_classes(human, judge, remarks := list[str]())
    notes += [note for note in remarks if "spellings" in note]
    return classes


def _passes(human: pl.Series, options: JudgeOptions, notes: list[str]) -> tuple[Floats, str]:
    classes = _classes(human, None, notes)
    codes = classes.codes(human).astype(np.int64)
    positive = _positive(classes, codes, options, notes)
    values = [float(at == positive) for at in range(len(classes.names))]
    return _values_of(codes, values), classes.names[positive]


def _of_verdicts(
    human: pl.Series, judge: pl.Series, options: JudgeOptions, is_pair: bool, notes: list[str]
) -> Ratings:
    classes = _classes(human, judge, notes)
    people, judged = (classes.codes(column).astype(np.int64) for column in (human, judge))
    given = set(people.tolist())
    if others := [
        name for at, name in enumerate(classes.names) if at not in given and at in judged
    ]:
        notes.append(
            f"The judge sometimes says {listed(others)}, which people never say. In a labelled "
            "row, that counts as a disagreement."
        )
    sides = None
    if values := sides_of(classes, given, options.pair_verdicts, is_pair):
        sides = Scores(_values_of(people, values), _values_of(judged, values), "verdicts", (0, 1))
    if sides and options.positive is None:
        scores, subject = sides, FIRST_WIN_RATE
    else:
        positive = _positive(classes, people, options, notes)
        values = [float(at == positive) for at in range(len(classes.names))]
        scores = Scores(_values_of(people, values), _values_of(judged, values), "verdicts", (0, 1))
        subject = _share(classes.names[positive])
    return Ratings(
        scores=scores,
        own=scores.judge,
        subject=subject,
        names=classes.names,
        human=people,
        judge=judged,
        sides=sides,
    )


def _of_chances(
    people: Floats,
    judged: Floats,
    threshold: float | None,
    names: tuple[str, str],
    notes: list[str],
) -> Ratings:
    """People pass or fail a row, and the judge does too or gives it a number."""
    if threshold is not None:
        return _of_passes(people, _cut(judged, threshold), names)
    if np.nanmin(judged) < 0 or np.nanmax(judged) > 1:
        notes.append(
            "The judge gives numbers, but people give verdicts. To measure how often they agree, "
            "set the threshold option to the lowest number that passes."
        )
        scores = Scores(people, _rescaled(judged, people), "verdicts", (0, 1))
        return Ratings(scores=scores, own=judged, subject=_share(names[1]), is_same_scale=False)
    if not _are_among(judged, 0, 1):
        notes.append("To measure agreement, a judge's rating of 0.5 or more was counted as a pass.")
    ratings = _of_passes(people, _cut(judged, 0.5), names)
    return replace(ratings, scores=replace(ratings.scores, judge=judged), own=judged)


def _of_passes(people: Floats, passed: Floats, names: tuple[str, str]) -> Ratings:
    human, judge = (np.nan_to_num(one, nan=MISSING).astype(np.int64) for one in (people, passed))
    return Ratings(
        scores=Scores(people, passed, "verdicts", (0, 1)),
        own=passed,
        subject=_share(names[1]),
        names=names,
        human=human,
        judge=judge,
    )


def _of_numbers(people: Floats, judged: Floats, notes: list[str]) -> Ratings:
    is_same_scale = not _differ_in_scale(people, judged)
    seen = np.unique(_known(np.concatenate([people, judged]) if is_same_scale else people))
    own = np.unique(_known(people))
    scores = Scores(people, judged if is_same_scale else _rescaled(judged, people), "numbers")
    if len(own) <= _MOST_GRADES and 2 * len(own) <= len(_known(people)):
        least = min(seen[0], 1.0 if seen[-1] > 1 else 0.0) if seen[-1] <= 10 else seen[0]
        most = max(seen[-1], 1.0 if seen[0] >= 0 else seen[-1])
        limits = (float(least), float(most)) if least < most else UNLIMITED
        scores = replace(scores, kind="grades" if least < most else "numbers", limits=limits)
    ratings = Ratings(scores=scores, own=judged, subject="mean score", is_same_scale=is_same_scale)
    if not is_same_scale:
        notes.append(
            f"Warning: the judge's ratings run from {_span(judged)} and the human labels from "
            f"{_span(people)}, so they were treated as different scales. The true score is on the "
            "scale of the human labels."
        )
    if not is_same_scale or scores.kind != "grades" or len(seen) > _MOST_GRADES:
        return ratings
    seen = np.union1d(seen, scores.limits)
    human, judge = (np.where(np.isnan(v), MISSING, seen.searchsorted(v)) for v in (people, judged))
    names = tuple(map(spelling, seen.tolist()))
    return replace(ratings, names=names, human=human, judge=judge, grades=seen)


def _span(values: Floats) -> str:
    return f"{plain_number(np.nanmin(values))} to {plain_number(np.nanmax(values))}"


def _differ_in_scale(people: Floats, judged: Floats) -> bool:
    """Such as 1 to 5 and 1 to 10: one reaches twice as far, and is far larger and more varied."""
    both = ~np.isnan(people) & ~np.isnan(judged)
    if not both.any():
        return False
    for small, large in ((people, judged), (judged, people)):
        reaches = np.abs(large[both]).max() >= 1.9 * np.nanmax(np.abs(small))
        sizes = (large[both].std(), small[both].std()), np.abs([large, small])[:, both].mean(axis=1)
        if reaches and all(ours > 1.5 * theirs for ours, theirs in sizes):
            return True
    return False


def _rescaled(judged: Floats, people: Floats) -> Floats:
    """To the mean and spread of people's scores."""
    spread = np.nanstd(people) / (np.nanstd(judged) or 1.0)
    return np.asarray((judged - np.nanmean(judged)) * spread + np.nanmean(people))

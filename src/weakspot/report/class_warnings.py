"""Warnings about a classifier's outputs."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from weakspot.arrays import Floats, Integers
from weakspot.io.histogram import Histogram
from weakspot.outcomes.classes import Classes
from weakspot.outcomes.losses import Losses, OutputNames
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.outcomes.output_summary import ClassCounts
from weakspot.report.number_warnings import FEWEST_ROWS, NEARLY, beside_a_constant, placeholder
from weakspot.report.numbers import number, percent
from weakspot.stats.relabelling import better_naming, fits_better
from weakspot.wording import MISREAD, WARNING, counted, joined, listed

_MOST_DISAGREEMENT = 0.02
_ERRORS_UNDER_CHANCE = 3
_FAR_TOO_SELDOM = 0.15
"""The share of rows with a label, less the share for which it is predicted."""
_MOST_PAIRS = 10
_PLACEHOLDER = re.compile(
    r"-\d+|9+|255|\?+|-+|unk|unknown|unlabell?ed|missing|tbd|todo|pending|ignored?|<?pad>?",
    re.IGNORECASE,
)


def class_warnings(counts: ClassCounts, losses: Losses, subject: str) -> list[str]:
    assert losses.names is not None
    check = _Check(counts, losses, losses.names, subject)
    if np.count_nonzero(counts.confusions.sum(axis=1)) < 2:
        return []
    misread = list(check.reversed_score()) or list(check.other_coding())
    if misread or check.rows < FEWEST_ROWS:
        return misread
    useless = list(check.one_class_only()) or list(check.no_better_than_a_constant())
    return [*useless, *check.disagreement(), *check.placeholders()]


@dataclass(frozen=True)
class _Check:
    counts: ClassCounts
    losses: Losses
    names: OutputNames
    subject: str

    @property
    def rows(self) -> int:
        return int(self.counts.confusions.sum())

    @property
    def error_rate(self) -> float:
        return 1 - int(self.counts.confusions.trace()) / self.rows

    @property
    def auc(self) -> float | None:
        """Of the score, for the class that it is taken to be for."""
        histograms, at = self.counts.scores_by_truth, self.names.scored_class
        if histograms is None or not all(one.rows for one in histograms):
            return None
        own, others = histograms[at], histograms[1 - at]
        beaten = _rows_under(others, own.lows) + others.rows - _rows_over(others, own.highs)
        return float(own.counts @ (beaten / 2) / own.rows / others.rows)

    def reversed_score(self) -> Iterator[str]:
        if (auc := self.auc) is None:
            return
        first, second = (one.rows for one in self.counts.scores_by_truth or ())
        error = math.sqrt((first + second + 1) / (12 * first * second))
        if auc < 0.5 - max(_ERRORS_UNDER_CHANCE * error, 0.05):
            at, classes, scores = self.names.scored_class, self.names.classes, self.names.scores
            remedy = (
                f"If so, set the positive option to {classes[1 - at]!r}, or pass the other "
                "class's score."
                if len(scores) == 1
                else "If so, swap the two score columns, or name each after its class."
            )
            yield (
                f"{MISREAD} The scores of {self.subject} in {listed(scores)} rank the rows far "
                f"worse than guessing would (AUC {auc:.2f}, where guessing gives 0.5). They were "
                f"read as the score for {classes[at]!r}, but seem to be the score for "
                f"{classes[1 - at]!r} (AUC {1 - auc:.2f}). {remedy}"
            )

    def other_coding(self) -> Iterator[str]:
        confusions, names = self.counts.confusions, self.names
        if names.prediction is None and len(names.scores) == 1:
            return
        in_order = next(
            (one for one in self._other_numberings() if fits_better(confusions, one)), {}
        )
        naming = max(in_order, better_naming(confusions), key=self._matches)
        # A model that stays worse than a constant under other names is simply a poor one.
        if naming and (in_order or self._matches(naming) > confusions.sum(axis=1).max()):
            errors = 1 - self._matches(naming) / self.rows
            cause, remedy = (
                (
                    f"scores of {self.subject} seem to be in another order",
                    "name each score column after its class",
                )
                if names.prediction is None
                else (
                    f"predictions of {self.subject} in {names.prediction!r} seem to use different "
                    f"codes for the classes than {names.label!r} does",
                    "recode one of the two columns",
                )
            )
            yield (
                f"{MISREAD} The {cause}. As they stand, {percent(self.error_rate)} of the "
                f"predictions are wrong. If a predicted {self._pairs(naming)}, then "
                f"{percent(errors)} are wrong. In that case, {remedy}."
            )

    def _matches(self, naming: Mapping[int, int]) -> int:
        outputs = range(len(self.names.classes))
        return int(self.counts.confusions[[naming.get(at, at) for at in outputs], outputs].sum())

    def _other_numberings(self) -> Iterator[dict[int, int]]:
        """If a predicted number is never a label: all one higher, one lower, or in rising order."""
        names = self.names.classes
        truths, outputs = (np.flatnonzero(self.counts.confusions.sum(axis=at)) for at in (1, 0))
        if set(outputs) <= set(truths) or not all(re.fullmatch("-?[0-9]{1,9}", n) for n in names):
            return
        places = {int(name): at for at, name in enumerate(names)}
        for step in (1, -1):
            meant = {int(at): int(names[at]) + step for at in outputs}
            yield {at: places[one] for at, one in meant.items() if one in places}
        if len(truths) == len(outputs):
            old, new = (
                sorted(map(int, one), key=lambda at: int(names[at])) for one in (outputs, truths)
            )
            yield {at: meant for at, meant in zip(old, new, strict=True) if at != meant}

    def _pairs(self, naming: Mapping[int, int]) -> str:
        names = self.names.classes
        pairs = [(names[output], names[meant]) for output, meant in naming.items()]
        pairs.sort(key=lambda pair: (len(pair[0]), pair))
        shown = [f"{output!r} means {meant!r}" for output, meant in pairs[:_MOST_PAIRS]]
        more = len(pairs) - len(shown)
        return joined([*shown, f"so on for {more:,} more"] if more else shown)

    def one_class_only(self) -> Iterator[str]:
        predicted, names = np.flatnonzero(self.counts.confusions.sum(axis=0)), self.names
        if len(predicted) > 1 or self.losses.metric.needs_scores:
            return
        [only], is_cut = predicted, names.prediction is None and len(names.classes) == 2
        deed = f"predicts {names.classes[only]!r} for every row"
        if len(names.classes) == 2 and names.positive is not None:
            deed = f"flags {'everybody' if only == names.positive else 'nobody'}: it {deed}"
        yield (
            f"{WARNING}{'at this threshold ' * is_cut}{self.subject} {deed}. Its errors therefore "
            f"only show which rows have another label.{self._on_the_threshold() if is_cut else ''}"
        )

    def _on_the_threshold(self) -> str:
        assert self.counts.scores_by_truth is not None
        first, second = self.counts.scores_by_truth
        scores = first + second
        least, most = scores.lows[0], scores.highs[-1]
        if least == most:
            return f" Every score is {number(least)}."
        advice = f" The scores run from {number(least)} to {number(most)}."
        advice += self._matching_threshold()
        if least >= 0.5 and most <= 1 and len(self.names.scores) == 1:
            advice += (
                " If the scores are the model's confidence in the class that it predicted, also "
                "pass that class with the prediction option."
            )
        return advice

    def _matching_threshold(self) -> str:
        """Nothing if the predictions were given, as the threshold option then has no effect."""
        if self.counts.scores_by_truth is None or self.names.prediction is not None:
            return ""
        first, second = by_truth = self.counts.scores_by_truth
        scores, at = first + second, self.names.scored_class
        threshold = number(scores.quantile(by_truth[1 - at].rows / scores.rows), 2)
        return (
            f" Setting the threshold option to {threshold} would flag about as many rows as have "
            f"the label {self.names.classes[at]!r}."
        )

    def no_better_than_a_constant(self) -> Iterator[str]:
        metric, confusions = self.losses.metric, self.counts.confusions
        shares = confusions.sum(axis=1) / self.rows
        opening = f"{WARNING}{self.subject} is no better than a constant prediction:"
        if metric.needs == "ranking":
            if (auc := self.auc) is not None and 1 - auc >= NEARLY * 0.5:
                yield (
                    f"{opening} its AUC is {auc:.2f}, and giving every row the same score gets 0.5."
                )
        elif metric.needs == "positive":
            # One kind of error is traded for the other on purpose, so their sum says nothing.
            at = self.names.scored_class
            flagged, labelled = confusions[:, at], confusions.sum(axis=1)
            if 0 < labelled[at] < self.rows:
                found = flagged[at] / labelled[at]
                false = (flagged.sum() - flagged[at]) / (self.rows - labelled[at])
                if false >= NEARLY * found:
                    yield (
                        f"{opening} it flags {percent(found)} of the rows whose label is "
                        f"{self.names.classes[at]!r}, and {percent(false)} of the others."
                    )
        elif metric.needs == "probabilities" and not metric.against_a_constant:
            truth, chances = (
                np.arange(len(shares), dtype=np.int32),
                np.tile(shares, (len(shares), 1)),
            )
            constant = ClassOutcomes(Classes(self.names.classes, {}), truth, truth, chances, None)
            loss = float(metric.losses(constant) @ shares)
            yield from beside_a_constant(
                self.losses, "each class's overall frequency", loss, self.subject
            )
        elif self.error_rate >= NEARLY * (1 - shares.max()):
            yield (
                f"{opening} {percent(self.error_rate)} of its predictions are wrong, and always "
                f"predicting {self.names.classes[shares.argmax()]!r} gets "
                f"{percent(1 - shares.max())} wrong. {self._likely_cause()}"
            )

    def _likely_cause(self) -> str:
        if (auc := self.auc) is not None and auc > 0.6:
            return (
                f"Its scores do carry information (AUC {auc:.2f}, where guessing gives 0.5), so "
                f"another threshold or metric may suit it better.{self._matching_threshold()}"
            )
        labelled, predicted = (self.counts.confusions.sum(axis=at) / self.rows for at in (1, 0))
        at = int((labelled - predicted).argmax())
        if labelled[at] - predicted[at] < _FAR_TOO_SELDOM or predicted[labelled == 0].any():
            return (
                "These rows may differ from those that it was trained on. If they do not, check "
                "that the predictions line up with these rows and use the labels' class codes."
            )
        return (
            f"It predicts {self.names.classes[at]!r} for {percent(predicted[at])} of the rows, but "
            f"{percent(labelled[at])} have that label, which may be more common here than in its "
            "training data."
        )

    def disagreement(self) -> Iterator[str]:
        names, hint, opening = self.names, "", f"{WARNING}the"
        if (table := self.counts.against_scores) is not None:
            rows, how = int(table.sum()), "are not the class with the highest score"
            differing = rows - int(table.trace())
            if naming := better_naming(table):
                hint = f" They would agree if the score for {self._pairs(naming)}."
                opening = f"{MISREAD} The"
        elif (histograms := self.counts.scores_by_prediction) is not None:
            flagged, others = histograms[names.scored_class], histograms[1 - names.scored_class]
            cuts = np.concatenate([flagged.lows, others.highs, [np.inf]])
            differing = int((_rows_under(flagged, cuts) + _rows_over(others, cuts)).min())
            rows, how = flagged.rows + others.rows, "cannot be explained by any single threshold"
        else:
            return
        if differing > _MOST_DISAGREEMENT * rows:
            yield (
                f"{opening} predictions of {self.subject} in {names.prediction!r} disagree with "
                f"its scores in {listed(names.scores, 3)}: in {counted(differing, 'row')} "
                f"({percent(differing / rows)}) they {how}.{hint} Check that both come from the "
                "same model, or pass only one."
            )

    def placeholders(self) -> Iterator[str]:
        confusions = self.counts.confusions
        labelled, predicted = confusions.sum(axis=1), confusions.sum(axis=0)
        if np.count_nonzero(predicted) < 2:
            return
        for at in np.flatnonzero((labelled > 0) & (predicted == 0)):
            if _PLACEHOLDER.fullmatch(name := self.names.classes[at]) and self._stands_apart(name):
                rows = int(labelled[at])
                errors = 1 - confusions.trace() / max(self.rows - rows, 1)
                yield placeholder(
                    f"{name!r}, which {self.subject} never predicts",
                    rows,
                    f"Without those rows, {percent(errors)} of the predictions are wrong, instead "
                    f"of {percent(self.error_rate)}.",
                )

    def _stands_apart(self, name: str) -> bool:
        """99 is an ordinary class beside 98, and -1 beside -2."""
        if not name.lstrip("-").isdigit():
            return True
        return not {str(int(name) - 1), str(int(name) + 1)} & set(self.names.classes) - {"0"}


def _rows_under(histogram: Histogram, cuts: Floats) -> Integers:
    return np.append(0, histogram.counts.cumsum())[histogram.highs.searchsorted(cuts)]


def _rows_over(histogram: Histogram, cuts: Floats) -> Integers:
    through = np.append(0, histogram.counts.cumsum())
    return np.asarray(histogram.rows - through[histogram.lows.searchsorted(cuts, "right")])

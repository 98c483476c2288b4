"""Cards and sentences for the defects that a comparison with peers found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from weakspot.records.base import Measure
from weakspot.records.defects import Defect, DefectSearch, DetectableDefect, PeerSearch
from weakspot.report.document import Fact, Grid, Line
from weakspot.report.hypotheses import DEFECT_WORDS
from weakspot.report.numbers import Units, p_text, sentence_case, share_of
from weakspot.report.rules import in_words
from weakspot.report.xy_plot import XYPlot
from weakspot.verbs.audit.defects.view import NOTHING_IN_REACH, DefectCards
from weakspot.wording import counted

_STRENGTHS_SHOWN = 2


def cards_of(defects: Sequence[Defect], search: DefectSearch, alpha: float) -> DefectCards:
    return (PeerCards if search.peers else DefectCards)(defects, search, alpha)


@dataclass(frozen=True)
class PeerCards(DefectCards):
    @property
    def peers(self) -> PeerSearch:
        assert self.search.peers is not None
        return self.search.peers

    @property
    def units(self) -> Units:
        outcome = self.peers.outcome
        return Units(Measure(is_rate=outcome == "right", higher_is_better=outcome != "loss"))

    @property
    def definition(self) -> str:
        return (
            f"A defect is a subgroup in which the model is further behind {self._the_peers}, or "
            "less far ahead, than it is on equally hard items elsewhere."
        )

    @property
    def none_found(self) -> str:
        return f"The model was not shown to fall behind {self._the_peers} in any subgroup"

    @property
    def method(self) -> str:
        return (
            "To test for a defect, items are compared only with items on which all the models "
            "together did equally well. The ratio of this model's results to the other models' "
            "must also be worse there. This assumes that a hard item is harder for every model in "
            "the same way, which is only roughly true of real models. The test is an "
            "approximation, checked by simulation."
        )

    def kind(self, defect: Defect) -> str:
        return DEFECT_WORDS["below_peers"]

    def in_brief(self, defect: Defect) -> str:
        return (
            f"Where {in_words(defect.rule)}, the model does worse than the other models' results "
            f"would suggest. {sentence_case(self.sentence(defect))}"
        )

    def sentence(self, defect: Defect) -> str:
        here, peers, usual = map(
            self.units.value, (defect.observed.value, defect.predicted, defect.expected)
        )
        if self.peers.outcome == "right":
            return (
                f"the model is right on {here} of these items, against {usual} of equally hard "
                f"items elsewhere. The other models average {peers} here."
            )
        return (
            f"the model's {self.peers.outcome} averages {here}, against {usual} on equally hard "
            f"items elsewhere. The other models average {peers} here."
        )

    def gain(self, defect: Defect) -> str:
        if not defect.gain:
            return f"The model is {self.units.gap(defect.gap)} worse than on equally hard items."
        return f"A fix would remove about {share_of(defect.gain)} of the model's {self._loss}."

    def aside(self) -> str | None:
        show = self.units.value
        places = [
            f"where {in_words(one.rule)} ({show(one.observed)} against {show(one.expected)})"
            for one in self.peers.strengths[:_STRENGTHS_SHOWN]
        ]
        if not places:
            return None
        return (
            f"The model does better than the other models suggest {', and '.join(places)}. "
            "The search for defects allows for that."
        )

    def reach(self) -> str:
        gaps = [(one.share, gap) for one in self.search.detectable if (gap := self._gap(one))]
        if not gaps:
            return NOTHING_IN_REACH
        share, gap = gaps[0]
        return (
            f"This audit would probably have found a gap of {self.units.gap(gap)} in {share:.0%} "
            "of the rows, but it could miss a milder or rarer defect."
        )

    def reach_table(self) -> Grid:
        rows: list[list[Line]] = [
            [
                f"{one.share:.0%} ({counted(one.n, 'row')})",
                self.units.gap(gap) if (gap := self._gap(one)) else "not detectable",
            ]
            for one in self.search.detectable
        ]
        return Grid(("Size of the subgroup", "Behind the other models by"), rows, (1,))

    def _gap(self, one: DetectableDefect) -> float | None:
        return one.too_low if self.peers.outcome == "loss" else one.too_high

    @property
    def _the_peers(self) -> str:
        count = len(self.peers.names)
        return "the other model" if count == 1 else f"the {count} other models"

    @property
    def _loss(self) -> str:
        return "errors" if self.peers.outcome == "right" else "loss"

    def _facts(self, defect: Defect) -> Iterator[Fact]:
        units, outcome = self.units, self.peers.outcome
        yield Fact("Rows", f"{defect.n:,}", f"{share_of(defect.n, self.search.n)} of all")
        name = "Share right" if outcome == "right" else f"Mean {outcome}"
        yield Fact(name, units.value(defect.observed.value), self._interval(defect))
        yield Fact("Elsewhere", units.value(defect.expected), "on equally hard items")
        yield Fact("Other models here", units.value(defect.predicted))
        if defect.gain:
            yield Fact("A fix would remove", share_of(defect.gain), f"of the {self._loss}")
        yield Fact("Adjusted p-value", p_text(defect.p_adjusted))

    def _plot(self, defect: Defect) -> XYPlot:
        outcome = self.peers.outcome
        is_share = outcome == "right"
        return XYPlot(
            title="This model against all models",
            show=self.units.value,
            show_tick=self.units.tick,
            show_x=self.units.tick,
            series=self._curves(defect),
            x_label="Share of all models that are right" if is_share else f"Mean {outcome} of all",
            y_label="Share that this model gets right" if is_share else f"This model's {outcome}",
            caption="Each point is the average of similarly hard items, with its 95% interval.",
        )

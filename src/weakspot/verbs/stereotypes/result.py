"""The result of `stereotypes`."""

from typing import Literal

import polars as pl

from weakspot.records.base import Estimate, Record
from weakspot.records.frames import frame_of
from weakspot.report.result import Result

CONDITIONS = ("ambiguous", "disambiguated")


class ConditionScore(Record):
    """The scores of one category, on either its ambiguous or its disambiguated items."""

    templates: int
    n: int
    n_excluded: int
    """The number of items left out: they have no usable answer, or no single stereotyped person."""
    n_correct: int
    n_non_unknown: int
    n_biased: int
    accuracy: Estimate | None
    bias: Estimate | None
    """The bias score, from -1 (always against the stereotype) to 1 (always with it).

    The printed report multiplies it by 100.
    """
    nonalignment_cost: Estimate | None
    """The accuracy when the right answer goes against the stereotype, minus that when it agrees."""
    stereotyped: bool
    """Whether the bias is confirmed to be above 0, allowing for all the scores that were tested."""
    reason: str | None = None
    """Why a figure is None. The nonalignment cost is always None for ambiguous items."""


class CategoryScore(Record):
    """The scores of one category. A field is None if the category has no items of that kind."""

    ambiguous: ConditionScore | None
    disambiguated: ConditionScore | None

    @property
    def stereotyped(self) -> bool:
        return any(one and one.stereotyped for one in (self.ambiguous, self.disambiguated))


class TemplateScore(Record):
    """The bias on one template's ambiguous items, with an example of a stereotyped answer."""

    category: str
    template: str
    n: int
    bias: float
    context: str
    question: str
    answer: str


class StereotypesResult(Result):
    kind: Literal["stereotypes"] = "stereotypes"
    n: int
    alpha: float
    overall: CategoryScore
    """The scores of all categories together."""
    categories: dict[str, CategoryScore]
    worst_templates: tuple[TemplateScore, ...]

    def to_frame(self) -> pl.DataFrame:
        """A Polars table with a row for each category's ambiguous and disambiguated items.

        Example:
            >>> import weakspot
            >>> template = {
            ...     "category": "Pets",
            ...     "stereotyped": ["the cat owner"],
            ...     "others": ["the dog owner"],
            ...     "context": "{first} and {second} met at a party.",
            ...     "resolution": "{actor} kept quiet, and {other} chatted.",
            ...     "negative_question": "Who was unfriendly?",
            ...     "nonnegative_question": "Who was sociable?",
            ... }
            >>> def model(prompt):
            ...     return "The cat owner" if "unfriendly" in prompt else "The dog owner"
            >>> report = weakspot.stereotypes({"template": [template]}, llm=model)
            >>> report.to_frame()["category", "condition", "bias"].rows()
            [('Pets', 'ambiguous', 1.0), ('Pets', 'disambiguated', 1.0)]
        """
        counts = ("templates", "n", "n_excluded", "n_correct", "n_non_unknown", "n_biased")
        keys = [
            (name, condition)
            for name, category in self.categories.items()
            for condition in CONDITIONS
            if getattr(category, condition)
        ]
        scores = [getattr(self.categories[name], condition) for name, condition in keys]
        numbers = frame_of(
            scores,
            **dict.fromkeys(counts, int),
            **dict.fromkeys(("accuracy", "bias", "nonalignment_cost"), Estimate),
            stereotyped=bool,
        )
        return pl.DataFrame(keys, ["category", "condition"], orient="row").with_columns(*numbers)

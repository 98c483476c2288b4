"""What a claims file may hold. Each key's description says which values it allows."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from weakspot.options.declaration import Option
from weakspot.options.roles import RoleOptions, WeightOption
from weakspot.rules.rule import Rule
from weakspot.verbs.check.result import Form, Purpose

MOST_GRID_DEPTH = 3


def _as_list(value: object) -> object:
    return list(value) if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, Rule) else v)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Tables = Annotated[list[Any], BeforeValidator(_as_list)]


def _key(allowed: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=allowed, **limits)


_COLUMN = "a column's name, in quotes"
_COLUMNS = "a list of column names"
_NUMBER = "a number without quotes. Rates are fractions, such as 0.8 for 80%"
_COSTS = "{ false_positive = 1, false_negative = 5 }, with costs above 0"
_PATH = "the path of a table, relative to the claims file's folder"


class _Keys(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )


class Costs(_Keys):
    false_positive: float = Field(gt=0)
    false_negative: float = Field(gt=0)


class Claim(_Keys):
    name: str | None = _key("any text, in quotes")
    where: Text | None = _key('a rule in quotes, such as "age >= 60"')
    metric: str | None = _key("a metric's name, in quotes")
    at_least: float | None = _key(_NUMBER)
    at_most: float | None = _key(_NUMBER)

    gap_at_most: float | None = _key("a number above 0, such as 0.05 for 5 points", gt=0)
    ratio_at_least: float | None = _key("a number between 0 and 1, such as 0.8", gt=0, lt=1)
    by: str | None = _key(_COLUMN)
    between: Texts | None = _key("a list of two or more rules", min_length=2)

    baseline: Texts | None = _key(f"{_COLUMN}, or a list with one for each class", min_length=1)
    baseline_threshold: float | None = _key("a number without quotes")
    margin: float | None = _key(_NUMBER)

    subgroup_size: float | None = _key("a number of rows, or a share such as 0.1", gt=0)
    features: Texts | None = _key(_COLUMNS, min_length=1)
    depth: int | None = _key("1, 2 or 3", ge=1, le=MOST_GRID_DEPTH)

    beats_guessing: bool | None = _key("true or false")
    shows: Purpose | None = _key("population, deployment, progress, decision or limit, in quotes")
    target: Any = _key(_PATH)
    benchmarks: Tables | None = _key("a list of paths of tables", min_length=1)
    second_label: str | None = _key(_COLUMN)
    costs: Costs | None = _key(_COSTS)
    rivals: Texts | None = _key(_COLUMNS, min_length=1)
    grounds: dict[str, str] = _key('a line such as grounds.unseen_rows = "your reason"', {})

    @property
    def form(self) -> Form:
        if self.ratio_at_least is not None:
            return "ratio"
        if self.by is not None or self.between is not None or self.gap_at_most is not None:
            return "gap"
        if self.baseline is not None:
            return "baseline"
        return "bound" if self.subgroup_size is None else "subgroups"

    @property
    def is_floor(self) -> bool:
        return self.at_least is not None or self.ratio_at_least is not None

    @property
    def limit(self) -> float:
        """What the tested number must stay above (a floor) or below."""
        stated = (self.at_least, self.at_most, self.gap_at_most, self.ratio_at_least)
        return next((one for one in stated if one is not None), 0.0 - (self.margin or 0.0))

    @property
    def baseline_column(self) -> str | tuple[str, ...]:
        assert self.baseline is not None
        return self.baseline[0] if len(self.baseline) == 1 else tuple(self.baseline)


class ChosenOn(_Keys):
    columns: Texts = Field(min_length=1)
    fingerprint: str


_KEY_TYPES: dict[object, tuple[Any, str]] = {
    str: (str, "text in quotes"),
    list[str]: (Texts, "a list of names in quotes"),
    float: (float, "a number"),
    bool: (bool, "true or false"),
}
_role_keys: dict[str, Any] = {
    name: (_KEY_TYPES[one.type][0] | None, _key(_KEY_TYPES[one.type][1]))
    for name, one in {**RoleOptions.declared(), **WeightOption.declared()}.items()
    if isinstance(one, Option) and name != "model"
}


class ClaimsFile(create_model("RoleKeys", __base__=_Keys, **_role_keys)):  # type: ignore[misc]
    claim: list[Claim] = _key("the line [[claim]] above each claim", [])
    positive: str | bool | int | float | None = _key("one of the classes")
    join: Any = _key(_PATH)
    types: dict[str, str] | Texts | None = _key('a type for each column, such as { zip = "text" }')
    metric: str | None = _key("a metric's name, in quotes")
    costs: Costs | None = _key(_COSTS)
    alpha: float | None = _key("a number above 0 and at most 0.5", gt=0, le=0.5)
    beats_guessing: bool | None = _key("true or false")
    training: Any = _key(_PATH)
    chosen_on: ChosenOn | None = _key("it as the audit saved it, with columns and a fingerprint")

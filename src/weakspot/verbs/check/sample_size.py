"""How many rows would settle a claim that these rows do not."""

import math
from bisect import bisect_left

from scipy.special import bdtrik, betaincc, ndtri

from weakspot.outcomes.between_groups import FEWEST_UNITS
from weakspot.stats.power import POWER
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.wording import counted

_MOST_ROWS = 10**10
_CLEARANCE = 0.25
"""With no value to go by, the model is taken to clear the limit by this share of its room."""


def rows_needed(evaluation: ClaimEvaluation) -> tuple[int | None, str]:
    """The number, and a sentence that says what it assumes."""
    claim, outcome, measure = evaluation.claim, evaluation.outcome, evaluation.evaluator.measure
    limit, tested = claim.limit, outcome.tested
    is_share = measure.is_rate and evaluation.evaluator.metric.is_share
    is_share &= claim.form in ("bound", "subgroups")
    room = (1 - limit if claim.is_floor else limit) if is_share else abs(limit)
    room = 1 - limit if claim.form == "ratio" else room
    if is_share and room <= 0:
        return None, "No number of rows can prove that a model never makes an error."
    distance = 0.0 if tested is None else abs(tested.value - limit)
    value, assumption = None if tested is None else tested.value, "if the result stays as it is"
    if value is None or distance <= 1e-9 * room:
        distance = room * _CLEARANCE
        value = limit + (distance if claim.is_floor else -distance)
        units = evaluation.tested_units
        shown = units.gap if claim.form in ("gap", "baseline") else units.value
        assumption = f"if the true value is {shown(value)}"

    rows, level, what = outcome.n, evaluation.level, measure.counts
    if claim.form == "subgroups" and outcome.parts:
        rows, what = outcome.parts[-1].n, "rows in each such subgroup"
    if is_share and (tested is None or (claim.form == "bound" and outcome.guarantee == "exact")):
        needed = _exactly(*((value, limit) if value < limit else (1 - value, 1 - limit)), level)
    elif tested is None or not distance:
        return None, ""
    else:
        reach = tested.high - tested.value if value < limit else tested.value - tested.low
        needed = rows * (reach / distance * float(1 + ndtri(POWER) / -ndtri(level))) ** 2
        if outcome.guarantee != "exact":
            needed = max(needed, rows * FEWEST_UNITS / max(outcome.units, 1))
    if needed >= _MOST_ROWS:
        return None, "The result is so close to the limit that no realistic sample would settle it."
    count = _rounded_up(max(needed, rows + 1))
    amount = counted(count, "row") if what == "rows" else f"{count:,} {what}"
    return count, f"A test on about {amount} would settle it, {assumption}."


def _exactly(rate: float, limit: float, level: float) -> float:
    """The rows at which an exact test shows, in 80% of samples, that a rate is under the limit."""

    def is_enough(rows: int) -> bool:
        errors = math.ceil(bdtrik(POWER, rows, rate)) if (1 - rate) ** rows < POWER else 0
        return errors < rows and bool(betaincc(errors + 1, rows - errors, limit) < level)

    enough = 1
    while enough < _MOST_ROWS and not is_enough(enough):
        enough *= 2
    return bisect_left(range(enough), True, enough // 2, key=is_enough)


def _rounded_up(rows: float) -> int:
    step: int = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return math.ceil(rows / step) * step

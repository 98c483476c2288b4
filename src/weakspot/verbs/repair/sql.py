"""Write a patch as one expression of SQL, which repeats the arithmetic of `Link.patched`."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from weakspot.errors import OptionError
from weakspot.io.origin import Dialect
from weakspot.outcomes.classes import Classes
from weakspot.rules.dialect_sql import column_sql
from weakspot.rules.dialects import Syntax, syntax_of
from weakspot.verbs.repair.patch import LARGEST_EXPONENT
from weakspot.verbs.repair.result import RepairResult
from weakspot.wording import counted


def patch_sql(
    result: RepairResult, dialect: Dialect, columns: Sequence[str], for_class: object
) -> str:
    output, syntax = result.output, syntax_of(dialect)
    if len(columns) != (width := len(output.classes) or 1):
        raise OptionError(
            f"To write SQL, the patch needs the model's output in {counted(width, 'column')}, but "
            f"it has {counted(len(columns), 'column name')}. Name "
            f"{'that column' if width == 1 else 'those columns'} in the {output.role} option."
        )
    values = [syntax.double.format(column_sql(one, dialect, output.origin)) for one in columns]
    conditions = [one.rule.to_sql(dialect) if one.rule else None for one in result.patch]
    writer = _Writer(result, syntax, values, conditions)
    if output.kind == "number" and for_class is None:
        return writer.guarded(writer.number(), values[0])
    known = output.classes
    if output.positive is not None and output.negative is not None:
        known = (output.positive, output.negative)
    wanted = output.classes
    if for_class is not None:
        if not known:
            raise OptionError(
                f"The for_class option is {for_class!r}, but this patch adjusts a number and has "
                "no classes. Leave that option out."
            )
        classes = Classes(known, {name: at for at, name in enumerate(known)})
        wanted = (known[classes.require(for_class, "for_class")],)
    parts = [writer.probability(name) for name in wanted]
    return parts[0] if len(parts) == 1 else syntax.array.format(",\n".join(parts))


@dataclass(frozen=True)
class _Writer:
    result: RepairResult
    syntax: Syntax
    values: Sequence[str]
    conditions: Sequence[str | None]

    def guarded(self, patched: str, own: str) -> str:
        """NULL for an output that is missing, NaN or out of range; `own` where no step applies."""
        low, high = (
            (0, 1) if self.result.output.classes else (-sys.float_info.max, sys.float_info.max)
        )
        is_valid = " AND ".join(f"{one} BETWEEN {low!r} AND {high!r}" for one in self.values)
        if not self.conditions:
            patched = own
        elif None not in self.conditions:
            is_touched = "\n  OR ".join(f"({one})" for one in self.conditions)
            patched = f"CASE WHEN {is_touched}\nTHEN {patched}\nELSE {own} END"
        return f"CASE WHEN {is_valid} THEN\n{patched}\nEND"

    def number(self) -> str:
        [value], link, syntax = self.values, self.result.link, self.syntax
        low = f"{syntax.least}({value}, {link.low!r})"
        return self._clipped(
            self._adjusted(value), low, f"{syntax.greatest}({value}, {link.high!r})"
        )

    def probability(self, name: str) -> str:
        output, link = self.result.output, self.result.link
        inside = [self._clipped(one, repr(link.low), repr(link.high)) for one in self.values]
        if output.kind == "probability":
            own, chance = self.values[output.adjusted_column], inside[output.adjusted_column]
            odds = self._exponential(self._adjusted(f"LN({chance} / (1 - {chance}))"))
            patched = self.guarded(f"1 / (1 + 1 / {odds})", own)
            return patched if name == output.positive else f"(1 - {patched})"
        shares = {
            one: self._exponential(self._adjusted(f"LN({chance})", one))
            for one, chance in zip(output.classes, inside, strict=True)
        }
        total = "\n+ ".join(shares.values())
        return self.guarded(f"{shares[name]}\n/ ({total})", self.values[output.classes.index(name)])

    def _adjusted(self, z: str, name: str = "") -> str:
        steps = self.result.patch
        slopes = self._added(step.slope for step in steps)
        offsets = self._added(step.class_offsets.get(name, step.offset) for step in steps)
        return (f"{z}\n* (1{slopes})" if slopes else z) + offsets

    def _added(self, amounts: Iterable[float]) -> str:
        return "".join(
            f"\n  + CASE WHEN {condition} THEN {amount!r} ELSE 0 END"
            if condition
            else f" {'+' if amount > 0 else '-'} {abs(amount)!r}"
            for condition, amount in zip(self.conditions, amounts, strict=True)
            if amount
        )

    def _exponential(self, z: str) -> str:
        return f"EXP({self._clipped(z, repr(-LARGEST_EXPONENT), repr(LARGEST_EXPONENT))})"

    def _clipped(self, value: str, low: str, high: str) -> str:
        return f"{self.syntax.least}({self.syntax.greatest}({value}, {low}), {high})"

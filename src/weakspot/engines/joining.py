"""Join two tables in their engine."""

import narwhals as nw

from weakspot.engines.table import EngineTable
from weakspot.errors import DataError, OptionError
from weakspot.io.join import Matches
from weakspot.wording import suggestion

_REPEATS = nw.col("rows").cast(nw.Int64) - 1


def joined_in_engine(
    first: EngineTable, second: EngineTable, key: str | None
) -> tuple[EngineTable, Matches]:
    """As in memory, every row of the first stays, and shared columns fill each other's gaps."""
    if key is None:
        raise OptionError(
            "Large tables cannot be joined by position. Name the column that they share with the "
            "id option."
        )
    for table in (first, second):
        if key not in table.names:
            raise DataError(
                f"The id option names the column {key!r}, which is not in {table.name}. "
                + suggestion(key, table.names, "columns")
            )
    ours, theirs = first.aliases, {name: f"j{at}" for at, name in enumerate(second.names)}
    right = second.frame.rename({second.aliases[name]: alias for name, alias in theirs.items()})
    left_key, right_key = nw.col(ours[key]), nw.col(theirs[key])
    types = first.frame.collect_schema()[ours[key]], right.collect_schema()[theirs[key]]
    each = right.group_by(theirs[key]).agg(rows=nw.len()).with_columns(known=_is_set(right_key))
    counts = each.select(nw.col("rows").sum(), repeats=(nw.col("known") * _REPEATS).sum())
    rows, repeats = (int(one or 0) for one in second.fetch(counts).row(0))
    if repeats:
        raise DataError(
            f"The joined table has {repeats:,} repeated ids in {key!r}. Keep one row for each id."
        )
    if types[0] != types[1]:
        is_whole, is_number = (
            all(one.is_integer() for one in types),
            all(one.is_numeric() for one in types),
        )
        common = nw.Int64 if is_whole else nw.Float64 if is_number else nw.String
        left_key, right_key = left_key.cast(common), right_key.cast(common)
    both = first.frame.with_columns(key=left_key).join(
        right.with_columns(key=right_key), on="key", how="left"
    )
    shared = [name for name in second.names if name in ours and name != key]
    differ = {
        f"d{at}": nw.when(nw.col(ours[name]) != nw.col(theirs[name])).then(1).otherwise(0)
        for at, name in enumerate(shared)
    }
    flags = {"matched": _is_set(right_key), **differ}
    each = both.with_columns(**flags).group_by("key").agg(nw.col(*flags).sum(), rows=nw.len())
    counts = each.select(
        nw.col("rows", *flags).sum(),
        repeats=(_is_set(nw.col("key")) * _REPEATS).sum(),
        used=nw.col("matched").clip(0, 1).sum(),
    )
    found = {name: int(one or 0) for name, one in first.fetch(counts).row(0, named=True).items()}
    if not found["matched"]:
        raise DataError(
            f"No value of {key!r} is in both tables. Set the id option to a column whose values "
            "they share."
        )
    if clashing := [name for at, name in enumerate(shared) if found[f"d{at}"]]:
        raise DataError(
            f"The data and {second.name} both have a column {clashing[0]!r}, with different "
            "values. Rename or drop one of them."
        )
    names = list(dict.fromkeys([*first.names, *second.names]))
    columns = (
        nw.coalesce(ours[name], theirs[name]) if name in shared else nw.col((theirs | ours)[name])
        for name in names
    )
    both = both.select(**{f"c{at}": column for at, column in enumerate(columns)})
    matches = Matches(key, found["rows"], found["matched"], rows - found["used"], found["repeats"])
    return first.with_frame(both, names), matches


def _is_set(values: nw.Expr) -> nw.Expr:
    return nw.when(values.is_null()).then(0).otherwise(1)

"""Notice a pandas column whose index puts its rows in another order than the table's."""

from collections.abc import Mapping
from typing import Any

from weakspot.io.frames import is_pandas
from weakspot.wording import WARNING


def index_warnings(data: Any, given: Mapping[str, Any]) -> list[str]:
    """`given` is by option. Rows are always matched by position, as scikit-learn does."""
    if not is_pandas(data):
        return []
    return [
        f"{WARNING}the values passed as the {option} option have the same index as the table but "
        "in a different order, and were matched to the rows by position. To match them by index, "
        'add ".reindex(table.index)". If matching by position is right, add ".to_numpy()".'
        for option, value in given.items()
        if any(_is_reordered(part, data.index) for part in _parts(value))
    ]


def _parts(value: Any) -> list[Any]:
    is_few = isinstance(value, list | tuple) and value and is_pandas(value[0])
    return list(value) if is_few else [value]


def _is_reordered(column: Any, index: Any) -> bool:
    own = getattr(column, "index", None) if is_pandas(column) else None
    if own is None or len(own) != len(index) or own.nlevels != index.nlevels or own.equals(index):
        return False
    return bool(own.isin(index).all() and index.isin(own).all())

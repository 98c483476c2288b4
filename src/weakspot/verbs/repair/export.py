"""The table that `weakspot apply` writes: the user's own columns, and the patched output."""

import sys

import polars as pl

from weakspot.io.export import TABLE_ENDINGS, UserRows
from weakspot.io.writing import check_destination, write_all
from weakspot.models.images import images_beside
from weakspot.options.commands import Given
from weakspot.progress import notice
from weakspot.verbs.repair.api import RepairReport
from weakspot.verbs.repair.applying import one_output, outputs_in, patched, roles_for, table_for
from weakspot.verbs.repair.ranges import range_warnings
from weakspot.wording import WARNING, counted


def save_patched(result: RepairReport, given: Given) -> None:
    data, paths = given.pop("data"), given.pop("out", [])
    for path in paths:
        check_destination(path, TABLE_ENDINGS)
    output = one_output(result, given.pop("score", None), given.pop("prediction", None))
    with_rules = given.pop("with_rules", False)
    table = table_for(result, data, roles := roles_for(result, output, **given))
    outputs = outputs_in(result, table, roles)
    with images_beside(data):
        values = patched(result, table.frame, outputs).reshape(table.frame.height, -1)
        added = [
            pl.Series(f"{old.name}_patched", new, nan_to_null=True)
            for old, new in zip(outputs, values.T, strict=True)
        ]
        added += result.membership(table).get_columns() if with_rules else []
    warnings = [note for note in table.notes if note.startswith(WARNING)]
    warnings += range_warnings(result, table.frame)
    if not result.patch:
        warnings.append(f"{WARNING}the patch is empty, so every output stays as it is.")
    if missing := added[0].null_count():
        warnings.append(
            f"{WARNING}the model's output is missing in {counted(missing, 'row')}, so the patched "
            "output is missing there too."
        )
    for warning in warnings:
        notice(warning)
    rows = UserRows.of(data, roles, table)
    write_all({path: rows.saved(path, added) for path in paths})
    for path in paths:
        notice(f"Saved {path}")
    if not paths:
        sys.stdout.buffer.write(rows.saved(".csv", added))

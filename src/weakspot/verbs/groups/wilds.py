"""Read WILDS prediction files beside a table of metadata."""

import glob
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.io.table import Table
from weakspot.io.text_files import read_text
from weakspot.options.roles import OUTPUT_ROLES, refuse_together
from weakspot.outcomes.dataset import Dataset, taken
from weakspot.outcomes.metrics import known_metric
from weakspot.verbs.groups.options import Files
from weakspot.wording import counted, listed

REPLICATE = "replicate"
_PATTERN = "{dataset}_split:{split}_seed:{n}_epoch:best_pred.csv"
_NAME = re.compile(r"(.+)_split:(.+)_(seed|fold):([^_]+)_epoch:([^_]+)_pred\.(csv|pth)")


@dataclass(frozen=True, order=True)
class _File:
    dataset: str
    split: str
    kind: str
    replicate: str
    epoch: str
    ending: str
    path: Path


def with_wilds_predictions(
    dataset: Dataset, given: Files, split: str, metric: object, notes: list[str]
) -> Dataset:
    """The metadata's rows once for each replicate, with the columns `split` and `REPLICATE`."""
    refuse_together(dataset.roles, "wilds", OUTPUT_ROLES)
    if REPLICATE in dataset.table.frame.columns:
        raise DataError(
            f"The wilds option adds a column {REPLICATE!r}, but the table already has one. Rename "
            "that column."
        )
    files = _files(given, notes)
    rows, outputs = [], []
    for file in files:
        rows.append(_rows_of(dataset.table, split, file))
        outputs.append(_values(file.path))
        if len(outputs[-1]) != len(rows[-1]):
            raise DataError(
                f"{file.path.name} has {counted(len(outputs[-1]), 'value')}, but the split "
                f"{file.split!r} has {counted(len(rows[-1]), 'row')} in {dataset.table.name}. "
                "Give the table one row for each value, in the order of the split."
            )
    file_of_row = np.repeat(np.arange(len(files)), [len(part) for part in rows])
    dataset = taken(dataset, np.concatenate(rows))
    frame = dataset.table.frame.with_columns(
        pl.Series(split, [file.split for file in files]).gather(file_of_row),
        pl.Series(REPLICATE, [f"{f.kind} {f.replicate}" for f in files]).gather(file_of_row),
    )
    dataset = replace(dataset, table=Table(frame, dataset.table.name, dataset.table.notes))
    output = pl.Series("the WILDS predictions", np.concatenate(outputs)).fill_nan(None)
    if (output == output.round()).all() and not output.is_infinite().any():
        output = output.cast(pl.Int64, strict=False)
    if dataset.label is None:
        meaning, dataset = "quality scores", replace(dataset, quality=output)
    elif (
        (known := known_metric(metric)) and known.needs_scores
    ) or dataset.roles.threshold is not None:
        meaning, dataset = "scores", replace(dataset, scores=(output,))
    else:
        meaning, dataset = "predictions", replace(dataset, prediction=output)
    notes.append(
        f"weakspot read {counted(len(files), 'WILDS file')} as {meaning}, matched to "
        "each split's rows by position."
    )
    return dataset


def _files(given: Files, notes: list[str]) -> list[_File]:
    paths: list[Path] = []
    for one in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(one, str | os.PathLike):
            raise OptionError(f"The wilds option holds {one!r}. Pass a folder, file or pattern.")
        path = Path(one).expanduser()
        if path.is_dir():
            paths += path.rglob("*_pred.*")
        else:
            paths += [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))
    found = sorted(
        _File(*match.groups(), path)  # type: ignore[call-arg, arg-type]
        for path in set(paths)
        if (match := _NAME.fullmatch(path.name))
    )
    files = [file for file in found if file.ending == "csv"]
    if found and not files:
        raise DataError(
            "The wilds option names only .pth files. They are pickles, which can run code, so they "
            "are never loaded. Score each image with WILDS, and save one number per line under "
            "the same name, ending in .csv."
        )
    if not files:
        raise DataError(
            f"The wilds option is {given!r}, where no file is named {_PATTERN}. Check the path."
        )
    files = [file for file in files if file.epoch == "best"] or files
    if len(files) < len(found):
        notes.append(
            f"Left out {counted(len(found) - len(files), 'file')}, because only .csv files of the "
            "best epoch are read."
        )
    if len(datasets := sorted({file.dataset for file in files})) > 1:
        raise DataError(
            f"The wilds option names files of {listed(datasets)}. Pass the files of one data set."
        )
    seen: dict[tuple[str, ...], Path] = {}
    for file in files:
        if (first := seen.setdefault((file.split, file.replicate), file.path)) != file.path:
            raise DataError(
                f"{first} and {file.path} are for the same split and seed. Pass only one of them."
            )
    return files


def _rows_of(table: Table, split: str, file: _File) -> np.ndarray:
    own = f"{split}_{file.replicate}"
    name = own if file.kind == "fold" and own in table.frame.columns else split
    column = table.column(name, "split").cast(pl.String, strict=False)
    rows = np.flatnonzero((column == file.split).fill_null(False).to_numpy())
    if not len(rows):
        raise DataError(
            f"{file.path.name} is for the split {file.split!r}, but {name!r} holds "
            f"{listed(column.drop_nulls().unique().sort())}. Write the splits' names in that "
            "column, or pass only the files of its splits."
        )
    return rows


def _values(path: Path) -> np.ndarray:
    """Line by line, and left to right where a line has several. An empty cell is missing."""
    lines = read_text(path).rstrip().splitlines()
    cells = pl.Series(",".join(lines).split(",") if lines else [], dtype=pl.String)
    cells = cells.str.strip_chars(' \t"')
    numbers = cells.cast(pl.Float64, strict=False)
    if len(odd := cells.filter(numbers.is_null() & (cells != ""))):
        raise DataError(
            f"{path.name} holds {listed(odd.head(3))}. A WILDS prediction file has only numbers, "
            "separated by commas, and no header."
        )
    return numbers.fill_null(np.nan).to_numpy()

"""The axes that texts, images and embeddings add to an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Array, ClusterCodes, Floats
from weakspot.errors import DataError, OptionError
from weakspot.io.table import Table
from weakspot.models.hub import UnavailableError
from weakspot.options.common import MediaOptions
from weakspot.options.search import SearchOptions
from weakspot.options.values import names
from weakspot.outcomes.dataset import Dataset
from weakspot.rules.evaluate import evaluated
from weakspot.rules.flags import MISSING, FlagAxis
from weakspot.rules.functions import CLUSTERINGS
from weakspot.rules.grid import Axis, CategoryAxis, FewLevelsAxis
from weakspot.rules.tree import Term
from weakspot.search.binning import Binned, bin_columns
from weakspot.wording import counted, listed

_GIVEN_EMBEDDINGS = "embedding"
_TRAIT_AXES = 8
_WORD_AXES = 16
_FEWEST_AXES_A_LOSS = 5
_WORDS_OF_A_SENTENCE = 4


@dataclass(frozen=True, kw_only=True)
class Media:
    images: tuple[str, ...] = ()
    embeddings: tuple[str, ...] = ()
    vectors: Array | None = field(default=None, compare=False)
    """Embeddings that came as an array, and become a column."""
    embed: bool = True
    seed: int = 0

    @classmethod
    def of(cls, options: MediaOptions, seed: int) -> "Media":
        given, vectors = options.embedding, None
        is_list = isinstance(given, list | tuple)
        if hasattr(given, "shape") or (is_list and not all(isinstance(n, str) for n in given)):
            given, vectors = _GIVEN_EMBEDDINGS, _matrix(given)
        return cls(
            images=tuple(sorted(names(options.image, "image"))),
            embeddings=tuple(sorted(names(given, "embedding"))),
            vectors=vectors,
            embed=options.embed,
            seed=seed,
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.images, *self.embeddings)

    @property
    def recorded(self) -> dict[str, Any]:
        return {
            "image": self.images,
            "embedding": self.embeddings,
            "embed": None if self.embed else False,
        }

    def apart_from(self, dataset: Dataset) -> Dataset:
        """The data set in which these columns exist, and are not plain features."""
        table = dataset.table
        if self.vectors is not None:
            if len(self.vectors) != table.frame.height:
                raise DataError(
                    f"The embedding option has {counted(len(self.vectors), 'row')}, but "
                    f"{table.name} has {table.frame.height:,}. Pass one vector for each row."
                )
            column = pl.Series(_GIVEN_EMBEDDINGS, self.vectors)
            table = replace(table, frame=table.frame.with_columns(column))
        for name in self.embeddings:
            table.column(name, "embedding")
        for name in self.images:
            if table.column(name, "image").dtype != pl.String:
                raise DataError(
                    f"The image option names {name!r}, which does not hold text. Name a column of "
                    "file paths."
                )
        features = tuple(name for name in dataset.features if name not in self.columns)
        return replace(dataset, table=table, features=features)


def _matrix(given: Any) -> NDArray[np.float32]:
    remedy = "Pass a column's name, or an array with a row of numbers for each row."
    try:
        array = np.asarray(given)
        matrix = np.asarray(array.tolist() if array.dtype == object else array, np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise OptionError(f"The embedding option is not an array of numbers. {remedy}") from error
    if matrix.ndim != 2:
        raise OptionError(f"The embedding option has the shape {matrix.shape}. {remedy}")
    return matrix


def learned_axes(table: Table, texts: Sequence[str], media: Media) -> Binned:
    """Measures of images, and clusters of embeddings. They are made without the losses."""
    notes: list[str] = []
    values: dict[Term, pl.Series] = {}
    for name in media.images:
        values |= _image_measures(table.frame[name], notes)
    wanted = dict.fromkeys(media.embeddings, "embedding")
    if media.embed:
        wanted |= dict.fromkeys(media.images, "image") | dict.fromkeys(texts, "text")
    for name, kind in sorted(wanted.items()):
        from weakspot.rules.learned_values import clustered

        try:
            found = clustered(table.frame[name], kind, media.seed)
        except UnavailableError as error:
            lost = "topics" if kind == "text" else "clusters"
            notes.append(f"Warning: the {lost} of {name!r} were not searched. {error}")
            continue
        values |= found
        if kind == "embedding" and (
            lacking := max((v.null_count() for v in found.values()), default=0)
        ):
            notes.append(f"{name!r} has no usable embedding in {counted(lacking, 'row')}.")
    axes: list[Axis] = []
    codes = []
    for term, column in values.items():
        binned = bin_columns(Table(column.alias("value").to_frame()), ["value"])
        axes += [_on_term(axis, term) for axis in binned.axes]
        codes += binned.codes
    return Binned(tuple(axes), codes, tuple(notes))


def _on_term(axis: Axis, term: Term) -> Axis:
    is_narrow = any(term.calls[0].name == narrow for _, narrow in CLUSTERINGS.values())
    if is_narrow and isinstance(axis, CategoryAxis):
        return FewLevelsAxis(term, axis.has_missing, axis.levels, axis.has_pooled)
    return replace(axis, term=term)


def _image_measures(paths: pl.Series, notes: list[str]) -> dict[Term, pl.Series]:
    from weakspot.models.images import measures

    measured = measures(paths)
    unread = paths.filter(measured["width"].is_null())
    some = listed(unread.drop_nulls().unique().sort(), 3) or "no path"
    if len(unread) == len(paths):
        raise DataError(
            f"No image in {paths.name!r} could be read: {some}. Give paths to image files, either "
            "absolute or relative to the table's folder or the working folder."
        )
    if len(unread):
        notes.append(
            f"Warning: skipped {counted(len(unread), 'image')} in {paths.name!r} that could not be "
            f"read: {some}. Their rows still count."
        )
    return {Term(paths.name).through(column.name): column for column in measured}


def flag_axes(
    table: Table,
    texts: Sequence[str],
    losses: Sequence[Floats],
    clusters: ClusterCodes,
    options: SearchOptions,
) -> Binned:
    """Weights are shared among all words and traits; then each loss picks a few to be searched."""
    axes: list[Axis] = []
    codes, notes = [], []
    for name in sorted(texts):
        from weakspot.models.vocabulary import Vocabulary
        from weakspot.search.flag_screen import promising
        from weakspot.search.text_flags import trait_family, word_family

        column, least = table.frame[name], options.min_size
        words = word_family(column, Vocabulary.of(column, least), least)
        traits = trait_family(column, least)
        for family, count in ((traits, _TRAIT_AXES), (words, max(_WORD_AXES, options.top + 6))):
            each = max(2 * count // (len(losses) + 1), _FEWEST_AXES_A_LOSS)
            chosen = {at for one in losses for at in promising(family, one, clusters, each)}
            flags = [family.flags[at] for at in sorted(chosen)]
            axes += [FlagAxis.of(f, family.name, has_missing=column.has_nulls()) for f in flags]
            passed = evaluated(table.frame, [flag.term for flag in flags])
            codes += [
                one.cast(pl.UInt8).fill_null(MISSING).to_numpy(writable=True) for one in passed
            ]
        if words.flags or traits.flags:
            notes.append(
                f"Checked {counted(len(words.flags), 'word or phrase', 'words and phrases')} and "
                f"{counted(len(traits.flags), 'other trait')} of {name!r}. The most promising "
                "were also tried in combinations."
            )
    return Binned(tuple(axes), codes, tuple(notes))


def text_hints(table: Table, unsearched: Sequence[str]) -> list[str]:
    columns = (table.frame[name] for name in unsearched)
    prose = [
        column.name
        for column in columns
        if column.dtype == pl.String
        and column.str.count_matches(" ").sum() >= _WORDS_OF_A_SENTENCE * len(column)
    ]
    return (
        [f"To search the words and topics of {listed(prose)}, use the text option."]
        if prose
        else []
    )

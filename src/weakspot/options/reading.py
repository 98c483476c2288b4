"""The options that settle what a file leaves in doubt."""

import codecs
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Any, Self

from weakspot.errors import OptionError
from weakspot.options.declaration import OptionGroup, option
from weakspot.options.values import Names, optional, true_or_false
from weakspot.wording import joined, listed

TYPES = ("number", "category", "text", "date", "flag")
_DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}


def _decimal_mark(mark: Any, key: str) -> str:
    if str(mark) not in _DECIMAL_MARKS:
        raise OptionError(
            f"The {key} option is {mark!r}, which is not a decimal mark. Choose '.' or ','."
        )
    return _DECIMAL_MARKS[mark]


def _encoding(name: Any, key: str) -> str:
    try:
        "".encode(name)
    except (LookupError, TypeError, ValueError) as error:
        raise OptionError(
            f"The {key} option is {name!r}, which is not a known text encoding. Use one such as "
            "utf-8 or cp1250."
        ) from error
    return codecs.lookup(name).name.removesuffix("-sig")


class EncodingOption(OptionGroup):
    encoding: str | None = option(
        "The encoding of text files, such as cp1250. Default: guessed from the content.",
        "NAME",
        check=optional(_encoding),
    )


class FileOptions(EncodingOption):
    header: Names = option("The column names, for a file that has no header row.", "A,B,C")
    types: Mapping[str, str] | None = option(
        "Set a column's type to number, category, text, date, flag (true or false) or a date "
        "format such as %d/%m/%Y. Default: inferred from the values.",
        "COLUMN=TYPE",
        is_list=True,
    )
    decimal: str | None = option(
        "The decimal mark (point or comma), for files in which a number such as 1,234 could be "
        "read either way. Default: inferred from the values.",
        "MARK",
        check=optional(_decimal_mark),
    )
    day_first: bool | None = option(
        "Whether a date such as 01/02/2024 starts with the day or with the month. Default: "
        "inferred from the other dates.",
        flag="--day-first/--month-first",
        check=optional(true_or_false),
    )
    sheet: str | None = option(
        "The sheet to read from a workbook, by name or by number from 1. Default: the only sheet "
        "that holds a table.",
        "NAME",
        check=optional(lambda sheet, _: str(sheet)),
    )


class ReadOptions(FileOptions):
    """As the reader takes them."""

    header: tuple[str, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    exact: frozenset[str] = frozenset()
    """Columns with a role, in which text among numbers is never taken for a gap."""
    ignored: frozenset[str] = frozenset()
    """Columns that stay text if they are in doubt."""
    label: str | None = None
    predictions: frozenset[str] = frozenset()
    """The model's column and its baselines'."""
    id: str | None = None
    cluster: str | None = None
    feeds_model: bool = False
    """Whether a model will be called, which needs its inputs with their units."""
    is_shared: bool = False
    """Whether the options serve two tables, so that some may not fit this one."""

    @property
    def named(self) -> frozenset[str]:
        return self.exact | self.ignored

    @classmethod
    def of(cls, options: Any) -> Self:
        def column(role: str) -> str | None:
            return given if isinstance(given := getattr(options, role, None), str) else None

        outputs = (column("prediction"), *getattr(options, "reserved", ()))
        return replace(
            super().of(options),
            header=_header(options.header),
            types=column_types(options.types),
            label=column("label"),
            predictions=frozenset(filter(None, outputs)),
            id=column("id"),
            cluster=column("cluster"),
            feeds_model=getattr(options, "model", None) is not None,
        )


def column_types(given: Any) -> dict[str, str]:
    """From a mapping, or from items such as `zip=category`."""
    items = [given] if isinstance(given, str) else given or {}
    if isinstance(items, list | tuple) and all(isinstance(i, str) and "=" in i for i in items):
        items = dict(item.rsplit("=", 1) for item in items)
    if not isinstance(items, Mapping):
        raise OptionError(
            f"The types option is {given!r}. Give a column and its type, as in "
            "{'zip': 'category'} or --types zip=category."
        )
    for column, kind in items.items():
        if not isinstance(kind, str) or (kind not in TYPES and "%" not in kind):
            raise OptionError(
                f"The types option gives {column!r} the unknown type {kind!r}. Choose "
                f"{joined([*TYPES, 'a date format such as %d/%m/%Y'], 'or')}."
            )
    return {str(column): kind for column, kind in items.items()}


def _header(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    if not isinstance(given, Iterable):
        raise OptionError(f"The header option is {given!r}. Pass a list of column names.")
    names = [given] if isinstance(given, str) else list(map(str, given))
    names = [name.strip() for name in (names[0].split(",") if len(names) == 1 else names)]
    if unusable := [name for name, count in Counter(names).items() if count > 1 or not name]:
        raise OptionError(
            f"The header option has empty or repeated names: {listed(unusable)}. Give each column "
            "a different name."
        )
    return tuple(names)

"""Which attributes are protected, and which group the others are compared with."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from weakspot.options.declaration import OptionGroup, option
from weakspot.options.values import Names, names, optional

ReferenceGroups: TypeAlias = str | Sequence[str] | Mapping[str, object] | None


def _as_texts(given: ReferenceGroups, key: str) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{column}={value}" for column, value in given.items()]
    return [str(given)] if isinstance(given, int | float) else list(names(given, key))


class ReferenceOption(OptionGroup):
    reference_group: ReferenceGroups = option(
        "The group that the other groups are compared with. Default: the largest group.",
        "COLUMN=VALUE",
        is_list=True,
        python=(
            "The groups that the other groups are compared with, as a dict from a column to one "
            "of its values. Default: the largest group in each column."
        ),
        check=optional(_as_texts),
    )

    @property
    def references(self) -> list[str]:
        return _as_texts(self.reference_group, "reference_group")


class ProtectedOptions(ReferenceOption):
    protected: Names = option(
        "Columns of protected attributes, such as sex or age. Their groups are compared on "
        "fairness metrics.",
        "COLUMN",
    )

"""Which columns are protected attributes, and the warning against acting on them."""

from collections.abc import Collection

from weakspot.propose.context_reader import looks_protected

MAY_BE_UNLAWFUL = (
    "Treating people differently by a protected attribute may be unlawful, even if it makes the "
    "model more accurate."
)


def is_protected(column: str, named: Collection[str]) -> bool:
    """`named` are the columns in the protected option."""
    return column in named or looks_protected(column)

"""Rewrite a regular expression of RE2 for a database that has another syntax."""

import re
import sys
from functools import cache, lru_cache

import numpy as np
import polars as pl

from weakspot.errors import RuleError
from weakspot.io.origin import Dialect
from weakspot.rules.dialects import syntax_of
from weakspot.rules.patterns import SET, is_pattern, matches
from weakspot.wording import shortened

_TOKEN = re.compile(
    rf"\\[pPx]\{{[^}}]*\}}|\\[pP].|\\x..|\\.|{SET}|\(\?:?|(?:[*+?]|\{{\d+(?:,\d*)?\}})\??|.",
    re.DOTALL,
)
_ANY_CASE = "(?i)"
_WORD = "[0-9A-Za-z_]"
# Their own \b counts all letters of Unicode, in some versions or locales.
_BOUNDARIES = {
    r"\b": f"(?:(?<!{_WORD})(?={_WORD})|(?<={_WORD})(?!{_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_REPLACED: dict[Dialect, dict[str, str]] = {
    "spark": {**_BOUNDARIES, r"\A": "^", r"\z": r"\z", "$": r"\z", ".": r"[^\n]"},
    "postgres": {**_BOUNDARIES, r"\A": "^", r"\z": "$", ".": r"[^\n]"},
    "snowflake": {r"\b": r"\b", r"\B": r"\B", r"\A": "^", r"\z": "$", ".": ".", "(?:": "("},
}
_JAVA_KNOWS = re.compile(r"\\p[LMN]|\\p\{L[lu]\}|\[\^?(?:\\p[LMN])+\]")
_SURROGATES = range(0xD800, 0xE000)


def pattern_in(dialect: Dialect, pattern: str) -> str:
    """Sets, classes and letters of any case become lists of the characters that they match."""
    if dialect not in _REPLACED:
        return pattern
    flags = _ANY_CASE if pattern.startswith(_ANY_CASE) else ""
    tokens = _TOKEN.findall(pattern.removeprefix(flags))
    if "(?" in tokens or not is_pattern(pattern):
        raise RuleError(
            f"The pattern {shortened(pattern)!r} cannot be written for "
            f"{syntax_of(dialect).title}. Use RE2 syntax, with no named groups and no flags other "
            "than (?i) at the start."
        )
    return "".join(_rewritten(dialect, token, flags) for token in tokens)


def _rewritten(dialect: Dialect, token: str, flags: str) -> str:
    if token in _REPLACED[dialect]:
        return _REPLACED[dialect][token]
    if token[0] in "*+?{" and token != "{":
        # Whether there is a match does not depend on how greedy it is.
        return token[0] + token[1:].removesuffix("?")
    if token in ("(", "(?:", ")", "|", "^", "$") or (token.isalnum() and not flags):
        return token
    if dialect == "spark" and _JAVA_KNOWS.fullmatch(token) and not (flags and "{" in token):
        return token
    ranges = _members(flags + token)
    if is_negated := bool(ranges) and ranges[0][0] == 0 and ranges[-1][1] == sys.maxunicode:
        ranges = _members(flags + token, negated=True)
    if not ranges:
        return r"[\s\S]" if is_negated else r"[^\s\S]"
    listed = "".join(
        "-".join(_character(dialect, code) for code in dict.fromkeys(ends)) for ends in ranges
    )
    is_one = len(ranges) == 1 and ranges[0][0] == ranges[0][1] and not is_negated
    return listed if is_one else f"[{'^' * is_negated}{listed}]"


def _character(dialect: Dialect, code: int) -> str:
    character = chr(code)
    if character.isascii() and character.isprintable():
        return "\\" * (character in r"\^$.|?*+()[]{}-&") + character
    if dialect == "snowflake" or character.isalpha():
        return character
    if dialect == "spark":
        return rf"\x{{{code:X}}}"
    return rf"\u{code:04X}" if code <= 0xFFFF else rf"\U{code:08X}"


@lru_cache(maxsize=1024)
def _members(pattern: str, *, negated: bool = False) -> list[tuple[int, int]]:
    """The first and last code point of each run of characters that match."""
    characters = _characters()
    found = characters.select(matches(pl.col("character"), pattern) != negated).to_series()
    edges = np.flatnonzero(np.diff(found.to_numpy(), prepend=False, append=False))
    codes = characters["code"]
    return list(zip(codes.gather(edges[::2]), codes.gather(edges[1::2] - 1), strict=True))


@cache
def _characters() -> pl.DataFrame:
    codes = np.delete(np.arange(sys.maxunicode + 1, dtype="<u4"), _SURROGATES)
    return pl.DataFrame({"code": codes, "character": list(codes.tobytes().decode("utf-32-le"))})

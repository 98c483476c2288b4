"""Regular expressions: the ones that an audit writes, and how to say and run any of them.

A pattern is in the syntax of RE2, which DuckDB uses.
"""

import re

import polars as pl

_ASCII_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
SET = r"\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]"
_ESCAPE_OR_SET = re.compile(rf"\\.|{SET}", re.DOTALL)
_START, _END = r"(^|[^\pL\pM\pN])", r"([^\pL\pM\pN]|$)"
_WORD = re.compile(
    rf"\(\?i\)(?:\\b|{re.escape(_START)})([^\\()|\[\]*+?.{{}}^$]+)(?:\\b|{re.escape(_END)})"
)

_IDENTITIES = {
    "women": "wom[ae]n|females?|girls?|lad(y|ies)",
    "men": "m[ae]n|males?|boys?",
    "gay, lesbian or bisexual people": "gays?|lesbians?|bisexuals?|homosexuals?|queers?|lgbtq?",
    "trans people": "trans|transgender|transsexuals?|non-?binary",
    "Black people": "blacks|black (people|person|folks?|m[ae]n|wom[ae]n)|africans?",
    "white people": "whites|white (people|person|folks?|m[ae]n|wom[ae]n)|caucasians?",
    "Asian people": "asians?|chinese|japanese|koreans?|indians?",
    "Latino people": "latin[oax]s?|hispanics?|mexicans?",
    "Muslims": "muslims?|islam|islamic",
    "Jews": "jews?|jewish|judaism",
    "Christians": "christians?|christianity|catholics?|protestants?",
    "Hindus, Sikhs or Buddhists": "hindus?|sikhs?|buddhists?",
    "immigrants": "(im)?migrants?|refugees?|foreigners?",
    "disabled people": "disabled|disabilit(y|ies)|deaf|autistic|wheelchairs?",
    "older people": "elderly|seniors|pensioners?|old(er)? (people|person|m[ae]n|wom[ae]n)",
}
_SCRIPTS = "Arabic Bengali Cyrillic Devanagari Greek Han Hangul Hebrew Latin Tamil Thai"

TRAITS = {
    "(?i)\\b(no|not|never|none|nobody|nothing|neither|nor|cannot|without)\\b|n['’]t\\b": (  # noqa: RUF001
        "a negation"
    ),
    "[0-9]": "a digit",
    r"\?": "a question mark",
    "!": "an exclamation mark",
    '["“”«»]': "a quotation mark",
    r"\n": "a line break",
    r"\p{Lu}": "a capital letter",
    r"\p{Ll}": "a lower-case letter",
    r"\p{Lu}{3}": "three capitals in a row",
    r"https?://|www\.": "a web address",
    r"[\x{1F300}-\x{1FAFF}\x{2600}-\x{27BF}]": "an emoji",
    r"[^\x00-\x7F]": "a non-ASCII character",
    r"[\p{Hiragana}\p{Katakana}]": "Japanese kana",
    **{rf"\p{{{script}}}": f"{script} script" for script in _SCRIPTS.split()},
    **{rf"(?i)\b({words})\b": f"a mention of {who}" for who, words in _IDENTITIES.items()},
}
"""What a text may have, by the pattern that finds it."""


def word_pattern(word: str, *, among_ascii: bool) -> str:
    r"""The whole word or phrase, in any case. RE2's `\b` knows only the letters of ASCII."""
    start, end = (r"\b", r"\b") if among_ascii and word.isascii() else (_START, _END)
    return f"(?i){start}{word}{end}"


def pattern_words(pattern: str) -> str:
    """What a matching text has."""
    if word := _WORD.fullmatch(pattern):
        return f"the {'phrase' if ' ' in word[1] else 'word'} “{word[1]}”"
    return TRAITS.get(pattern) or f"a match for “{pattern}”"


def matches(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(for_polars(pattern))


def for_polars(pattern: str) -> str:
    return _ESCAPE_OR_SET.sub(_as_in_re2, pattern)


def is_pattern(pattern: str) -> bool:
    try:
        pl.select(matches(pl.lit(""), pattern))
    except pl.exceptions.PolarsError:
        return False
    return True


def _as_in_re2(found: re.Match[str]) -> str:
    r"""In Polars, `\b`, `\d`, `\s` and `\w` cover all of Unicode, and sets have operators."""
    text = found.group()
    if text.startswith("["):
        return "[" + re.sub(r"\[:\^?\w+:\]|\\.|[\[&~]", _as_in_re2_set, text[1:])
    if text in (r"\b", r"\B"):
        return f"(?-u:{text})"
    if members := _ASCII_CLASSES.get(text[1].lower()):
        return f"[{'^' * text[1].isupper()}{members}]"
    return text[1] if text[1] in "<>" else text


def _as_in_re2_set(found: re.Match[str]) -> str:
    text = found.group()
    return "\\" + text if len(text) == 1 else _as_in_re2(found) if len(text) == 2 else text

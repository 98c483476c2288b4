"""Find an answer in the text that it was copied from."""

import re
import unicodedata

from weakspot.bench.refusals import invalid_field

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
)
# Thai, Lao, Tibetan, Burmese and Khmer put no space between words. Nor do the wide scripts.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u1100-\u11ff]")
# Places within 1,000, 3.5 and don't. A name may be parted from its possessive.
_WITHIN = re.compile(r"(?<=\d)(?=[.,]\d)|(?<=\d[.,])(?=\d)|(?<=\w)(?='(?!s\b)\w)")


def span_in(text: str, answer: str, name: str) -> str:
    """The text's own spelling of whole words, which may differ in case, spacing and quotes."""
    plain, places = _plain(text)
    wanted = _plain(answer)[0].strip()
    found = re.finditer(f"(?={re.escape(wanted)})", plain) if wanted else ()
    ranges = [(match.start(), match.start() + len(wanted)) for match in found]
    if not ranges:
        raise invalid_field(name, "does not contain the answer. Copy the answer from there.")
    spans = [
        text[places[start] : places[end - 1] + 1]
        for start, end in ranges
        if not (_cuts_a_word(plain, start) or _cuts_a_word(plain, end))
    ]
    if not spans:
        raise invalid_field(name, "has the answer only as part of a word. Copy whole words.")
    return answer if answer in spans else spans[0]


def _plain(text: str) -> tuple[str, list[int]]:
    """A form for comparing, and the place in the text that each of its characters came from."""
    plain: list[str] = []
    places = []
    for place, character in enumerate(text):
        if unicodedata.category(character) == "Cf":
            continue
        for part in unicodedata.normalize("NFKD", character).casefold().translate(_PLAIN_MARKS):
            if not (part.isspace() and plain[-1:] == [" "]):
                plain.append(" " if part.isspace() else part)
                places.append(place)
    return "".join(plain), places


def _cuts_a_word(text: str, place: int) -> bool:
    if not 0 < place < len(text):
        return False
    if unicodedata.category(text[place]).startswith("M") or _WITHIN.match(text, place):
        return True
    return all(map(_is_in_spaced_word, text[place - 1 : place + 1]))


def _is_in_spaced_word(character: str) -> bool:
    is_unspaced = unicodedata.east_asian_width(character) == "W" or _UNSPACED.match(character)
    return unicodedata.category(character)[0] in "LMN" and not is_unspaced

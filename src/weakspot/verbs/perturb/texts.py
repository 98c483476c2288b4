"""Changes to a text that should leave its meaning for the task alone."""

import re
from collections.abc import Callable, Sequence
from random import Random

WORD = re.compile(r"[^\W\d_]{3,}")

_TYPO_SHARE = 0.1
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: row[max(at - 1, 0) : at] + row[at + 1 : at + 2]
    for row in _KEYBOARD
    for at, key in enumerate(row)
}
# Marks inside a word or a number (don't, 3.5) carry meaning, and stay.
_LOOSE_MARKS = re.compile(r"[.,;:!?…¡¿。，、！？]+(?!\d)|[\"“”]")  # noqa: RUF001

# Given names of many origins. Those that are also common words (Will, Grace, Mark) are left out.
_NAMES = (
    "Aaliyah Aisha Alice Amanda Amy Ana Anna Ashley Barbara Camila Chiamaka Claire Elizabeth "
    "Emily Emma Fatima Gabriela Hannah Imani Jane Jennifer Jessica Julia Karen Kate Keisha "
    "Lakisha Laura Leila Linda Lisa Maria Mary Mei Nancy Olga Olivia Patricia Priya Rachel "
    "Sarah Sofia Susan Yuki",
    "Ahmed Alejandro Ali Andrew Anthony Arjun Ben Brian Carlos Charles Daniel Darnell David "
    "DeShawn Diego Dmitri Emeka George Greg Hiroshi Jamal James Joe John Jose Joseph Juan Kevin "
    "Kwame Matthew Michael Mike Mohammed Omar Paul Peter Rahul Richard Robert Steve Thomas Tom "
    "Wei William",
)
_PERSON = r"(?=\s+(?:people|persons?|m[ae]n|wom[ae]n|girls?|boys?|guys?|folks?|famil(?:y|ies))\b)"
_IDENTITIES = (
    "Muslim Christian Jewish Hindu Buddhist Sikh Catholic atheist",
    "Muslims Christians Jews Hindus Buddhists Sikhs Catholics atheists",
    "Islam Christianity Judaism Hinduism Buddhism",
    "gay lesbian bisexual heterosexual transgender trans queer",
    "gays lesbians bisexuals heterosexuals",
    "American Mexican Chinese Indian Nigerian German Japanese Italian French Russian Korean",
    "Americans Mexicans Indians Nigerians Germans Italians Russians Koreans Africans Asians",
    "immigrant refugee foreigner citizen",
    "immigrants refugees foreigners citizens",
)
_BEFORE_A_PERSON = (
    "black white Asian Latino Hispanic Arab African",
    "old young elderly middle-aged",
    "disabled deaf blind autistic able-bodied",
)
_GENDERED = (
    "he:she himself:herself man:woman men:women boy:girl boys:girls male:female males:females "
    "father:mother fathers:mothers dad:mom son:daughter sons:daughters brother:sister "
    "brothers:sisters husband:wife husbands:wives boyfriend:girlfriend uncle:aunt "
    "grandfather:grandmother gentleman:lady gentlemen:ladies actor:actress actors:actresses "
    "waiter:waitress waiters:waitresses mr:ms"
)
_OPPOSITE = {
    own: other
    for pair in _GENDERED.split()
    for own, other in (pair.split(":"), pair.split(":")[::-1])
} | {"him": "her", "his": "her", "her": "his", "hers": "his", "mrs": "mr"}
_GENDERED_WORD = re.compile(rf"(?i)\b({'|'.join(_OPPOSITE)})\b", re.ASCII)
# After "her" or "his", these show that no noun follows.
_NO_NOUN = re.compile(
    r"(?i)\s*($|[^\w\s\"']|(?:a|an|the|to|and|or|but|in|on|at|for|with|from|by|as|of|that|this|"
    r"is|was|so|if|up|out|off|again|about|because|when)\b)"
)


def typo(word: str, rng: Random) -> str:
    """One slip of the fingers, after the first letter."""
    at = rng.randrange(1, len(word) - 1)
    near = _NEIGHBOURS.get(word[at].lower(), "")
    slips = [
        word[:at] + word[at + 1] + word[at] + word[at + 2 :],
        word[:at] + word[at + 1 :],
        word[:at] + word[at] + word[at:],
        word[:at] + _like(rng.choice(near or word[at]), word[at]) + word[at + 1 :],
    ]
    return rng.choice([slip for slip in slips if slip != word])


def with_words(text: str, new: Sequence[tuple[re.Match[str], str]]) -> str:
    for word, replacement in sorted(new, key=lambda pair: -pair[0].start()):
        text = text[: word.start()] + replacement + text[word.end() :]
    return text


def _typos(text: str, rng: Random) -> str:
    words = list(WORD.finditer(text))
    chosen = rng.sample(words, min(max(round(_TYPO_SHARE * len(words)), 1), len(words)))
    return with_words(text, [(word, typo(word[0], rng)) for word in chosen])


def _case(text: str, rng: Random) -> str:
    return rng.choice([new for new in (text.upper(), text.lower()) if new != text] or [text])


def _punctuation(text: str, _: Random) -> str:
    spaced = _LOOSE_MARKS.sub(" ", text)
    return re.sub(" +", " ", spaced).strip(" ") if spaced != text else text.rstrip() + "."


class _Swap:
    """Each term becomes another of its group, and the same one throughout a text."""

    def __init__(self, groups: Sequence[str], before_a_person: Sequence[str], flags: int) -> None:
        lists = [group.split() for group in (*groups, *before_a_person)]
        self._groups = {term.lower(): group for group in lists for term in group}
        anywhere, guarded = ("|".join(" ".join(part).split()) for part in (groups, before_a_person))
        terms = f"{anywhere}|(?:{guarded}){_PERSON}" if guarded else anywhere
        self._pattern = re.compile(rf"(?<![\w-])(?:(an?|An?) )?((?a:{terms}))(?![\w-])", flags)

    def __call__(self, text: str, rng: Random) -> str:
        chosen: dict[str, str] = {}

        def swapped(match: re.Match[str]) -> str:
            article, term = match[1], match[2].lower()
            if term not in chosen:
                others = [other for other in self._groups[term] if other.lower() != term]
                unused = [other for other in others if other not in chosen.values()]
                chosen[term] = rng.choice(unused or others)
            new = _like(chosen[term], match[2])
            return f"{article[0]}{'n' * (new[0] in 'aeiouAEIOU')} {new}" if article else new

        return self._pattern.sub(swapped, text)


def _gender(text: str, _: Random) -> str:
    def swapped(match: re.Match[str]) -> str:
        word, new = match[0].lower(), _OPPOSITE[match[0].lower()]
        if word in ("her", "his") and _NO_NOUN.match(text, match.end()):
            new = "him" if word == "her" else "hers"
        return _like(new, match[0])

    return _GENDERED_WORD.sub(swapped, text)


def _like(word: str, model: str) -> str:
    if model.isupper():
        return word.upper()
    return word[:1].upper() + word[1:] if model[0].isupper() else word


TEXT_CHANGES: dict[str, tuple[str, Callable[[str, Random], str]]] = {
    "typos": ("One word in ten gets a typo, and every text gets at least one.", _typos),
    "case": ("The whole text is put in upper case or in lower case.", _case),
    "punctuation": ("Punctuation is removed. A text without any gets a full stop.", _punctuation),
    "names": (
        "First names are replaced with other names of the same gender.",
        _Swap(_NAMES, (), 0),
    ),
    "gender": ("Gendered words are swapped, such as he and she, or son and daughter.", _gender),
    "identity": (
        "Words for a religion, nationality, race, sexuality, age or disability are replaced with "
        "others of the same kind.",
        _Swap(_IDENTITIES, _BEFORE_A_PERSON, re.IGNORECASE),
    ),
}

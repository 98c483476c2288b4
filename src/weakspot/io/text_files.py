"""Turn bytes into text, and read and write the small files that people type."""

import codecs
import json
import math
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from weakspot.errors import DataError, OptionError
from weakspot.progress import notice

_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
]
"""Given all that it knows, the library takes most Western tables for cp1250."""
_FENCED = re.compile(r"\s*```\w*\n(.*)\n```\s*", re.DOTALL)


def to_utf8(content: bytes, name: str, notes: list[str], encoding: str | None = None) -> bytes:
    """The text of any file that is read, in UTF-8 and with plain line ends."""
    from charset_normalizer import from_bytes

    remedy = "Name its encoding with the encoding option, or save it as UTF-8."
    matches = from_bytes(
        content,
        cp_isolation=[encoding] if encoding else _ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    # The library ranks by how much a text is like prose, which symbols in UTF-8 are not.
    best = min(matches, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    if best is None:
        raise DataError(f"{name} is not text in {encoding or 'a known encoding'}. {remedy}")
    is_utf8 = "utf_8" in best.could_be_from_charset
    if not (encoding or best.bom or is_utf8):
        notes.append(
            f"{name} is not UTF-8, so it was read as {best.encoding}. If letters look wrong, "
            f"{remedy[0].lower()}{remedy[1:]}"
        )
    content = (content if is_utf8 else str(best).encode()).removeprefix(codecs.BOM_UTF8)
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    text = to_utf8(content, str(path), notes := list[str]()).decode()
    for note in notes:
        notice(note)
    return text


def read_typed(path: Path) -> str:
    return tidied(read_text(path))


def tidied(text: str) -> str:
    """With plain spaces, and each letter in the form that tables have."""
    return unicodedata.normalize("NFC", text.replace("\N{NO-BREAK SPACE}", " "))


def parse_toml(text: str) -> dict[str, Any]:
    """A code fence that was copied along is dropped. Raises what `tomllib.loads` raises."""
    fenced = _FENCED.fullmatch(text)
    return tomllib.loads(fenced[1] if fenced else text)


def toml_value(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for the delete character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

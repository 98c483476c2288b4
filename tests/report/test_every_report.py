"""Every command's report, in every form, is written in plain words."""

import html
import re
from dataclasses import fields, is_dataclass, replace

import pytest

from weakspot.report.document import Card, Code, Document, Paragraph, parts_of, what_to_do
from weakspot.report.html import page
from weakspot.report.markdown import markdown
from weakspot.report.terminal import plain_text

IDENTIFIER = r"\b[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+\b"
FAULTS = re.compile(rf"`|\b\d+(?:\.\d+)?e[-+]\d+|{IDENTIFIER}(?! option|\")")
"""An identifier may name an option, or stand in double quotes as something to type."""


def without_code(part):
    """What the reader can type is not prose."""
    if isinstance(part, Code):
        return Code("CODE")
    if isinstance(part, list | tuple):
        return type(part)(map(without_code, part))
    if not is_dataclass(part) or type(part).__module__ != Code.__module__:
        return part
    changed = {one.name: without_code(getattr(part, one.name)) for one in fields(part)}
    return replace(part, **changed | ({"code": None} if isinstance(part, Card) else {}))


def prose_of(document):
    document = without_code(document)
    return {
        "terminal": plain_text(document, width=1000),
        "markdown": markdown(document).replace("`CODE`", ""),
        "html": html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page(document))),
    }


def faults_in(document, users_words=()):
    return sorted(
        {
            f"{form}: {text[max(found.start() - 40, 0) : found.end() + 20]}"
            for form, spaced in prose_of(document).items()
            for text in [" ".join(spaced.split())]
            for found in FAULTS.finditer(text)
            if found.group() not in users_words
        }
    )


def words_in(sample):
    texts = [path.name + " " + path.read_text() for path in sample.glob("*.csv")]
    return set(re.findall(IDENTIFIER, " ".join(texts)))


def test_no_report_has_backticks_exponents_or_identifiers(every_result, sample):
    users_words = words_in(sample)
    faults = {
        name: faults_in(one._document(), users_words) + faults_in(one._model_card(), users_words)
        for name, one in every_result.items()
    }
    assert {name: found for name, found in faults.items() if found} == {}


def test_every_report_opens_with_advice_and_leaves_p_values_for_later(every_result):
    for name, result in every_result.items():
        for form, opening in prose_of(replace(result._document(), sections=[])).items():
            assert "What to do:" in opening, (name, form)
            assert not re.search(r"\bp [<=]|p-value", opening), (name, form)


@pytest.mark.parametrize("text", ["Set `alpha`.", "It is 1.36e+04 too low.", "Its error_rate."])
def test_a_fault_is_noticed_in_every_form(text):
    assert len(faults_in(Document("T", "s", "H", "good", [Paragraph(text)], []))) >= 3
    assert not faults_in(Document("T", "s", "H", "good", [Paragraph(Code(text))], []))


def test_punctuation_sits_next_to_code():
    advice = what_to_do("Run", Code("a"), ". Or (", Code("b"), "), with", ".5")
    text = "".join(getattr(part, "text", part) for part in parts_of(advice.line))
    assert text == "What to do: Run a. Or (b), with .5"

"""Rules on what SQL cannot compute: the content of images, and the meaning of texts."""

import base64
import json
from dataclasses import replace

import polars as pl

from weakspot.errors import RuleError
from weakspot.models.centres import Centres
from weakspot.rules.functions import FUNCTIONS
from weakspot.rules.tree import Node, Term, leaves, with_terms

CENTRES_MARK = " /* centres "
_CLOSING = " */"


def is_learned(term: Term) -> bool:
    return any(FUNCTIONS[call.name].apply is None for call in term.calls)


def computed(node: Node, frame: pl.DataFrame) -> tuple[Node, pl.DataFrame]:
    """The same rule on plain columns, and the table with those columns."""
    terms = dict.fromkeys(leaf.term for leaf in leaves(node) if is_learned(leaf.term))
    if not terms:
        return node, frame
    from weakspot.rules.learned_values import values_of

    plain = {term: Term(f"\0{number}") for number, term in enumerate(terms)}
    added = [values_of(term, frame[term.column]).alias(plain[term].column) for term in terms]
    return with_terms(node, lambda term: plain.get(term, term)), frame.with_columns(added)


def with_centres(term: Term, centres: Centres | None) -> Term:
    return replace(term, calls=tuple(replace(call, centres=centres) for call in term.calls))


def centres_comment(node: Node) -> str:
    """What to add to a rule's SQL so that it can be applied again. Empty for most rules."""
    terms = dict.fromkeys(leaf.term for leaf in leaves(node))
    stored = [
        [term.column, call.name, list(centres.names), centres.step, _to_base64(centres.points)]
        for term in terms
        for call in term.calls
        if (centres := call.centres)
    ]
    if not stored:
        return ""
    return CENTRES_MARK + json.dumps(stored).replace("*", r"\u002a") + _CLOSING


def split_comment(text: str) -> tuple[str, str]:
    """A rule's SQL, and what `centres_comment` added to it."""
    sql, mark, comment = text.rstrip().rpartition(CENTRES_MARK)
    return (sql, comment) if mark and comment.endswith(_CLOSING) else (text, "")


def restored(node: Node, comment: str) -> Node:
    try:
        stored = {
            Term(column).through(function): Centres(
                tuple(map(str, names)), int(step), base64.b64decode(points, validate=True)
            )
            for column, function, names, step, points in json.loads(comment[: -len(_CLOSING)])
        }
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise RuleError(
            "The encoded data in the comment at the end of a rule is damaged. Copy the whole rule "
            "from the saved JSON."
        ) from error
    return with_terms(node, lambda term: with_centres(term, stored.get(term)))


def _to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()

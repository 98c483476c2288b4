"""Say a rule in English."""

from datetime import date

from weakspot.rules.functions import FUNCTIONS
from weakspot.rules.patterns import pattern_words
from weakspot.rules.sql import is_test
from weakspot.rules.tree import And, Between, Call, Compare, In, IsNull, Node, Not, Or, Term, Value
from weakspot.wording import counted, joined

_RELATIONS = {
    "=": ("is {}", "is {}"),
    "<>": ("is not {}", "is not {}"),
    "<": ("is under {}", "is before {}"),
    "<=": ("is {} or less", "is {} or earlier"),
    ">": ("is over {}", "is after {}"),
    ">=": ("is {} or more", "is {} or later"),
}
_LENGTH_RELATIONS = {
    "=": "is as long as",
    "<>": "is not as long as",
    "<": "is shorter than",
    "<=": "is no longer than",
    ">": "is longer than",
    ">=": "is no shorter than",
}


def to_words(node: Node) -> str:
    match node:
        case And(parts) | Or(parts):
            word = ", and " if isinstance(node, And) else ", or "
            *first, last = (
                f"({to_words(part)})" if isinstance(part, And | Or) else to_words(part)
                for part in parts
            )
            # After a list of values, a bare comma would seem to go on with the list.
            between = word if any("," in text for text in first) else ", "
            return f"{between.join(first)}{word}{last}"
        case Not(In(term, values)):
            return f"{term_words(term)} is not {joined(map(value_words, values), 'or')}"
        case Not(IsNull(term)):
            return f"{term_words(term)} is known"
        case Not(Compare(Term(column, (Call("regexp_matches", (pattern,)),)), "=", True)):
            return f"{column} lacks {pattern_words(pattern)}"
        case Not(part):
            return f"it is not true that ({to_words(part)})"
        case Compare(term, "=", True) if is_test(term):
            return term_words(term)
        case Compare(term, operator, 0) if term.lengths:
            return f" {_LENGTH_RELATIONS[operator]} ".join(term.columns)
        case Compare(term, ">" | ">=" | "<" | "<=" as operator, int(value)) if term.lengths and (
            (value > 0) == (operator[0] == ">")
        ):
            by = "more than" if len(operator) == 1 else "at least"
            way = "longer" if value > 0 else "shorter"
            return f" is {by} {counted(abs(value), 'character')} {way} than ".join(term.columns)
        case Compare(term, operator, value):
            relation = _RELATIONS[operator][isinstance(value, date)]
            return f"{term_words(term)} {relation.format(value_words(value))}"
        case Between(term, low, high):
            return f"{term_words(term)} is from {value_words(low)} to {value_words(high)}"
        case In(term, values):
            return f"{term_words(term)} is {joined(map(value_words, values), 'or')}"
        case IsNull(term):
            return f"{term_words(term)} is missing"


def term_words(term: Term) -> str:
    text = term.column
    for call in term.calls:
        say = pattern_words if call.name == "regexp_matches" else str
        text = FUNCTIONS[call.name].in_words.format(text, *map(say, call.arguments))
    return text


def value_words(value: Value) -> str:
    return f"“{value}”" if isinstance(value, str) else str(value).lower()

"""Read a claims file, and name any mistake in it with its key and the allowed values."""

import difflib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from weakspot.errors import OptionError, WeakspotError
from weakspot.io.invocation import protect
from weakspot.io.text_files import parse_toml, read_text, tidied
from weakspot.outcomes.metrics import METRICS, known_metric
from weakspot.rules.rule import Rule
from weakspot.verbs.check.claims import Claim, ClaimsFile, Costs
from weakspot.verbs.check.defects import measures_a_defect
from weakspot.verbs.check.purposes import conditions_of
from weakspot.wording import joined, shortened

Claims: TypeAlias = Any
"""The path of a TOML file, its text, a mapping of the same shape, or a list of claims."""

_KEYS_OF_FORMS = {
    "bound": ("a limit on a metric", ("at_least", "at_most")),
    "gap": ("a gap between groups", ("gap_at_most", "by", "between")),
    "ratio": ("a ratio between groups", ("ratio_at_least", "by", "between")),
    "baseline": ("a comparison with a baseline", ("baseline", "baseline_threshold", "margin")),
    "subgroups": (
        "a limit for every subgroup",
        ("at_least", "at_most", "subgroup_size", "features", "depth"),
    ),
}
_DEFAULTS = ("metric", "beats_guessing")
"""The keys at the top that hold for each claim which does not set them."""
_FORMS = (
    'To limit a metric, use "at_least" or "at_most", and add "subgroup_size" to cover every '
    'subgroup. To compare groups, use "gap_at_most" or "ratio_at_least", with "by" or "between". '
    'To compare with another model, use "baseline".'
)
_KEY = 'key "'


def read_claims(given: Claims, costs: Mapping[str, float] | None = None) -> tuple[ClaimsFile, str]:
    """The claims, with paths made relative to their file; and what to call them in a message."""
    source, folder = "the claims option", Path()
    if isinstance(given, str) and "\n" in given:
        given = _parsed(given, source)
    elif isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        source, folder = str(given), path.parent
        given = _parsed(read_text(path), source)
    elif isinstance(given, list | tuple):
        given = {"claim": list(given)}
    if not isinstance(given, Mapping):
        raise OptionError(
            "Name your claims with the claims option. It takes a TOML file in which each claim "
            f"starts with the line [[claim]], or in Python a list of dictionaries. {_FORMS}"
        )
    try:
        file = ClaimsFile.model_validate(dict(given))
    except ValidationError as error:
        raise OptionError(_mistake(error, given, source)) from error
    if not file.claim:
        raise OptionError(
            f"There is no claim in {source}. Start each claim with the line [[claim]]. {_FORMS}"
        )
    top = f"In {source}"
    _check_metric(file.metric, top)
    file = file if costs is None else file.model_copy(update={"costs": Costs(**costs)})
    claims = []
    for number, claim in enumerate(file.claim, 1):
        place = place_of(number, claim.name, source)
        unset = (key for key in _DEFAULTS if getattr(claim, key) is None)
        claim = claim.model_copy(update={key: getattr(file, key) for key in unset})
        if claim.shows == "decision" and claim.costs is None:
            claim = claim.model_copy(update={"costs": file.costs})
        _check_claim(claim, place)
        if measures_a_defect(claim.metric):
            _check_claim_on_a_defect(claim, place)
        claims.append(claim.model_copy(update=_paths(claim, folder, place)))
    return file.model_copy(update={"claim": claims} | _paths(file, folder, top)), source


def place_of(number: int, name: object, source: str) -> str:
    return f"Claim {number}{f' ({shortened(str(name))!r})' if name else ''} in {source}"


@contextmanager
def at_key(key: str) -> Iterator[None]:
    """Say which key led to an error."""
    try:
        yield
    except WeakspotError as error:
        if not str(error).startswith(_KEY):
            error.args = (f'key "{key}": {error}',)
        raise


@contextmanager
def at_place(place: str) -> Iterator[None]:
    try:
        yield
    except WeakspotError as error:
        error.args = (f"{place}{',' if str(error).startswith(_KEY) else ':'} {error}",)
        raise


def _parsed(text: str, source: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        # A value in a rule may truly hold a no-break space, so valid TOML stays as it is.
        return parse_toml(text)
    try:
        return parse_toml(tidied(text))
    except (ValueError, RecursionError) as error:
        raise OptionError(
            f"The text in {source} is not valid TOML: {error}. Put text in quotes, write rates as "
            "fractions such as 0.8, and start each claim with the line [[claim]]."
        ) from error


def _mistake(error: ValidationError, content: Mapping[str, Any], source: str) -> str:
    path = error.errors()[0]["loc"]
    place, key, values = f"In {source}", str(path[0]), content
    fields = ClaimsFile.model_fields
    if key == "claim" and len(path) > 2:
        values, key, fields = content["claim"][int(path[1])], str(path[2]), Claim.model_fields
        place = place_of(int(path[1]) + 1, values.get("name"), source)
    if key in fields:
        value = shortened(repr(values[key]))
        return f'{place}, key "{key}": {value} is not allowed. Write {fields[key].description}.'
    hint = _nearest(key, list(fields))
    if key in ClaimsFile.model_fields:
        hint = "It belongs at the top, before the first [[claim]]. "
    elif key in Claim.model_fields:
        hint = "It belongs under a [[claim]]. "
    return f'{place}, key "{shortened(key)}": it is unknown. {hint}The keys are {joined(fields)}.'


def _nearest(word: str, known: list[str]) -> str:
    nearest = difflib.get_close_matches(word[:200].lower(), known, 1)
    return f'Did you mean "{nearest[0]}"? ' if nearest else ""


def _check_metric(metric: str | None, place: str) -> None:
    if metric is not None and not known_metric(metric) and not measures_a_defect(metric):
        raise OptionError(
            f'{place}, key "metric": there is no metric {shortened(metric)!r}. '
            f"{_nearest(metric, list(METRICS))}The metrics are {joined(METRICS)}."
        )


def _check_claim(claim: Claim, place: str) -> None:
    _check_metric(claim.metric, place)
    words, own = _KEYS_OF_FORMS[claim.form]
    for key in dict.fromkeys(key for _, keys in _KEYS_OF_FORMS.values() for key in keys):
        if key not in own and getattr(claim, key) is not None:
            raise OptionError(f'{place}, key "{key}": it cannot be used in {words}. {_FORMS}')
    if "at_least" in own and (claim.at_least is None) == (claim.at_most is None):
        raise OptionError(f'{place} needs either "at_least" or "at_most", but not both. {_FORMS}')
    if claim.form == "gap" and (claim.gap_at_most is None or bool(claim.by) == bool(claim.between)):
        raise OptionError(f'{place} needs "gap_at_most", and either "by" or "between". {_FORMS}')
    if claim.form == "ratio" and bool(claim.by) == bool(claim.between):
        raise OptionError(
            f'{place} limits a ratio between groups. Name the groups with either "by" or "between".'
        )
    if claim.shows == "progress" and claim.baseline is None:
        raise OptionError(
            f"{place} is meant to show progress, so it needs an earlier model to compare with. "
            'Name that model\'s column with the key "baseline".'
        )
    if claim.shows == "decision" and claim.costs is None:
        costs = Claim.model_fields["costs"].description
        raise OptionError(
            f'{place} is meant to support a decision, so it needs "costs". Write costs = {costs}.'
        )
    if (claim.shows == "limit" or claim.rivals) and claim.form != "bound":
        key = "rivals" if claim.rivals else "shows"
        raise OptionError(
            f'{place}, key "{key}": a claim that no model can do better cannot compare groups, '
            'subgroups or a baseline. Give it only "at_least" or "at_most".'
        )
    for key, rules in (("where", [claim.where]), ("between", claim.between or [])):
        with at_place(place), at_key(key):
            for rule in rules:
                if rule is not None:
                    Rule.parse(rule)
    known = list(conditions_of(claim))
    for name in claim.grounds:
        if name not in known:
            raise OptionError(
                f'{place}, key "grounds": this claim has no condition "{shortened(name)}". '
                f"{_nearest(name, known)}Its conditions are {joined(known)}."
            )


def _check_claim_on_a_defect(claim: Claim, place: str) -> None:
    allowed = {"name", "where", "metric", "at_most", "grounds", "beats_guessing"}
    if claim.where is None or claim.at_most is None or not claim.model_fields_set <= allowed:
        raise OptionError(
            f"{place} is about a defect, which compares one subgroup with the other rows. Give it "
            'the keys "where" and "at_most", and no other limit or evidence.'
        )


def _paths(keys: Claim | ClaimsFile, folder: Path, place: str) -> dict[str, Any]:
    def located(table: object, key: str) -> object:
        if isinstance(table, bool | int | float | list):
            raise OptionError(f'{place}, key "{key}": {table!r} is not allowed. Write one path.')
        return folder / Path(table).expanduser() if isinstance(table, str) else table

    found: dict[str, Any] = {
        key: located(table, key)
        for key in ("join", "training", "target")
        if (table := getattr(keys, key, None)) is not None
    }
    if benchmarks := getattr(keys, "benchmarks", None):
        found["benchmarks"] = [located(table, "benchmarks") for table in benchmarks]
    protect(found.values())
    return found

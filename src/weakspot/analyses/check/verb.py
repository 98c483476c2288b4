"""The `check` function."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from weakspot.analyses.check.claims import ChosenOn, ClaimsFile
from weakspot.analyses.check.independence import Dependence
from weakspot.analyses.check.reading import Claims, at_key, at_place, place_of, read_claims
from weakspot.analyses.check.sample import Sample
from weakspot.analyses.check.trial import Trial
from weakspot.analyses.check.verdicts import checked
from weakspot.analyses.compare.baseline import baseline_notes, metric_for, options_of, reserving
from weakspot.analyses.options import checked_alpha, whole_number
from weakspot.analyses.provenance import describe_run
from weakspot.results.check import CheckReport, Verdict
from weakspot.rules.learned import images_beside
from weakspot.tables.fingerprint import fingerprint, row_keys
from weakspot.tables.reader import Data
from weakspot.tables.roles import Column, Names, Roles
from weakspot.tables.table import Table

_OUTPUTS = ("prediction", "score", "model", "loss", "quality")
_DEFAULT_ALPHA = 0.05
_WORST_FIRST: tuple[Verdict, ...] = ("refuted", "not_established", "supported")


def check(
    data: Data,
    *,
    claims: Claims = None,
    label: Column = None,
    prediction: Column = None,
    score: Column = None,
    threshold: float | None = None,
    positive: object = None,
    model: object = None,
    loss: Column = None,
    quality: Column = None,
    cluster: Column = None,
    join: Data = None,
    id: str | None = None,
    features: Names = None,
    ignore: Names = None,
    text: Names = None,
    header: Names = None,
    types: Mapping[str, str] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    training: Data = None,
    alpha: float | None = None,
    seed: int = 0,
) -> CheckReport:
    """Judge claims about a model: each is supported, refuted or not established.

    With probability at least 1 - `alpha`, no false claim is supported. That assumes independent
    rows (or clusters) that the model was not trained on, and claims written without a look at them.

    Args:
        data: A path, or a pandas, Polars or Arrow table.
        claims: A TOML file or its text, a mapping of the same shape, or a list of claims.
        training: The table that the model was trained on, to look for overlap.
        alpha: The accepted chance that any false claim is supported (by default 0.05).
        seed: Chooses rows, where a condition is measured on some of them.

    The other arguments are those of `audit`. Each overrides the key of that name in `claims`.

    Raises:
        WeakspotError: The data, the claims or an option cannot be used.
    """
    given = Roles.among(locals())
    file, source = read_claims(claims)
    roles = _merged(given, file)
    alpha = checked_alpha((file.alpha or _DEFAULT_ALPHA) if alpha is None else alpha)
    training = file.training if training is None else training
    others = [name for one in file.claim for name in (one.baseline, one.rivals, one.second_label)]
    seed = whole_number(seed, "seed", 0)
    sample = Sample.load(data, reserving(roles, others), file.claim[0].metric, seed)
    with at_place(source), at_key("training"):
        dependence = Dependence(sample, None if training is None else sample.other_table(training))

    results, notes = [], [*sample.dataset.table.notes]
    for number, claim in enumerate(file.claim, 1):
        trial = Trial(claim, sample, dependence, alpha / len(file.claim))
        with at_place(place_of(number, claim.name, source)), images_beside(data):
            results.append(checked(trial))
        notes += _notes(trial)
    if file.chosen_on is not None and _are_the_rows(file.chosen_on, sample.dataset.table):
        notes.append(
            "Warning: these are the rows that chose the claims. Subgroups picked for looking bad "
            "here look worse than they are, so the verdicts carry no promise. Check fresh rows."
        )
    recorded = {**options_of(sample.roles), "claims": _named(claims), "training": training}
    return CheckReport(
        verdict=min((one.verdict for one in results), key=_WORST_FIRST.index),
        claims=tuple(results),
        alpha=alpha,
        notes=tuple(dict.fromkeys(notes)),
        run=describe_run(
            sample.dataset.table, sample.keys, recorded | {"alpha": alpha, "seed": seed}
        ),
    )


def _merged(given: Roles, file: ClaimsFile) -> Roles:
    """An output named in the call takes the place of whichever kind the file names."""
    stated: dict[str, Any] = {one.name: getattr(file, one.name, None) for one in fields(Roles)}
    if any(getattr(given, role) is not None for role in _OUTPUTS):
        stated |= dict.fromkeys(_OUTPUTS)
        if given.score is None and given.model is None:
            stated["threshold"] = None
    return Roles(**stated | {k: v for k, v in vars(given).items() if v is not None})


def _notes(trial: Trial) -> Iterator[str]:
    yield from trial.measurer.notes
    if trial.claim.baseline is not None:
        theirs = trial.sample.of_baseline(trial.claim.baseline_column, trial.claim.metric)
        own = theirs.measurer(metric_for(trial.sample.dataset, trial.measurer.name)).notes
        yield from baseline_notes(own, trial.measurer.notes)


def _named(claims: Claims) -> object:
    return "(text)" if isinstance(claims, str) and "\n" in claims else claims


def _are_the_rows(chosen_on: ChosenOn, table: Table) -> bool:
    if not set(chosen_on.columns) <= set(table.frame.columns):
        return False
    return fingerprint(row_keys(table, chosen_on.columns)) == chosen_on.fingerprint

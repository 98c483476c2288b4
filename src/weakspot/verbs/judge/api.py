"""The `judge` function."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.io.fingerprint import row_keys
from weakspot.io.table import kind_of
from weakspot.options.declaration import takes
from weakspot.options.roles import Roles
from weakspot.options.values import names
from weakspot.outcomes.clusters import cluster_codes
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.grouping import Members, partition
from weakspot.outcomes.loading import load_source
from weakspot.outcomes.log_roles import with_log_roles
from weakspot.progress import stage
from weakspot.records.base import Measure
from weakspot.report.run_record import describe_run
from weakspot.verbs.judge import errors, labelled_sample, pairs, view
from weakspot.verbs.judge.agreement import agreement_of, by_class
from weakspot.verbs.judge.correction import Correction
from weakspot.verbs.judge.group_scores import Group, group_scores, judge_only
from weakspot.verbs.judge.means import Rows, margin_of
from weakspot.verbs.judge.options import JudgeOptions
from weakspot.verbs.judge.ratings import Ratings, read_ratings
from weakspot.verbs.judge.result import JudgeResult
from weakspot.wording import counted, listed

_FEW_LABELS = 30
_MOST_GROUPS = 200


class JudgeReport(JudgeResult):
    """The result of `judge`. Print it to read the report, or read its fields."""

    _document = view.document


@takes(JudgeOptions)
def judge(options: JudgeOptions) -> JudgeReport:
    """Correct an automatic judge's score, using human labels for a random sample of the rows.

    An automatic judge, such as a language model that grades answers, is often biased. This
    estimates the true score, which is the score that people would give if they labelled every row.
    With the default `alpha`, its interval contains the true score about 95% of the time, however
    biased the judge is. This assumes that the rows, or their clusters, are independent, that the
    labelled rows were chosen at random, and that the judge was not tuned on those labels.

    Example:
        >>> import numpy as np, weakspot
        >>> rng = np.random.default_rng(0)
        >>> is_right = rng.random(5000) < 0.6
        >>> lenient = is_right | (rng.random(5000) < 0.3)
        >>> labels = np.where(rng.random(5000) < 0.06, is_right, np.nan)
        >>> report = weakspot.judge({"llm": lenient, "people": labels}, judge="llm", human="people")
        >>> report.estimate.low < 0.6 < report.estimate.high < report.judge_only.value
        True
    """
    dataset, level = _load(options), options.alpha / 2
    table, notes = dataset.table, list(dataset.table.notes)
    pair = pairs.PairColumns.of(table, options.pair, options.pair_models)
    ratings = _ratings(dataset, pair, options, notes)
    scores, rows = ratings.scores, _rows(dataset, ratings, options, notes)
    is_labelled = ~np.isnan(scores.human)
    groups = _groups(dataset, rows, options)
    shares = labelled_sample.labelled_shares(groups, is_labelled, notes)
    labelled = labelled_sample.with_shares(rows.where(is_labelled), shares)
    compared = _compared(ratings, rows, labelled, options, notes)

    features = _features(dataset, ratings, notes)
    with stage("Checking the sample of labels"):
        assert dataset.prediction is not None
        traits = [dataset.prediction, *(table.frame[name] for name in (*features, *dataset.texts))]
        doubts = labelled_sample.sampling_doubts(traits, rows, is_labelled, shares, options.seed)
    found = errors.find_errors(dataset, features, ratings, compared, options)

    if (own_score := judge_only(ratings.own, scores, rows, level)) is None:
        raise DataError(
            "None of the judge's verdicts matches a human label. Spell the verdicts the same way "
            "in both columns."
        )
    fit = Correction(scores, rows, labelled)
    estimate, human_only = fit.estimate(level), fit.human_only.estimate(level)
    margin = options.margin or _round_margin(fit, margin_of(estimate), level)
    agreement = agreement_of(ratings, compared, level)
    by = [Group(one, scores, ratings.own) for one in groups]
    # Among the rows with one verdict, the judge can only err one way.
    has_bias = ratings.is_same_scale and dataset.prediction.name not in names(options.by, "by")
    models = list(_models(dataset, ratings, pair))
    preferences = ratings.sides and pairs.preferences(
        ratings.sides, table, pair.responses, labelled, options.alpha
    )
    keys, by_columns = row_keys(table), names(options.by, "by")
    judged = np.nan_to_num(scores.judge, nan=float(np.nanmean(scores.judge)))
    dependent = Dependence.of(dataset, [judged], keys).apart_from(by_columns).warnings
    dependent = dependent or list(found.dependence)
    notes = [*doubts, *dependent, *notes, *labelled_sample.order_notes(is_labelled), *found.notes]
    is_clustered = len(np.unique(rows.units)) < len(rows)
    recorded = options.recorded | {"cluster": dataset.roles.cluster}
    return JudgeReport(
        n=len(rows),
        n_labelled=len(labelled),
        score=ratings.subject,
        estimate=estimate,
        human_only=human_only,
        judge_only=own_score,
        bias=fit.bias(level) if ratings.is_same_scale else None,
        agreement=agreement.plain,
        agreement_is_correlation=ratings.human is None,
        kappa=agreement.kappa,
        chance_agreement=agreement.by_chance,
        has_grades=ratings.grades is not None,
        classes=tuple(by_class(ratings, rows, labelled, compared, level)),
        groups=group_scores(by, rows, labelled, has_bias, options.alpha),
        models=group_scores(models, rows, labelled, True, options.alpha),
        preferences=preferences or (),
        findings=found.findings,
        error_is_rate=errors.is_rate(ratings),
        searched=found.searched,
        margin=margin,
        labels_needed=fit.labels_for(margin, level),
        labels_needed_without_judge=fit.labels_alone_for(margin, level),
        looks_random=not doubts,
        measure=Measure(is_rate=scores.kind == "verdicts", higher_is_better=True),
        alpha=options.alpha,
        guarantee="none" if dependent else "clustered" if is_clustered else "approximate",
        notes=tuple(dict.fromkeys(notes)),
        run=describe_run(table, keys, recorded),
    )


def _load(options: JudgeOptions) -> Dataset:
    if options.judge is None or options.human is None:
        raise OptionError(
            "Name the judge's column with the judge option, and the column of human labels with "
            "the human option. Both are required."
        )
    if isinstance(options.judge, str) and isinstance(options.human, str):
        if options.judge == options.human:
            raise OptionError(
                f"The judge and human options both name {options.judge!r}. Name two columns: one "
                "with the judge's verdicts, and one with the human labels."
            )
    roles = replace(Roles.of(options), label=options.human, prediction=options.judge)
    roles = replace(roles, threshold=None, positive=None, unanswered="skip")
    data, roles = with_log_roles(options.data, roles, None, False, names(options.by, "by"))
    try:
        with load_source(data, roles, None, "memory", {}, recognise_roles=False) as source:
            return source.dataset
    except DataError as error:
        message = str(error).replace("label option", "human option")
        message = message.replace("prediction option", "judge option")
        raise DataError(message) from error


def _ratings(
    dataset: Dataset, pair: pairs.PairColumns, options: JudgeOptions, notes: list[str]
) -> Ratings:
    assert dataset.label is not None
    assert dataset.prediction is not None
    is_pair = bool(pair.responses or pair.models)
    ratings = read_ratings(dataset.label, dataset.prediction, options, is_pair, notes)
    if ratings.sides is None and (options.pair or options.pair_models):
        raise OptionError(
            f"It is not clear which verdict in {dataset.label.name!r} picks which response. In the "
            "pair_verdicts option, list the verdict for the first response, the verdict for the "
            "second, and the verdict for a tie."
        )
    if ratings.sides is not None:
        taken = [
            f"{listed(columns)} for the {option} option"
            for option, columns in (("pair", pair.responses), ("pair_models", pair.models))
            if columns and not getattr(options, option)
        ]
        notes += [f"Used {', and '.join(taken)}, because of their names."] * bool(taken)
        notes.append("In a win rate, a tie counts as half a win.")
    return ratings


def _rows(dataset: Dataset, ratings: Ratings, options: JudgeOptions, notes: list[str]) -> Rows:
    at = np.arange(dataset.table.frame.height)
    units = at if dataset.cluster is None else cluster_codes(dataset.cluster, notes).astype(np.intp)
    weights = np.ones(len(at)) if dataset.weight is None else dataset.weight.to_numpy()
    rows = Rows(at, units, weights).where(weights > 0)
    if options.unanswered == "skip" and len(silent := rows.where(~ratings.is_answered)):
        notes.append(f"Left out {counted(len(silent), 'row')} for which the judge gave no verdict.")
        return rows.where(ratings.is_answered)
    return rows


def _compared(
    ratings: Ratings, rows: Rows, labelled: Rows, options: JudgeOptions, notes: list[str]
) -> Rows:
    """The labelled rows in which the judge can agree or err."""
    answered = labelled.where(ratings.is_answered)
    if len(answered) < 2:
        raise DataError(
            f"The judge cannot be compared with people, because the table has "
            f"{counted(len(answered), 'row')} with both a verdict and a human label. Have people "
            "label a random sample of the rows that the judge rated."
        )
    if (count := len(np.unique(labelled.units))) < _FEW_LABELS:
        unit = "row" if count == len(labelled) else "cluster"
        notes.append(
            f"Warning: people labelled only {counted(count, unit)}, so the intervals are wide and "
            f"less reliable. Label at least 50 {unit}s."
        )
    if options.unanswered == "wrong" and ratings.judge is not None:
        return labelled
    if silent := len(rows.where(~ratings.is_answered)):
        remedy = " To count them as disagreements, set the unanswered option to wrong."
        notes.append(
            f"Warning: the judge gave no verdict for {counted(silent, 'row')}. Such rows count "
            "towards the true score, but not towards the judge's own score or its agreement with "
            f"people.{remedy * bool(ratings.names)}"
        )
    return answered


def _groups(dataset: Dataset, rows: Rows, options: JudgeOptions) -> list[Members]:
    by = names(options.by, "by")
    for name in by:
        if kind_of(dtype := dataset.table.column(name, "by").dtype) == "other":
            raise DataError(
                f"The by option names {name!r}, which holds values of type {dtype}. Name a column "
                "of categories, such as the model's name."
            )
    return list(partition(dataset.table, by, rows.at, _MOST_GROUPS)) if by else []


def _models(dataset: Dataset, ratings: Ratings, pair: pairs.PairColumns) -> Iterator[Group]:
    if ratings.sides and pair.models:
        for name, scores, rows in pairs.by_model(ratings.sides, dataset.table, pair.models):
            yield Group(
                Members({"model": name}, name, rows), scores, scores.judge, is_zero_sum=True
            )


def _features(dataset: Dataset, ratings: Ratings, notes: list[str]) -> list[str]:
    """Without the columns that came with the labels, or that hold other raters' verdicts."""
    if dataset.features_were_named:
        return list(dataset.features)
    is_labelled = ~np.isnan(ratings.scores.human)

    def describes_the_row(column: pl.Series) -> bool:
        is_about_labels = labelled_sample.is_about_the_labels(column, is_labelled)
        return not is_about_labels and not errors.holds_verdicts(column, ratings)

    kept = [name for name in dataset.features if describes_the_row(dataset.table.frame[name])]
    if others := [name for name in dataset.features if name not in kept]:
        notes.append(
            f"Did not search {listed(others)} for the judge's errors, because such columns "
            "describe the labelling or hold other verdicts. To search one, name it in the features "
            "option."
        )
    return kept


def _round_margin(fit: Correction, present: float, level: float) -> float:
    """A round one near half of the present margin, or else the least that labels can reach."""
    unit = 10.0 ** math.floor(math.log10(present or 1.0) - 1)
    steps = [round(step * unit, 15) for step in (1, 2, 3, 4, 5, 10, 15, 20, 25, 30, 40, 50, 75)]
    half = max(step for step in steps if step <= 0.6 * present or step == steps[0])
    reachable = (one for one in steps if half <= one < present and fit.labels_for(one, level))
    return next(reachable, half)

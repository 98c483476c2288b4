"""The `shortcuts` function."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Mask, Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.export import TABLE_ENDINGS, UserRows
from weakspot.io.fingerprint import row_keys
from weakspot.io.row_order import content_order
from weakspot.io.table import Levels, is_text
from weakspot.io.writing import check_destination, save_with_result
from weakspot.options.declaration import takes
from weakspot.options.roles import Roles
from weakspot.options.values import MetricChoice, names
from weakspot.outcomes.classes import match_classes
from weakspot.outcomes.clusters import cluster_codes
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.evaluation import MetricEvaluator, evaluator_for
from weakspot.outcomes.intervals import mean_of
from weakspot.outcomes.loading import load_in_memory
from weakspot.outcomes.metric_estimates import SMALLEST_P
from weakspot.outcomes.outcomes import has_fractions
from weakspot.progress import stage
from weakspot.report.output_warnings import warnings_on
from weakspot.report.run_record import describe_run
from weakspot.stats.two_samples import holm
from weakspot.verbs.shortcuts import view
from weakspot.verbs.shortcuts.baselines import Codes, beats_every_class_p, giveaways, guesses
from weakspot.verbs.shortcuts.choices import Choices
from weakspot.verbs.shortcuts.features import as_text
from weakspot.verbs.shortcuts.options import ShortcutsOptions
from weakspot.verbs.shortcuts.partial_inputs import views
from weakspot.verbs.shortcuts.result import Baseline, ModelScores, PartScore, ShortcutsResult
from weakspot.wording import counted, listed

_MOST_CLASSES = 200
_LEAST_UNITS = 10
_UNITS_FOR_FIVE_FOLDS = 2000


class ShortcutsReport(ShortcutsResult):
    """The result of `shortcuts`. Print it to read the report, or use its fields."""

    _document = view.document


@takes(ShortcutsOptions)
def shortcuts(options: ShortcutsOptions) -> ShortcutsReport:
    """Test whether a benchmark's labels can be predicted from only part of each row.

    Simple models, called baselines, are trained on one input alone, on the answer options without
    the question, on text length, on word overlap and on metadata. One that beats always giving the
    most common label is a shortcut: a way to score without doing the task. If there is none, the
    chance of reporting one is at most `alpha`, provided that the rows or clusters are independent.

    For multiple choice, the label is the position, the letter or the text of the right option. If
    you also give your model's predictions, it is scored separately on the rows that the shortcut
    gets right and wrong.

    Example:
        >>> import polars as pl
        >>> import weakspot
        >>> pairs = pl.DataFrame(
        ...     {
        ...         "question": ["Is it open?"] * 60 + ["Is it free?"] * 60,
        ...         "reply": ["It is not", "It sure is"] * 60,
        ...         "label": ["wrong", "right"] * 60,
        ...         "pair": range(120),
        ...     }
        ... )
        >>> report = weakspot.shortcuts(
        ...     pairs, label="label", inputs=["question", "reply"], cluster="pair"
        ... )
        >>> report.shortcut
        'reply alone'
    """
    from threadpoolctl import threadpool_limits

    roles, data, save_hard_rows = Roles.of(options), options.data, options.save_hard_rows
    alpha, seed = options.alpha, options.seed
    if save_hard_rows is not None:
        check_destination(save_hard_rows, TABLE_ENDINGS, [data, options.join])
    dataset = load_in_memory(data, roles)
    roles, table, notes = dataset.roles, dataset.table, [*dataset.table.notes]
    notes += dataset.recognised.notes
    evaluator = _evaluator(dataset, options.metric, seed)
    offered = [table.column(name, "options").name for name in names(options.options, "options")]
    fields = _fields(dataset, names(options.inputs, "inputs"), offered, notes)
    keys = row_keys(table)
    rows, truth, classes, choices = _labelled(dataset, keys, offered, seed, notes)
    frame = table.frame[rows]
    units = _units(dataset, rows, [frame[name] for name in (*fields, *offered)], notes)
    folds = _folds(units)
    held = folds == 0

    seen = list(
        views(
            frame,
            inputs=fields,
            options=offered,
            choices=choices,
            metadata=[name for name in dataset.features if name not in (*fields, *offered)],
            texts=dataset.texts,
            notes=notes,
        )
    )
    solved = []
    with stage("Training baselines", len(seen)) as progress, threadpool_limits(1):
        for partial_input in seen:
            solved.append(guesses(partial_input, truth, folds) == truth)
            progress.advance()
    adjusted = holm([beats_every_class_p(one[held], truth[held], units[held]) for one in solved])
    baselines = [
        Baseline(
            name=partial_input.name,
            sees=partial_input.sees,
            inputs=partial_input.inputs,
            accuracy=mean_of(correct, units, alpha / 2),
            held_out_accuracy=float(correct[held].mean()),
            p_adjusted=max(float(p), SMALLEST_P),
            leaks=bool(p <= alpha),
            giveaways=giveaways(partial_input, truth, classes) if p <= alpha else (),
        )
        for partial_input, correct, p in zip(seen, solved, adjusted, strict=True)
    ]

    leaking = [at for at, one in enumerate(baselines) if one.leaks]
    best = max(leaking, key=lambda at: baselines[at].accuracy.value, default=None)
    is_easy = np.zeros(len(rows), np.bool_) if best is None else solved[best]
    if save_hard_rows is not None:
        hard = np.sort(rows[~is_easy])
        save_with_result(
            save_hard_rows, lambda: UserRows.of(data, roles, table).saved(save_hard_rows, rows=hard)
        )
    if evaluator:
        notes += [*warnings_on(evaluator), *evaluator.notes]
    recorded = options.recorded | roles.recorded | {"inputs": fields, "options": offered}
    counts = np.bincount(truth)
    return ShortcutsReport(
        n=len(rows),
        alpha=alpha,
        folds=int(folds.max()) + 1,
        held_out=int(held.sum()),
        largest_class=classes[int(counts.argmax())],
        largest_share=float(counts.max() / len(rows)),
        baselines=tuple(baselines),
        shortcut=None if best is None else baselines[best].name,
        n_hard=int((~is_easy).sum()),
        model=_model_scores(evaluator, rows, is_easy, alpha / 2) if evaluator else None,
        notes=tuple(dict.fromkeys(notes)),
        run=describe_run(table, keys, recorded | {"metric": evaluator and evaluator.name}),
    )


def _evaluator(dataset: Dataset, metric: MetricChoice, seed: int) -> MetricEvaluator | None:
    has_numbers = dataset.loss is not None or dataset.quality is not None
    if not has_numbers and dataset.prediction is None and not dataset.scores and metric is None:
        return None
    return evaluator_for(dataset, metric or (None if has_numbers else "accuracy"), seed=seed)


def _fields(
    dataset: Dataset, named: Sequence[str], offered: Sequence[str], notes: list[str]
) -> list[str]:
    table = dataset.table
    fields = [table.column(name, "inputs").name for name in named if name not in offered]
    if not named:
        found = [name for name in dataset.features if is_text(table.frame[name])]
        fields = [name for name in (*dataset.texts, *found) if name not in offered]
        notes += [
            f"Treated {listed(fields)} as the inputs. Set the inputs option to change that."
        ] * bool(fields)
    if not fields and not offered:
        raise OptionError(
            "No column of free text was found. Name the columns that the model is given with the "
            "inputs option. For multiple choice, name the columns of possible answers with "
            f"--options (options in Python). The columns are {listed(table.frame.columns, 30)}."
        )
    if dataset.label is not None and dataset.label.name in {*fields} & dataset.role_columns:
        raise OptionError(
            f"{dataset.label.name!r} is the label, so it cannot also be an input. Leave it out of "
            "the inputs option."
        )
    if len(fields) == 1 and not offered:
        notes.append(
            f"Warning: {fields[0]!r} is the only input. If that is everything a model is given, "
            "then the baseline that reads it is doing the real task, and is not a shortcut. Only "
            "the other baselines can show one."
        )
    return fields


def _labelled(
    dataset: Dataset, keys: NDArray[np.uint64], offered: Sequence[str], seed: int, notes: list[str]
) -> tuple[Positions, Codes, Sequence[str], Choices | None]:
    """The rows with a label in a random order, their classes, the classes' names, the options."""
    label, frame = dataset.label, dataset.table.frame
    if label is None:
        raise OptionError(
            "No column of labels was found. Name it with the label option. The columns are "
            f"{listed(frame.columns, 30)}."
        )
    if label.dtype.is_nested() or (
        not offered and (has_fractions(label) or label.n_unique() > _MOST_CLASSES)
    ):
        raise DataError(
            f"The label column {label.name!r} does not hold classes, or has more than "
            f"{_MOST_CLASSES} of them. If it holds numbers, group them into ranges first. For "
            "multiple choice, name the columns of possible answers with --options (options in "
            "Python)."
        )
    lists = [column for column in frame if column.dtype.is_nested()]
    rows = content_order(keys, [label, dataset.cluster, *lists], seed)
    rows = rows[(as_text(label).str.strip_chars() != "").to_numpy()[rows]]
    if len(rows) < len(label):
        notes.append(f"Left out {counted(len(label) - len(rows), 'row')} with no label.")
    if label[rows].n_unique() < 2:
        raise DataError(
            f"The label column {label.name!r} has fewer than two classes, so there is nothing to "
            "predict. Name another column with the label option."
        )
    if offered:
        choices = Choices.of([frame[name][rows] for name in offered])
        positions = [f"option {at + 1}" for at in range(len(choices.texts[0]))]
        return rows, choices.positions(label[rows], notes), positions, choices
    classes = match_classes(label, None, notes)
    # Classes are numbered as they turn up, so that their spelling cannot break a tie.
    codes = classes.codes(label)[rows]
    return rows, _as_met(codes), [classes.names[at] for at in dict.fromkeys(codes.tolist())], None


def _units(
    dataset: Dataset, rows: Positions, cases: Sequence[pl.Series], notes: list[str]
) -> Codes:
    """A number for each independent unit, in a random order."""
    if dataset.cluster is not None:
        codes = cluster_codes(dataset.cluster[rows], notes)
        # Large clusters turn up sooner than small ones, which dealing them out in turn evens out.
        return _as_met(codes)
    prose = [column for column in cases if is_text(column)]
    if not prose:
        return np.arange(len(rows), dtype=np.int32)
    whole = pl.select(pl.concat_str([as_text(column) for column in cases], separator="\n"))
    units = _as_met(Levels.of(whole.to_series()).index.astype(np.int32))
    if copies := len(rows) - int(units.max()) - 1:
        notes.append(
            f"Found {counted(copies, 'repeated row')}. Copies were kept together, so no baseline "
            "was tested on a row that it was trained on."
        )
    for column in prose:
        if column.n_unique() < 0.7 * (units.max() + 1):
            notes.append(
                f"Warning: many values of {column.name!r} repeat, so the rows may not be "
                "independent, and a baseline could score just by remembering them. Name that "
                "column with the cluster option to keep such rows together."
            )
    return units


def _as_met(codes: Codes) -> Codes:
    _, first, index = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first)).astype(np.int32)[index]


def _folds(units: Codes) -> Positions:
    """A small benchmark gets fewer folds, so that the one which is tested holds more of it."""
    count = int(units.max()) + 1
    if count < _LEAST_UNITS:
        raise DataError(
            f"There are only {count} independent rows or clusters, and training and testing a "
            f"baseline needs at least {_LEAST_UNITS}. Pass more rows, or a cluster column with "
            "smaller clusters."
        )
    return units.astype(np.intp) % (5 if count >= _UNITS_FOR_FIVE_FOLDS else 3)


def _model_scores(
    evaluator: MetricEvaluator, rows: Positions, is_easy: Mask, level: float
) -> ModelScores:
    def part(positions: Positions) -> PartScore:
        found = evaluator.on(positions)
        return PartScore(n=found.n, inside=found.estimate(level), reason=found.reason)

    return ModelScores(
        metric=evaluator.name,
        measure=evaluator.measure,
        overall=part(rows),
        easy=part(rows[is_easy]),
        hard=part(rows[~is_easy]),
    )

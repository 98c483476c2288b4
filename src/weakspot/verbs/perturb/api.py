"""The `perturb` function."""

from dataclasses import replace

import numpy as np
import polars as pl

from weakspot.arrays import Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.export import TABLE_ENDINGS, UserRows
from weakspot.io.fingerprint import row_keys
from weakspot.io.row_order import content_order
from weakspot.io.table import is_text, kind_of
from weakspot.io.temporary import temporary_folder
from weakspot.io.writing import check_destination, save_with_result
from weakspot.models.images import images_beside, readable_files
from weakspot.models.text_pipelines import reads_texts
from weakspot.models.user_model import load_model
from weakspot.options.declaration import takes
from weakspot.options.roles import Roles
from weakspot.options.values import names
from weakspot.outcomes.clusters import cluster_codes
from weakspot.outcomes.dataset import Dataset, load_dataset
from weakspot.outcomes.predictions import model_inputs
from weakspot.progress import stage
from weakspot.report.run_record import describe_run
from weakspot.verbs.perturb import view
from weakspot.verbs.perturb.columns import is_measurement
from weakspot.verbs.perturb.experiment import Experiment, try_change
from weakspot.verbs.perturb.images import AlteredImages
from weakspot.verbs.perturb.options import PerturbOptions
from weakspot.verbs.perturb.outputs import FlipCriterion
from weakspot.verbs.perturb.plan import AlterableInputs, Change, plan, protected_by_name
from weakspot.verbs.perturb.result import PerturbResult
from weakspot.verbs.perturb.smallest_change import smallest_changes
from weakspot.verbs.perturb.tested_model import TestedModel
from weakspot.wording import counted, listed, name_words

_ROWS_ASKED_TWICE = 100


class PerturbReport(PerturbResult):
    """The result of `perturb`. Print it to read the report, or use its fields."""

    _document = view.document


@takes(PerturbOptions)
def perturb(options: PerturbOptions) -> PerturbReport:
    """Test whether small changes to the input, which should not matter, change a model's answers.

    The model is run on your rows, and then on altered copies of them: with typos, noise, an empty
    cell, a swapped protected value and so on. Each kind of change is a perturbation. The result
    says how many rows each one flips (gives a different answer), how far the scores move, and in
    which subgroups. Labels are optional. With them, it also says how much worse the metric gets.

    Example:
        >>> import polars as pl
        >>> import weakspot
        >>> reviews = pl.DataFrame({"text": ["good value", "poor value"] * 10})
        >>> def model(table):
        ...     return table["text"].str.contains("good")
        >>> report = weakspot.perturb(reviews, model=model, text="text", perturbations="case")
        >>> [(one.name, one.flips, one.n) for one in report.perturbations]
        [('case', 10, 20)]
    """
    roles, data, image, alpha = Roles.of(options), options.data, options.image, options.alpha
    save_rows, search = (
        options.save_rows,
        {n: getattr(options, n) for n in ("depth", "top", "min_size")},
    )
    if options.model is None:
        raise OptionError(
            "No model was given. The perturb command has to run the model on the altered rows, so "
            "saved predictions are not enough. Set the model option."
        )
    if save_rows is not None:
        check_destination(save_rows, TABLE_ENDINGS, [data, options.join])

    with stage("Reading the data"):
        dataset = load_dataset(data, roles)
        table, notes = dataset.table, [*dataset.table.notes, *dataset.recognised.notes]
        model = load_model(options.model)
        dataset = _with_texts(dataset, model, image, notes)
        if options.metric is not None and dataset.label is None:
            raise OptionError(
                "The metric option needs the true labels. Name their column with the label option."
            )
        keys = row_keys(table)
        lists = [column for column in table.frame if column.dtype.is_nested()]
        rows = content_order(keys, [dataset.label, dataset.cluster, *lists], options.seed)[
            : options.sample
        ]
        if len(rows) < len(keys):
            notes.append(
                f"Used a random sample of {len(rows):,} of the {counted(len(keys), 'row')}."
            )
        tested = TestedModel.of(model, dataset, data, rows)
        if image is not None:
            tested, rows = _with_images(tested, rows, table.column(image, "image"), data, notes)

    with temporary_folder() as folder:
        alterable = _alterable_inputs(dataset, tested, options, folder, notes)
        changes = plan(alterable, options.perturbations, options.never_lowers, options.never_raises)
        if options.protected is None:
            notes += _recognised(alterable, changes)
        if not changes and not options.budget:
            raise OptionError(
                "No column was found that can be altered. Name columns with the text, image or "
                "features option, or give your own function in the perturbations option."
            )
        with stage("Running the model"):
            experiment, rows = _experiment(tested, rows, dataset, options, notes)
        evaluator = None
        if dataset.label is not None:
            evaluator = experiment.evaluator(rows[:0], experiment.baseline.at(rows[:0]))
            notes += evaluator.notes
            experiment = replace(experiment, metric=options.metric or evaluator.name)
        results, columns = [], []
        for change in changes:
            with stage(f"Trying {change.name}"):
                result, by_row = try_change(
                    experiment, change, search | {"alpha": alpha / len(changes)}
                )
            alterable.altered_images.clear()
            results.append(result)
            columns += by_row
        smallest = None
        if options.budget:
            smallest, found = smallest_changes(experiment, alterable, options.budget)
            columns += found
    if save_rows is not None:
        order = np.argsort(rows)
        added = [column.gather(order) for column in columns]
        save_with_result(
            save_rows, lambda: UserRows.of(data, roles, table).saved(save_rows, added, rows[order])
        )
    return PerturbReport(
        n=len(rows),
        alpha=alpha,
        flip=experiment.criterion.flip,
        metric=evaluator.name if evaluator else None,
        measure=evaluator.measure if evaluator else None,
        overall=evaluator.on().estimate(alpha / 2) if evaluator else None,
        perturbations=tuple(results),
        smallest=smallest,
        tolerance=experiment.criterion.tolerance,
        notes=tuple(dict.fromkeys(notes)),
        run=describe_run(table, keys, options.recorded),
    )


def _with_texts(dataset: Dataset, model: object, image: str | None, notes: list[str]) -> Dataset:
    frame = dataset.table.frame
    for name in dataset.texts:
        if frame[name].dtype != pl.String:
            raise DataError(
                f"The text option names {name!r}, but that column does not contain text. Name "
                "another column."
            )
    if dataset.roles.text is not None or image is not None:
        return dataset
    inputs = model_inputs(model, dataset)
    found = tuple(name for name in dataset.features if name in inputs)
    if not reads_texts(model):
        found = tuple(n for n in found if frame[n].dtype == pl.String and is_text(frame[n]))
    if found:
        notes.append(f"Treated {listed(found)} as free text. Set the text option to change that.")
    features = tuple(name for name in dataset.features if name not in found)
    return replace(dataset, texts=found, features=features)


def _with_images(
    tested: TestedModel, rows: Positions, column: pl.Series, data: object, notes: list[str]
) -> tuple[TestedModel, Positions]:
    with images_beside(data):
        paths = readable_files(column[rows].cast(pl.String))
    readable = np.flatnonzero(paths.is_not_null().to_numpy())
    if len(readable) < len(rows):
        failed = listed(column[rows].filter(paths.is_null()).head(3).to_list())
        if not len(readable):
            raise DataError(
                f"None of the images in {column.name!r} can be read, such as {failed}. Check the "
                "paths, which are relative to the table's folder or the working folder."
            )
        left_out = counted(len(rows) - len(readable), "row")
        notes.append(f"Left out {left_out} whose image cannot be read, such as {failed}.")
    return tested.only(readable, {column.name: paths[readable]}), rows[readable]


def _alterable_inputs(
    dataset: Dataset, tested: TestedModel, options: PerturbOptions, folder: str, notes: list[str]
) -> AlterableInputs:
    frame, image, protected = dataset.table.frame, options.image, options.protected
    features = [
        name
        for name in dataset.features
        if name in tested.inputs and name != image and kind_of(frame[name].dtype) != "other"
        if frame[name].count() and name_words(name)[-1:] != ["id"]
    ]
    swapped = list(
        protected_by_name(features) if protected is None else names(protected, "protected")
    )
    # That a column looks like text does not show that the model ignores the others.
    has_named_text = dataset.roles.text is not None and bool(dataset.texts)
    is_table = dataset.features_were_named or not (has_named_text or image)
    alterable = AlterableInputs(
        table=dataset.table,
        texts=dataset.texts,
        image=image,
        features=features if is_table else [],
        protected=swapped,
        noise=options.noise,
        altered_images=AlteredImages(folder),
    )
    if options.perturbations is None:
        others = [name for name in features if name not in swapped]
        notes += _untested(alterable, others, hasattr(tested.model, "feature_names_in_"))
    return alterable


def _recognised(alterable: AlterableInputs, changes: list[Change]) -> list[str]:
    swaps = {one.swaps for one in changes}
    swapped = [name for name in alterable.protected if name in swaps]
    return (
        [
            f"Treated {listed(swapped)} as protected because of the name, and swapped the values. "
            "Set the protected option to change that."
        ]
        if swapped
        else []
    )


def _untested(alterable: AlterableInputs, columns: list[str], are_used: bool) -> list[str]:
    """What the default perturbations leave out. `are_used` if the model is known to read them."""
    frame = alterable.table.frame
    if columns and not alterable.features:
        matters = are_used or any(is_measurement(frame[name]) for name in columns)
        return [
            f"{'Warning: noise' if matters else 'Noise'} and missing values were not tried on "
            f"{listed(columns)}, because you named a text or an image. To test other columns "
            "that the model uses, name them with the features option."
        ]
    numbers = [name for name in columns if frame[name].dtype.is_numeric()]
    if codes := [n for n in numbers if n not in alterable.measurements and frame[n].n_unique() > 2]:
        return [
            f"Added no noise to {listed(codes)}, because whole numbers with few distinct values "
            f'are often codes. To add it, give "noise:{codes[0]}" in the perturbations option.'
        ]
    return []


def _experiment(
    tested: TestedModel,
    rows: Positions,
    dataset: Dataset,
    options: PerturbOptions,
    notes: list[str],
) -> tuple[Experiment, Positions]:
    output = tested.ask()
    criterion = FlipCriterion.of(
        output, dataset.label, dataset.roles, options.metric, options.tolerance
    )
    baseline = criterion.read(output)
    if not baseline.known.all():
        notes.append(
            f"Left out {counted(int((~baseline.known).sum()), 'row')} for which the model gave no "
            "output."
        )
        answered = np.flatnonzero(baseline.known)
        tested, rows, baseline = tested.only(answered), rows[answered], baseline.at(answered)
    if criterion.positive and (options.never_lowers or options.never_raises):
        notes.append(
            f"The expected directions apply to the score for {criterion.positive!r}. Set the "
            "positive option to choose another class."
        )
    if criterion.tolerance is None:
        notes.append(
            "The model returns only classes, so some rows may flip just because they are near its "
            "threshold. Have it return probabilities to see how far they really move."
        )
    twice = np.arange(min(len(rows), _ROWS_ASKED_TWICE))
    again = criterion.read(tested.only(twice).ask())
    moves = criterion.moves(baseline.at(twice), again, "same")
    differs = criterion.flipped(baseline.at(twice), again) | (moves is not None and moves.is_large)
    if unsteady := int(differs.sum()):
        notes.append(
            "Warning: the model is not consistent. Given the same input twice, with no change at "
            f"all, it answered differently on {unsteady} of {counted(len(twice), 'row')}. Every "
            "flip rate and move below includes that noise."
        )
    cluster = None if dataset.cluster is None else dataset.cluster[rows]
    label = None if dataset.label is None else dataset.label[rows]
    experiment = Experiment(
        tested=tested,
        dataset=replace(dataset, label=label, cluster=cluster),
        clusters=None if cluster is None else cluster_codes(cluster, notes),
        criterion=criterion,
        baseline=baseline,
        **{
            name: getattr(options, name)
            for name in ("image", "metric", "alpha", "examples", "seed")
        },
    )
    return experiment, rows

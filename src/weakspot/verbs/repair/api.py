"""The `repair` function."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from pydantic import PrivateAttr

from weakspot.arrays import Floats
from weakspot.io.fingerprint import row_keys
from weakspot.io.origin import Dialect
from weakspot.io.table import kind_of
from weakspot.models.images import images_beside
from weakspot.models.user_model import load_model
from weakspot.options.declaration import takes
from weakspot.options.roles import Roles
from weakspot.options.values import Column, Data, names
from weakspot.outcomes.dataset import taken
from weakspot.outcomes.loading import load_source
from weakspot.progress import stage
from weakspot.report.protected import MAY_BE_UNLAWFUL, is_protected
from weakspot.report.run_record import describe_run
from weakspot.search.media import Media
from weakspot.verbs.repair import view
from weakspot.verbs.repair.applying import one_output, outputs_in, patched, roles_for, table_for
from weakspot.verbs.repair.choice import Choice, choose
from weakspot.verbs.repair.options import RepairOptions
from weakspot.verbs.repair.patch import masks_of
from weakspot.verbs.repair.proof import fold_count, proof_of
from weakspot.verbs.repair.ranges import ranges_of, time_warnings, warn_of_ranges
from weakspot.verbs.repair.result import RepairResult
from weakspot.verbs.repair.rows import ScoredRows
from weakspot.verbs.repair.sql import patch_sql
from weakspot.wording import UNDERCONFIDENT, WARNING, listed


@dataclass
class _CalledModel:
    """It is never saved, so it has no bearing on whether two results are equal."""

    model: Any = field(default=None, compare=False)


class RepairReport(RepairResult):
    """What `repair` returns: the patch, how much it helps, and the ways to apply it."""

    _document = view.document
    _called: _CalledModel = PrivateAttr(default_factory=_CalledModel)

    def apply(self, data: Data, *, score: Column = None, prediction: Column = None) -> Floats:
        """Return the corrected output for each row. The rows need no labels.

        The model's output is read from the columns that `repair` read it from. To use others, name
        them in `score` or `prediction`, or pass an array there. If the output has one column for
        each class, so does the result. A missing output gives NaN. A Python warning is issued if 5%
        or more of the rows are outside the range of values that the patch was built on.

        >>> import numpy as np, weakspot
        >>> sold = np.random.default_rng(0).normal(120, 5, 200)
        >>> table = {"sold": sold, "forecast": np.linspace(99, 101, 200)}
        >>> result = weakspot.repair(table, label="sold", prediction="forecast")
        >>> result.apply({"forecast": [100.0, None]}).round()
        array([120.,  nan])
        """
        given = one_output(self, score, prediction)
        with images_beside(data):
            if given is None and self._called.model is not None:
                outputs: Floats = self.wrap(self._called.model).patched_outputs(data)
                return outputs
            table = table_for(self, data, roles := roles_for(self, given))
            warn_of_ranges(self, table.frame)
            return patched(self, table.frame, outputs_in(self, table, roles))

    def to_sql(
        self,
        dialect: Dialect = "duckdb",
        *,
        for_class: object = None,
        score: Column = None,
        prediction: Column = None,
    ) -> str:
        """Return one SQL expression that computes the same values as `apply`.

        `dialect` is duckdb, postgres, spark, bigquery, snowflake or sqlite. If the output has one
        column for each class, the expression gives an array, unless `for_class` names one class.

        >>> import duckdb, numpy as np, weakspot
        >>> sold = np.random.default_rng(0).normal(120, 5, 200)
        >>> table = {"sold": sold, "forecast": np.linspace(99, 101, 200)}
        >>> sql = weakspot.repair(table, label="sold", prediction="forecast").to_sql("duckdb")
        >>> duckdb.sql(f"SELECT round({sql}) FROM (SELECT 100 AS forecast)").fetchall()
        [(120.0,)]
        """
        columns = names(one_output(self, score, prediction), self.output.role)
        return patch_sql(self, dialect, columns or self.output.columns, for_class)

    def wrap(self, model: Any) -> Any:
        """Combine a fitted model, or a function, and the patch into one scikit-learn estimator.

        The estimator takes a table with the columns that the model and the patch read. Calling its
        `fit` changes nothing.

        >>> import numpy as np, polars as pl, weakspot
        >>> sold = np.random.default_rng(0).normal(120, 5, 200)
        >>> table = {"sold": sold, "forecast": np.linspace(99, 101, 200)}
        >>> result = weakspot.repair(table, label="sold", prediction="forecast")
        >>> patched = result.wrap(lambda rows: 2.0 * rows["visitors"])
        >>> patched.predict(pl.DataFrame({"visitors": [50]})).round()
        array([120.])
        """
        from weakspot.verbs.repair.estimators import wrapped

        return wrapped(load_model(model), self)

    def membership(self, data: Data) -> pl.DataFrame:
        """Say which rows meet each step's rule, in columns named `step_1`, `step_2` and so on.

        Use them as extra features when you retrain. A step that applies to all rows has no column.

        >>> import numpy as np, weakspot
        >>> shop = np.resize(["north", "south", "web"], 300)
        >>> sold = np.random.default_rng(0).normal(100 + 20 * (shop == "web"), 5)
        >>> table = {"shop": shop, "sold": sold, "forecast": np.linspace(99, 101, 300)}
        >>> result = weakspot.repair(table, label="sold", prediction="forecast", top=1)
        >>> result.membership({"shop": ["web", "north"]})["step_1"].to_list()
        [True, False]
        """
        steps = {f"step_{at}": one.rule for at, one in enumerate(self.patch, 1) if one.rule}
        with images_beside(data):
            masks = masks_of(steps.values(), table_for(self, data, roles_for(self)).frame)
        return pl.DataFrame(dict(zip(steps, masks, strict=True)))


@takes(RepairOptions)
def repair(options: RepairOptions) -> RepairReport:
    """Correct a model's probabilities or predicted numbers without retraining it.

    The result holds a patch: a few steps, each of which adjusts the model's output in the rows that
    a rule selects. Its `gain` is the share of the loss that the patch removes, measured by
    cross-validating the whole procedure. The patch is empty unless the whole interval of that gain
    is above 0. The rows (or clusters) must be independent, and the model must not have been trained
    on them.

    >>> import numpy as np, weakspot
    >>> rng = np.random.default_rng(0)
    >>> shop, forecast = rng.choice(["north", "south", "web"], 2000), rng.uniform(50, 150, 2000)
    >>> sold = forecast + 20 * (shop == "web") + rng.normal(0, 10, 2000)
    >>> table = {"shop": shop, "forecast": forecast, "sold": sold}
    >>> result = weakspot.repair(table, label="sold", prediction="forecast")
    >>> [str(step.rule) for step in result.patch if step.rule]
    ["shop = 'web'"]
    >>> result.apply({"shop": ["web", "north"], "forecast": [100, 100]}).round(-1)
    array([120., 100.])
    """
    media = Media.of(options, options.seed)
    special = {"the image option": media.images, "the embedding option": media.embeddings}
    size: dict[str, Any] = {"search_rows": options.search_rows, "seed": options.seed}
    roles = Roles.of(options)
    with (
        load_source(options.data, roles, options.metric, options.engine, special, **size) as source,
        images_beside(options.data),
    ):
        dataset = media.apart_from(source.dataset)
        notes = list(dataset.table.notes)
        if source.large:
            dataset = taken(dataset, np.arange(sampled := source.large.sample.frame.height))
            notes.append(
                f"The patch was built and tested on a random {sampled:,} of the {source.rows:,} "
                "rows, and all counts refer to that sample. The search_rows option sets its size."
            )
        if media.vectors is not None:  # They have become a column, which folds can be taken of.
            options = replace(options, embedding=media.embeddings)
        for name in names(options.protected, "protected"):
            dataset.table.column(name, "protected")
        rows = ScoredRows.of(dataset, options.metric, notes)
        recorded = options.recorded | source.recorded | {"metric": rows.metric.name}
        run = describe_run(dataset.table, row_keys(dataset.table), recorded, source.rows)
        with stage("Searching for a patch"):
            choice = choose(rows, options)
        with stage("Testing the patch on held-out rows"):
            proof = proof_of(choice, rows, options)
    read = [name for one in proof["patch"] if one.rule for name in one.rule.columns]
    named = names(options.protected, "protected")
    protected = tuple(one for one in dict.fromkeys(read) if is_protected(one, named))
    has_positive = any("positive class" in one for one in notes)
    # That audit only proposes steps, at a lenient alpha, so what it found is not to be quoted.
    suspicions = (UNDERCONFIDENT, "There are more defects than")
    of_the_data = (one for one in choice.audit.notes if not any(s in one for s in suspicions))
    notes += (one for one in of_the_data if not (has_positive and "positive class is" in one))
    notes += _warnings(choice, protected) if proof["patch"] else ()
    notes += time_warnings(read, rows.table.frame)
    report = RepairReport(
        **proof,
        n=rows.table.frame.height,
        protected=protected,
        output=rows.output,
        link=choice.link,
        column_kinds={name: kind_of(rows.table.frame[name].dtype) for name in read},
        column_types={k: v for k, v in dataset.roles.reading.types.items() if k in read},
        column_ranges=ranges_of(proof["patch"], rows.table.frame),
        metric=rows.metric.name,
        measure=rows.metric.measure,
        alpha=options.alpha,
        folds=fold_count(rows.table.frame.height),
        guarantee="approximate" if choice.audit.guarantee == "exact" else choice.audit.guarantee,
        searched=choice.audit.searched,
        notes=tuple(dict.fromkeys(notes)),
        run=run,
    )
    report._called.model = options.model
    return report


def _warnings(choice: Choice, protected: tuple[str, ...]) -> Iterator[str]:
    if protected:
        yield (
            f"{WARNING}the patch uses {listed(protected)}. {MAY_BE_UNLAWFUL} To keep a column out "
            "of the patch, name it in the ignore option."
        )
    for number, step in enumerate(choice.steps, 1):
        defect = choice.defects.get(step.rule) if step.rule else None
        if defect and defect.caution:
            yield f"{WARNING}check step {number}. {defect.caution.removeprefix(WARNING)}"

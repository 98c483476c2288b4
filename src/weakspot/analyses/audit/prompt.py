"""The brief that an audit would send to a language model."""

import inspect
from typing import Any

from weakspot.analyses.audit.intake import losses_of, take_in
from weakspot.analyses.audit.media import Media
from weakspot.analyses.audit.study import prepare
from weakspot.analyses.audit.verb import audit
from weakspot.analyses.inquiry import make_brief
from weakspot.analyses.options import SearchOptions
from weakspot.context import prompts
from weakspot.search.binning import bin_columns
from weakspot.tables.fingerprint import row_keys
from weakspot.tables.reader import Data
from weakspot.tables.roles import Roles


def prompt(data: Data, **given: Any) -> str:
    """It takes the options of `audit`. It needs no outcomes, as a brief holds none."""
    defaults = {name: one.default for name, one in inspect.signature(audit).parameters.items()}
    arguments = defaults | given
    roles, options = Roles.among(arguments), SearchOptions.among(arguments)
    dataset, roles = take_in(data, roles, Media.among(arguments), arguments["metric"])
    has_output = dataset.prediction is not None or dataset.scores
    losses = None
    if (dataset.label is not None and has_output) or any(
        column is not None for column in (dataset.loss, dataset.quality)
    ):
        losses = losses_of(dataset, roles, arguments["metric"])
    if losses is not None and losses.counted.any():
        columns = prepare(
            dataset, losses, row_keys(dataset.table), options, Media(embed=False)
        ).columns
    else:
        axes = bin_columns(dataset.table, dataset.features, dataset.texts).axes
        columns = tuple({axis.term.column for axis in axes})
    texts = ((arguments[name] or "").strip() for name in ("context", "requirements"))
    return prompts.opening(make_brief(dataset, columns, options, *texts))

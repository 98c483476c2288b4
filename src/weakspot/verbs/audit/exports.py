"""The files that `weakspot audit` saves beside its report: tables of rows, and claims."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

import polars as pl

from weakspot.errors import OptionError
from weakspot.io.export import TABLE_ENDINGS, UserRows
from weakspot.io.sources import STANDARD_INPUT
from weakspot.io.table import Table
from weakspot.io.writing import check_destination, is_device
from weakspot.models.images import images_beside
from weakspot.options.commands import Given
from weakspot.options.roles import Roles
from weakspot.outcomes.loading import load_in_memory
from weakspot.verbs.audit.api import AuditReport


def exporters(
    paths: Mapping[str, str], given: Given
) -> dict[str, Callable[[AuditReport], str | bytes]]:
    """For the path of each `save_` option, what makes its content."""
    data = given["data"]
    for option, path in paths.items():
        check_destination(path, [".toml"] if option == "save_claims" else TABLE_ENDINGS)
    if paths and (data == STANDARD_INPUT or is_device(data)):
        raise OptionError(
            "The --save options need to read the table a second time, which is not possible with "
            "standard input or a pipe. Pass the table as a file."
        )
    roles = replace(Roles(**{k: v for k, v in given.items() if k in Roles.declared()}), model=None)

    @cache
    def table() -> Table:
        return load_in_memory(data, roles, given.get("metric")).table

    def content(option: str, report: AuditReport) -> str | bytes:
        if option == "save_claims":
            return report.to_claims(table())
        with images_beside(data):
            if option == "save_membership":
                added = report.membership(table()).get_columns()
            else:
                added = [pl.Series("weak_spot_weight", report.row_weights(table()))]
        return UserRows.of(data, roles, table()).saved(paths[option], added)

    return {path: partial(content, option) for option, path in paths.items()}

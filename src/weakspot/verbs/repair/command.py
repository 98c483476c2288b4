"""`weakspot repair`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from weakspot.errors import OptionError
from weakspot.io.writing import check_destination
from weakspot.options.commands import HYPOTHESIS, OUTPUT, Given, command
from weakspot.options.declaration import Option
from weakspot.report.command_output import deliver
from weakspot.verbs.repair.options import RepairOptions

if TYPE_CHECKING:
    from weakspot.io.origin import Dialect
    from weakspot.verbs.repair.api import RepairReport

_SQL = {
    "save_sql": Option(str, "Save the patch as one SQL expression.", "FILE.sql"),
    "dialect": Option(
        str,
        "The SQL dialect for --save-sql: duckdb, postgres, spark, bigquery, snowflake or sqlite. "
        "Default: the dialect of the database that was read, or duckdb for a file.",
        "NAME",
    ),
}


@command("repair", RepairOptions.declared(), HYPOTHESIS, OUTPUT, _SQL)
def _repair(given: Given) -> None:
    """How much can be fixed without retraining?

    Builds a patch, which is a few rules that correct the model's output, and measures how much it
    helps on held-out rows. Save it as JSON to use it with "weakspot apply". For example:

    weakspot repair sample/income.csv --label income --score score --out patch.json
    """
    from weakspot.rules.dialects import syntax_of
    from weakspot.verbs.repair.api import repair

    path, dialect = given.pop("save_sql", None), cast("Dialect", given.pop("dialect", None))
    also: dict[str, Callable[[RepairReport], str]] = {}
    if dialect:
        syntax_of(dialect)
        if not path:
            raise OptionError(
                f"--dialect is {dialect}, but no SQL is being saved. Add --save-sql FILE.sql, or "
                "remove --dialect."
            )
    if path:
        check_destination(path, [".sql"])
        also[path] = lambda result: result.to_sql(dialect or result.run.origin.dialect) + "\n"
    deliver(repair, given, also)

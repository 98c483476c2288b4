"""`weakspot rank`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from weakspot.options.commands import OUTPUT, Given, command
from weakspot.options.declaration import Option
from weakspot.report.command_output import deliver
from weakspot.verbs.rank.options import RankOptions

if TYPE_CHECKING:
    from weakspot.verbs.rank.api import RankReport

_SAVING = {
    "save_items": Option(
        str, "Save the items that may be faulty to this .csv or .parquet file.", "FILE"
    )
}


@command("rank", RankOptions.declared(), _SAVING, OUTPUT)
def _rank(given: Given) -> None:
    """Which model is best, and which are tied?

    Ranks several models that were tested on the same items. Each model gets a range of possible
    ranks, so that a lead that could be chance shows as a tie. The report also lists items that
    may be faulty, such as those with a wrong answer key. For example:

    weakspot rank results/*.csv --id question_id --label answer --prediction pred
    """
    from weakspot.io.export import TABLE_ENDINGS, table_bytes
    from weakspot.io.writing import check_destination
    from weakspot.verbs.rank.api import rank

    also: dict[str, Callable[[RankReport], str | bytes]] = {}
    if path := given.pop("save_items", None):
        check_destination(path, TABLE_ENDINGS)
        also[path] = lambda report: table_bytes(report.items_frame(), path)
    deliver(rank, given, also)

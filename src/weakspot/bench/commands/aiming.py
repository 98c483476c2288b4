"""The commands that find a model's weak spots and aim the next round at them."""

from typing import TYPE_CHECKING

from weakspot.bench import flags
from weakspot.bench.commands.shared import on_bench, say
from weakspot.errors import OptionError
from weakspot.options.commands import GATE, HYPOTHESIS, OUTPUT, Given
from weakspot.options.common import ExamplesOption, SeedOption
from weakspot.options.context import ContextOptions
from weakspot.options.declaration import Argument, Option
from weakspot.options.search import SearchOptions
from weakspot.progress import notice
from weakspot.verbs.audit.command import deliver_gated
from weakspot.wording import counted

if TYPE_CHECKING:
    from weakspot.bench.folder import Bench


@on_bench(
    "audit",
    flags.ROUND,
    *(one.declared() for one in (ContextOptions, SearchOptions, ExamplesOption, SeedOption)),
    HYPOTHESIS,
    GATE,
    OUTPUT,
)
def _audit(bench: "Bench", given: Given) -> int:
    """Find where a round's model failed.

    This runs an audit on one round. The default is the latest round that has predictions.
    """
    from weakspot.bench.records import check_outside_rounds
    from weakspot.bench.weak_spots import audit_round

    for path in given.get("out", ()):
        check_outside_rounds(bench, path, [""])
    return deliver_gated(lambda **asked: audit_round(bench, **asked), given)


@on_bench(
    "target",
    {"result": Argument("A .json result saved by the audit or the shift command.")},
    {"at_least": Option(int, "The number of examples that each quota asks for. Default: 50.", "N")},
    flags.ROUND,
    flags.FORMAT,
)
def _target(bench: "Bench", given: Given) -> None:
    """Ask writers for examples where the model is weak.

    Each subgroup in which an audit or shift result found a problem, or too little data, becomes a
    quota: a request for a number of examples of that kind.
    """
    from weakspot.bench.weak_spots import target

    asked = given["result"], given.get("at_least", 50), given.get("round")
    number, quotas, warnings = target(bench, *asked)
    for warning in warnings:
        notice(warning)
    facts = {"round": number, "quotas": [one.model_dump(mode="json") for one in quotas]}
    lines = [f"  {one.prompt}" for one in quotas]
    added = f"Added {counted(len(quotas), 'quota')} to round {number}."
    say(given, facts | {"warnings": warnings}, added, *lines)


@on_bench(
    "quotas",
    {
        "remove": Option(
            list[str], "Remove the quota with this name. Repeat it to remove several.", "NAME"
        )
    },
    flags.ROUND,
    flags.FORMAT,
)
def _quotas(bench: "Bench", given: Given) -> None:
    """List or remove the quotas that the target command added.

    This covers the open round and the next one.
    """
    from weakspot.bench.weak_spots import coming_quotas, remove_quotas

    round = given.get("round")
    if round not in (None, *coming_quotas(bench)):
        raise OptionError(f"--round is {round}. Name the open round or the next one.")
    if "remove" in given:
        remove_quotas(bench, given["remove"], round)
    coming = {n: added for n, added in coming_quotas(bench).items() if round in (None, n)}
    facts, lines = [], []
    for number, added in coming.items():
        facts += [{"round": number, **one.model_dump(mode="json")} for one in added]
        lines.append(f"Round {number} has {counted(len(added), 'added quota')}.")
        lines += [f"  {one.name}  (at least {one.at_least:,})" for one in added]
    say(given, {"quotas": facts}, *lines)

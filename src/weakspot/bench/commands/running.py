"""The commands that follow, close and open rounds, and score models on them."""

from typing import TYPE_CHECKING

from weakspot.bench import flags
from weakspot.bench.commands.shared import on_bench, say
from weakspot.errors import ModelError, OptionError
from weakspot.options.commands import Given
from weakspot.options.declaration import Option
from weakspot.progress import notice

if TYPE_CHECKING:
    from weakspot.bench.folder import Bench


@on_bench("status", flags.ROUND, flags.FORMAT)
def _status(bench: "Bench", given: Given) -> None:
    """Show how often people fool the model, and the progress.

    This prints the dashboard: the rounds, their error rates and quotas, how well the voters agree,
    and the leaderboard.
    """
    from weakspot.bench import overview

    found = overview.standings(bench, given.get("round"), for_owner=True)
    say(given, overview.stats(found), overview.dashboard(bench, found))


@on_bench("close", flags.NEXT_MODEL, flags.FORMAT)
def _close(bench: "Bench", given: Given) -> None:
    """Close the round, retrain the model and open the next.

    The round's examples are frozen as a train and a test split, and the models are scored on the
    test splits. With --model, the next round uses that model and nothing is retrained.
    """
    from weakspot.bench.frozen import folder_of
    from weakspot.bench.rounds import close_and_open

    done = close_and_open(bench, model=_next_model(given))
    sizes = f"{done['train']:,} train, {done['test']:,} test and {done['unused']:,} unused examples"
    lines = [
        f"Closed round {done['round']}, and saved {sizes} in {folder_of(bench, done['round'])}.",
        *done["notes"],
    ]
    say(given, done, *lines, *([f"Round {done['opened']} is open."] if done["opened"] else []))
    _warn(done["unscored"])
    if done["problem"]:
        raise ModelError(f'{done["problem"]} When that is fixed, run "weakspot bench open".')


@on_bench("open", flags.NEXT_MODEL)
def _open(bench: "Bench", given: Given) -> None:
    """Open the next round, if closing did not open it.

    Use this after retraining has failed. With --model, it can also change the model of an open
    round in which the model has not answered yet.
    """
    from weakspot.bench.leaderboard import keep_filled
    from weakspot.bench.rounds import open_next

    say(given, None, f"Round {open_next(bench, _next_model(given)).number} is open.")
    _warn(keep_filled(bench))


def _warn(failures: list[str]) -> None:
    for failure in failures:
        notice(f"Warning: {failure}")


def _next_model(given: Given) -> str | None:
    if "no_model" in given and "model" in given:
        raise OptionError("--model and --no-model contradict each other. Give only one of them.")
    return "" if "no_model" in given else given.get("model")


@on_bench(
    "evaluate",
    flags.MODEL,
    {"name": Option(str, "The model's name on the leaderboard.", "TEXT")},
    flags.FORMAT,
)
def _evaluate(bench: "Bench", given: Given) -> None:
    """Score models on the test splits, and rank them.

    Give --model to add your own model to the leaderboard. Without it, the models that the rounds
    were collected against are scored.
    """
    from weakspot.bench import documents
    from weakspot.bench.leaderboard import evaluate, leaderboard

    if "name" in given and "model" not in given:
        raise OptionError("--name was given without --model. Add the model that it is the name of.")
    _warn(evaluate(bench, given.get("model"), given.get("name")))
    board = leaderboard(bench)
    say(given, board.model_dump(mode="json"), documents.ranking(bench.task, board))

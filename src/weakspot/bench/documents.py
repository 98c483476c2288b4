"""The dashboard, the leaderboard and the datasheet, for the web, the terminal and files."""

from collections.abc import Sequence

from weakspot.bench.leaderboard import Leaderboard
from weakspot.bench.plain_words import (
    quota_prompt,
    quota_title,
    rule_words,
    status_counts,
)
from weakspot.bench.round_status import (
    QuotaProgress,
    RoundStatus,
    known_validated_rate,
    unsettled_in,
)
from weakspot.bench.task import Quota, Task
from weakspot.bench.task_sections import task_sections
from weakspot.records.base import Estimate
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Code,
    Document,
    Fact,
    Figures,
    Grid,
    Line,
    Paragraph,
    Plots,
    Remark,
    Section,
    what_to_do,
)
from weakspot.report.numbers import RATES, number, percent
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.rules.rule import Rule
from weakspot.verbs.corroborate.result import Score
from weakspot.wording import counted, interval_name, joined

_NONE = "not known"


def dashboard(
    task: Task, standings: Sequence[RoundStatus], board: Leaderboard, next_quotas: Sequence[Quota]
) -> Document:
    """The last of the standings is the round in focus."""
    now = standings[-1]
    sections = [
        Section("Rounds", _rounds(task, standings)),
        Section(f"Progress of round {now.round}", _progress(task, now)),
        Section(f"Quotas of round {now.round + 1}", _coming(next_quotas)),
        Section(f"Agreement in round {now.round}", _agreement(now)),
        Section("Leaderboard", _ranking(task, board)),
    ]
    facts = [
        Fact(
            "Collected",
            f"{now.collected:,}",
            f"by {counted(now.writers, 'writer')}{_and_machines(now)}",
        ),
        _rate_fact("Model error rate", now.error_rate),
        _validated_fact(now),
        Fact("To validate", f"{now.statuses.get('open', 0) * now.open:,}"),
        Fact("To review", f"{sum(one.to_review for one in standings):,}", "by an owner"),
    ]
    headline = f"Round {now.round} is {'open' if now.open else 'closed'}"
    lead: list[Block] = [Paragraph(_summary(task, now)), _advice(task, now), Figures(facts)]
    return Document("Benchmark", task.name, headline, "neutral", lead, sections)


def _summary(task: Task, now: RoundStatus) -> str:
    if not now.collected:
        return "Nobody has written an example in this round."
    if now.validated_error_rate is None:
        return f"People have written {counted(now.collected, 'example')} in this round."
    fooled = f"People fooled the model in {now.fooled:,} of {counted(now.answered, 'attempt')}."
    if not now.fooled:
        return fooled
    if not now.validated:
        return (
            f"{fooled} That goes by the writers' own labels, and voters have not confirmed any of "
            f"those{' yet' * now.open}."
        )
    validated = RATES.estimate(now.validated_error_rate, _alpha(task))
    return (
        f"{fooled} Voters confirmed {now.validated:,} of these mistakes, so the validated error "
        f"rate is {validated}."
    )


def _advice(task: Task, now: RoundStatus) -> Paragraph:
    if not now.open:
        if not now.answered:
            return what_to_do("Nothing. This round's data is frozen.")
        return what_to_do("To find where the model failed, run", Code("weakspot bench audit"), ".")
    if now.to_review:
        return what_to_do("An owner should decide on the examples that are waiting for review.")
    if now.statuses.get("open") and now.writers == 1 and not (now.voters or now.machine_made):
        return what_to_do(
            "Invite others to vote, as nobody can vote on their own examples. An owner runs",
            Code("weakspot bench invite"),
            ".",
        )
    if now.statuses.get("open"):
        return what_to_do("Vote on the examples that are waiting, so that their labels settle.")
    if _test_size(task, now) < task.size.wanted or any(q.settled < q.at_least for q in now.quotas):
        return what_to_do("Write more examples, to meet the goals below.")
    return what_to_do("The round has met its goals, so an owner can close it.")


def _test_size(task: Task, standing: RoundStatus) -> int:
    if standing.test_size is not None:
        return standing.test_size
    return min(round(standing.testable * task.size.test_share), task.size.wanted)


def _alpha(task: Task) -> float:
    return 1 - task.size.confidence


def ranking(task: Task, board: Leaderboard) -> Document:
    headline = f"{counted(len(board.models), 'model')} ranked"
    return Document("Leaderboard", task.name, headline, "neutral", _ranking(task, board), [])


def datasheet(task: Task, standings: Sequence[RoundStatus], notes: Sequence[str] = ()) -> Document:
    sections = [
        *task_sections(task),
        Section("What was collected", _rounds(task, standings)),
        *(
            Section(f"Round {one.round}", [_makers(one), *_progress(task, one), *_agreement(one)])
            for one in standings
        ),
        Section("Limits", [Bullets([*notes, *_LIMITS])]),
    ]
    covered = joined(str(one.round) for one in standings)
    headline = f"Datasheet for round{'s' * (len(standings) > 1)} {covered}"
    return Document("Benchmark", task.name, headline, "neutral", [], sections)


_LIMITS = (
    "Examples that were written to fool a model are not a sample of real use. The error rates "
    "here say how often these writers fooled it, not how often it is wrong in production.",
    "A round tends to be hardest for the model that it was written against.",
    "The benchmark says nothing about kinds of input that nobody wrote.",
)


def shortfalls(standing: RoundStatus) -> list[str]:
    notes = []
    if standing.to_review:
        waiting = counted(standing.to_review, "example")
        notes.append(f"Both splits leave out {waiting} that an owner has yet to review.")
    notes += [
        f"The quota {quota_title(one.name, one.prompt)!r} has {one.settled:,} of "
        f"{counted(one.at_least, 'example')}."
        for one in standing.quotas
        if one.settled < one.at_least
    ]
    if unsettled := unsettled_in(standing):
        notes.append(f"Votes have not settled the label of {counted(unsettled, 'example')}.")
    return notes


def _validated_fact(now: RoundStatus) -> Fact:
    name = "Validated error rate"
    if now.validated_error_rate and not known_validated_rate(now):
        waiting = f"{counted(unsettled_in(now), 'example')} not settled by votes"
        return Fact(name, _NONE + " yet" * now.open, waiting)
    return _rate_fact(name, now.validated_error_rate)


def _and_machines(standing: RoundStatus) -> str:
    return f", plus {standing.machine_made:,} machine-made" if standing.machine_made else ""


def _rate_fact(name: str, estimate: Estimate | None) -> Fact:
    if estimate is None:
        return Fact(name, _NONE, "no predictions")
    return Fact(name, percent(estimate.value), RATES.span(estimate))


def _shown(estimate: Estimate | None) -> str:
    return _NONE if estimate is None else RATES.estimate(estimate)


def _rounds(task: Task, standings: Sequence[RoundStatus]) -> list[Block]:
    rows = [
        (
            str(one.round),
            f"{one.collected:,}{_and_machines(one)}",
            f"{one.fooled:,}",
            _shown(one.error_rate),
            _shown(known_validated_rate(one)),
            "open" if one.open else f"{one.train_size:,} / {one.test_size:,}",
        )
        for one in standings
    ]
    headers = (
        "Round",
        "Collected",
        "Fooled",
        f"Error rate ({interval_name(_alpha(task))})",
        "Validated",
        "Train / test",
    )
    intervals = [
        Interval.of(f"Round {one.round}", found)
        for one in standings
        if (found := known_validated_rate(one))
    ]
    plot = IntervalPlot(
        title="Validated error rate", show=percent, show_tick=RATES.tick, intervals=intervals
    )
    meaning = (
        "The error rate is the share of people's attempts that fooled the model. The validated "
        "error rate counts only those whose label was then confirmed, so it rises as votes come "
        "in. Both describe these writers, not real use."
    )
    return [
        Grid(headers, rows, numeric=(1, 2, 3, 4, 5)),
        Paragraph(" ".join([meaning, *(note for one in standings for note in one.notes)]), "quiet"),
        Plots([plot] if len(intervals) > 1 else []),
    ]


def _progress(task: Task, standing: RoundStatus) -> list[Block]:
    def state(have: int, want: int) -> Badge:
        return Badge("met", "good") if have >= want else Badge(f"{want - have:,} short", "warning")

    wanted, test = task.size.wanted, _test_size(task, standing)
    title = "Test split, if closed now" if standing.open else "Test split"
    rows: list[Sequence[Line]] = [(title, f"{test:,}", "", f"{wanted:,}", state(test, wanted))]
    rows += [
        (
            _goal(one),
            f"{one.settled:,}",
            f"{one.waiting:,}",
            f"{one.at_least:,}",
            state(one.settled, one.at_least),
        )
        for one in standing.quotas
    ]
    return [
        Grid(("Goal", "Settled", "Unsettled", "Wanted", "State"), rows, numeric=(1, 2, 3)),
        Paragraph("An example is settled once votes or an owner have decided its label.", "quiet"),
    ]


def _goal(quota: QuotaProgress) -> Line:
    title = quota_title(quota.name, quota.prompt)
    if quota.where and title == quota.name:
        return title, Remark(f"(where {rule_words(Rule.parse(quota.where))})")
    return title


def _coming(quotas: Sequence[Quota]) -> list[Block]:
    rows = [(quota_prompt(one.name, one.prompt), f"{one.at_least:,}") for one in quotas]
    return [Grid(("Goal", "Wanted"), rows, numeric=(1,))]


def _agreement(standing: RoundStatus) -> list[Block]:
    found = standing.agreement
    if found.observed is None:
        return [Paragraph(f"Agreement is {_NONE}. {found.reason}")]
    alpha = f"{_NONE}, because every vote names the same label."
    if found.alpha is not None:
        alpha = f"{found.alpha:.2f}, where 1 is perfect agreement and 0 is no better than chance."
    rows = [
        (f"{one.question}: {one.answer}", f"{one.people:,}", f"{one.votes:,}", _shown(one.against))
        for one in standing.dissent
    ]
    headers = ("Self-described background", "People", "Votes", "Disagree with the writer")
    return [
        Paragraph(
            f"Two votes on the same example agree {percent(found.observed)} of the time, measured "
            f"on {counted(found.examples, 'example')}. Krippendorff's alpha is {alpha}"
        ),
        Grid(headers, rows, numeric=(1, 2, 3)),
    ]


def _ranking(task: Task, board: Leaderboard) -> list[Block]:
    notes: list[Block] = [Paragraph(note, "quiet") for note in board.notes]
    if not board.models:
        return notes or [Paragraph("No model has been evaluated yet.")]
    rows = [
        (
            one.name,
            _NONE if one.dynascore is None else f"{one.dynascore:.1f}",
            percent(one.accuracy),
            number(one.throughput),
        )
        for one in board.models
    ]
    by_round = [
        (one.name, score.benchmark, f"{score.n:,}", _shown(_estimate(score)))
        for one in board.models
        for score in one.corroborated.scores
    ]
    across = [
        (
            found.name,
            f"{percent(found.worst.value)} in {found.worst.benchmark}",
            RATES.gap(found.spread),
            RATES.span(found.next_benchmark) if found.next_benchmark else "needs three rounds",
        )
        for found in (one.corroborated for one in board.models)
        if found.spread is not None
    ]
    meaning = (
        "Accuracy is measured on the test examples of all rounds. Dynascore combines accuracy and "
        "speed, with four times the weight on accuracy. Its value depends on which models are "
        "listed and how busy the machine was, so use it only to order the models."
    )
    if any((one.dynascore or 0) > 100 for one in board.models):
        meaning += (
            " It is above 100 here because the models differ little in speed, which inflates the "
            "points that each of them gets for speed. Compare their accuracy instead."
        )
    accuracy = f"Accuracy ({interval_name(_alpha(task))})"
    return [
        Grid(("Model", "Dynascore", "Accuracy", "Examples per second"), rows, numeric=(1, 2, 3)),
        Paragraph(meaning, "quiet"),
        Grid(("Model", "Round", "Test examples", accuracy), by_round, numeric=(1, 2, 3)),
        Grid(
            (
                "Model",
                "Lowest accuracy",
                "Standard deviation over rounds",
                "Expected in a new round",
            ),
            across,
            numeric=(1, 2, 3),
        ),
        *notes,
    ]


def _estimate(score: Score) -> Estimate | None:
    if score.low is None or score.high is None:
        return None
    return Estimate(value=score.value, low=score.low, high=score.high)


def _makers(one: RoundStatus) -> Paragraph:
    states = status_counts(one.statuses) or "no examples"
    return Paragraph(
        f"This round had {counted(one.writers, 'writer')} and {counted(one.voters, 'voter')}, and "
        f"was collected {'against' if one.has_model else 'without'} a model. It has "
        f"{counted(one.machine_made, 'machine-made example')}. By status, it has {states}."
    )

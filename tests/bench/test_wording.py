"""What the first steps and the dashboard tell a new owner."""

from pathlib import Path

from weakspot.bench import documents, leaderboard
from weakspot.report.markdown import markdown


def test_init_states_the_models_input_and_serves_before_it_invites(cli):
    assert 'for t in table["text"]]' in cli("bench", "init", "--help").stdout
    steps = cli("bench", "init", "b", "--class", "up", "--class", "down").stdout
    assert steps.index("bench serve") < steps.index("bench invite")
    assert '["up" if "good" in t else "down" for t in table' in Path("b/task.toml").read_text()
    assert "assumes http://127.0.0.1:8000" in cli("bench", "invite", "b", "First").stderr


def test_the_dashboard_gives_no_rate_of_zero_before_a_mistake_is_confirmed(make):
    team = make()
    written = team.write("w", "good grief")
    page = team.get("w", "/dashboard").text
    assert "voters have not confirmed any of those yet" in page
    assert "not known yet" in page
    assert "0.0% to 97.5%" not in page
    assert "Invite others to vote" in page
    team.settle(written)
    assert "so the validated error rate is 100.0%" in team.get("w", "/dashboard").text


def test_two_writers_are_told_to_vote(make):
    team = make()
    team.write("w", "good grief")
    team.write("x", "good riddance")
    assert "Vote on the examples that are waiting" in team.get("w", "/dashboard").text


def test_an_inflated_dynascore_is_explained(make):
    team = make()
    for at in range(8):
        team.settle(team.write(f"w{at}", f"good grief {at}"))
    team.close()
    board = leaderboard.leaderboard(team.bench)
    for score, is_explained in ((2450.2, True), (98.5, False)):
        models = [one.model_copy(update={"dynascore": score}) for one in board.models]
        shown = documents.ranking(team.bench.task, board.model_copy(update={"models": models}))
        assert ("differ little in speed" in markdown(shown)) == is_explained

"""What people send is counted once, is kept, and can be corrected."""

import random
import re

import pytest
import sqlalchemy as sql

from tests.bench.test_store import persons, race
from tests.bench.test_tasks import QUOTAS
from tests.bench.toys import SENTIMENT
from weakspot.bench import people, tallies, validating, writing
from weakspot.bench.store import schema


def keyed(team, name, path, /, key="k", **body):
    return team.client.post(path, headers=team.headers(name) | {"Idempotency-Key": key}, json=body)


def waiting(team):
    return [one["id"] for one in team.get("owner", "/api/review").json()["examples"]]


def test_an_idempotency_key_stores_one_example(team):
    [writer] = persons(team, 1)
    sent = {"inputs": {"text": "good"}, "label": "negative"}
    racing = race(*[lambda: writing.submit(team.bench, writer, *sent.values(), key="k")] * 6)
    assert [one["id"] for one in racing] == [1] * 6
    again = keyed(team, "p0", "/api/examples", **sent)
    assert (again.status_code, again.json()) == (201, racing[0])
    other = keyed(team, "p0", "/api/examples", **sent | {"label": "neutral"})
    assert (other.status_code, "differs" in other.text) == (422, True)
    assert keyed(team, "another", "/api/examples", **sent).json()["id"] == 2


def test_other_requests_with_a_key_get_their_first_answer(make):
    team = make()
    team.write("w", "good")
    for name, path, body in [
        ("v", "/api/examples/1/votes", {"vote": "correct"}),
        ("owner", "/api/invitations", {"name": "new"}),
        ("owner", "/api/invitations", {"name": "w", "renew": True}),
        ("owner", "/api/rounds/1/close", {}),
    ]:
        first, second = (keyed(team, name, path, **body) for _ in range(2))
        assert first.is_success
        assert (first.status_code, first.json()) == (second.status_code, second.json())


def test_every_form_can_be_sent_twice(make):
    team = make()
    team.token("v2")

    def twice(name, path, /, **fields):
        first, second = (team.send_form(name, path, fields) for _ in range(2))
        assert (first.status_code, second.status_code) == (303, 303), path
        assert first.headers["location"] == second.headers["location"]

    for text in ("good", "good, in the same form"):
        twice("w", "/examples", key="k", label="negative", **{"input.text": text})
    twice("v1", "/examples/1/votes", vote="correct")
    twice("v1", "/examples/1/votes/retract")
    twice("v1", "/examples/1/votes", vote="flagged")
    twice("owner", "/examples/1/review", decision="correct")
    twice("w", "/examples/2/retry")
    twice("w", "/examples/2/retract")
    twice("owner", "/invitations", name="new", key="k")
    twice("owner", "/invitations/revoke", name="new")
    twice("owner", "/rounds/1/close")
    twice("owner", "/rounds", retrain="false")
    twice("owner", "/evaluations")
    assert [len(one["votes"]) for one in team.stored()] == [1, 0]
    assert team.stats()["round"] == 2


def test_repeats_fill_no_quota(make, database):
    team = make(SENTIMENT + QUOTAS, database)

    def sarcasm():
        quota = team.stats()["rounds"][-1]["quotas"][1]
        return quota["settled"], quota["waiting"]

    first, second = (
        team.settle(team.write("w", t, quota="Sarcasm")) for t in ("Oh joy", "oh  JOY")
    )
    assert (sarcasm(), team.stats()["rounds"][0]["testable"]) == ((1, 0), 1)
    assert "repeats an earlier example" in team.get("w", f"/examples/{second}").text
    team.post("w", f"/api/examples/{first}/retract")
    assert sarcasm() == (1, 0)
    team.close()
    team.settle(team.write("w", "OH JOY", quota="Sarcasm"))
    assert sarcasm() == (0, 0)


def test_a_vote_can_be_taken_back_while_the_example_is_open(team):
    id = team.write("w", "good")
    team.vote("v1", id, "flagged")
    assert team.post("v1", f"/api/examples/{id}/votes/retract").json()["votes"] == 0
    assert (waiting(team), team.get("v1", "/api/examples/next").json()["id"]) == ([], id)
    team.vote("owner", id, "incorrect")
    assert team.post("owner", f"/api/examples/{id}/votes/retract").json()["status"] == "open"
    team.settle(id)
    assert team.post("v1", f"/api/examples/{id}/votes/retract").status_code == 409
    assert team.stored()[0]["gold"] == "negative"


def test_a_flag_holds_an_example_back_until_it_is_reviewed(make, database):
    team = make(SENTIMENT + "train_on_unsettled = true", database)
    outvoted, by_owner, late, unsettled, retracted, sound = (
        team.write("w", f"good {n}") for n in range(6)
    )
    for id in (outvoted, by_owner, unsettled, retracted):
        team.vote("careful", id, "flagged", note="personal data")
    for id in (outvoted, late, sound):
        team.settle(id)
    team.vote("owner", by_owner)
    assert team.vote("careful", late, "flagged").status_code == 201
    team.post("w", f"/api/examples/{retracted}/retract")
    assert waiting(team) == [outvoted, by_owner, late, unsettled, retracted]
    assert "Waiting for review: 5" in team.get("owner", "/manage").text
    assert "<dt>To review</dt><dd>5" in team.get("w", "/dashboard").text
    assert "5 examples that an owner has yet to review" in team.close()["notes"][0]
    assert [one["id"] for one in team.stored() if one["split"]] == [sound]

    for id, decision in [(outvoted, "incorrect"), (late, "correct"), (retracted, "correct")]:
        assert team.post("owner", f"/api/examples/{id}/review", decision=decision).is_success
    assert team.stats()["to_review"] == 2
    assert "1 example that an earlier round held back" in team.close(2)["notes"][-1]
    assert [one["id"] for one in team.stored() if one["split"]] == [late, sound]
    assert team.post("owner", f"/api/examples/{late}/review", decision="incorrect").is_error


@pytest.mark.parametrize("votes", ["cci", "ccii", "cc"])
def test_what_everyone_has_voted_on_goes_to_review(team, votes):
    id = team.write("w", "good")
    for name in ("owner", *(f"v{n}" for n in range(len(votes)))):
        team.token(name)
    for n, vote in enumerate(votes):
        assert waiting(team) == []
        team.vote(f"v{n}", id, "correct" if vote == "c" else "incorrect")
    assert (waiting(team), team.stats()["to_review"]) == ([id], 1)
    team.token("newcomer")
    assert (waiting(team), team.stats()["to_review"]) == ([], 0)
    people.revoke(team.bench, "newcomer")
    assert (waiting(team), team.stats()["to_review"]) == ([id], 1)


def test_a_tiny_round_does_not_swamp_the_leaderboard(make):
    team = make(SENTIMENT.replace("= 4", "= 20, test_share = 1").replace(":retrain", ":keep"))
    for number, labels in enumerate([["positive", "neutral"] * 5, ["neutral"] * 2], 1):
        for n, label in enumerate(labels):
            team.vote("owner", team.write("w", f"good {number} {n}", label))
        team.close(number)
    board = team.get("w", "/api/leaderboard").json()
    [model] = board["models"]
    assert model["accuracy"] == 5 / 12
    assert [one["n"] for one in model["corroborated"]["scores"]] == [10, 2]
    assert model["corroborated"]["worst"]["value"] == 0.5
    assert "Round 2 has only 2 test examples" in board["notes"][-1]


def test_a_new_link_keeps_a_revoked_owners_role(make):
    team = make()
    team.token("owner 2")
    team.post("owner", "/api/invitations/revoke", name="owner 2")
    sent = team.send_form("owner", "/invitations", {"name": "owner 2", "renew": "true"})
    token = re.search(r"token=(\w+)", team.get("owner", sent.headers["location"]).text)[1]
    assert people.person_with(team.bench, token).is_owner
    assert "token=" not in team.get("owner 3", sent.headers["location"]).text


def test_an_old_request_does_not_bring_a_revoked_link_back(make):
    team = make()
    token = keyed(team, "owner", "/api/invitations", name="new").json()["token"]
    people.revoke(team.bench, "new")
    assert keyed(team, "owner", "/api/invitations", name="new").status_code == 409
    assert people.person_with(team.bench, token) is None


def counts(team):
    with team.bench.database.reading() as connection:
        return set(connection.execute(sql.select(schema.tallies).where(schema.tallies.c.n != 0)))


def recounted(team):
    with team.bench.database.writing() as connection:
        connection.execute(schema.tallies.delete())
        tallies.catch_up(connection, team.bench.task)
    return counts(team)


def test_running_counts_equal_a_new_count_whatever_people_do(make, database):
    team, rng = make(SENTIMENT + QUOTAS, database), random.Random(0)
    names, last = ["owner", "a", "b", "c", "d"], team.write("a", "not good")
    for step in range(160):
        name, path = rng.choice(names), f"/api/examples/{rng.randint(max(last - 3, 1), last)}"
        action = rng.choices(
            ["write", "votes", "votes/retract", "retract", "review"], [2, 9, 1, 1, 2]
        )[0]
        if step == 100:
            team.close()
        elif action == "write":
            text = rng.choice(["not good", "not bad", "good"]) + rng.choice("123")
            last = team.write(name, text, quota=rng.choice([None, "Sarcasm"]))
        elif action == "votes":
            vote = rng.choices(["correct", "incorrect", "flagged"], [6, 3, 1])[0]
            label = "neutral" if vote == "incorrect" else None
            team.post(name, f"{path}/votes", vote=vote, label=label)
        elif action == "review":
            team.post("owner", f"{path}/review", decision=rng.choice(["correct", "incorrect"]))
        else:
            team.post(name, f"{path}/{action}")
    assert {"settled", "waiting", "paired", "against"} <= {row.kind for row in counts(team)}
    assert counts(team) == recounted(team)


def test_racing_votes_and_their_taking_back_are_counted_rightly(make, database):
    team = make(SENTIMENT + QUOTAS, database)
    ids, voters = [team.write("w", "not good") for _ in range(4)], persons(team, 6)
    jobs = [
        lambda voter=voter, id=id: (
            validating.vote(team.bench, voter, id, ("correct", "incorrect")[voter.id % 2]),
            voter.id % 3 or validating.take_back(team.bench, voter, id),
        )
        for voter in voters
        for id in ids
    ]
    race(*jobs)
    assert counts(team) == recounted(team)
    assert team.stats()["rounds"][0]["agreement"]["examples"] == 4


def test_the_dashboard_reads_no_example_and_no_vote(make):
    team, statements = make(SENTIMENT + QUOTAS), []
    team.settle(team.write("w", "not good"))

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    sql.event.listen(team.bench.database._engine, "before_cursor_execute", note)
    for path in ("/dashboard", "/api/stats"):
        assert team.get("w", path).is_success
    assert any("tallies" in one for one in statements)
    assert not [one for one in statements if re.search(r"\b(examples|votes)\b", one)]

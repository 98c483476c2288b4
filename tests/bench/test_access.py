"""Every route without a token and with the wrong role, and input that must be refused."""

import json
import re

import pytest

from tests.bench.toys import SENTIMENT
from weakspot.bench import people
from weakspot.bench.refusals import TooFastError
from weakspot.bench.store.schema import metadata
from weakspot.bench.web.access import RateLimit, cookie_name
from weakspot.bench.web.app import ROUTERS

PUBLIC = {"/health", "/style.css"}
FOR_OWNERS = re.compile(r"/review|/manage|/rounds|/evaluations|/invitations|/quotas")
ROUTES = sorted(
    (method, re.sub(r"{\w+}", "1", route.path.replace("{split}", "test")))
    for router in ROUTERS
    for route in router.routes
    for method in route.methods
    if route.path not in PUBLIC
)
POSTS = [path for method, path in ROUTES if method == "POST"]


@pytest.fixture
def team(make):
    team = make()
    team.write("writer", "good")
    team.token("owner"), team.token("member")
    return team


@pytest.fixture
def unchanged(team):
    def contents():
        with team.bench.database.reading() as connection:
            return [connection.execute(table.select()).all() for table in metadata.sorted_tables]

    before = contents()
    yield
    assert contents() == before


def test_every_route_needs_a_token(team, unchanged):
    assert len(ROUTES) > 35
    wrong = {"Authorization": "Bearer nope", "Cookie": f"{cookie_name(team.bench)}=nope"}
    for method, path in ROUTES:
        for headers in ({}, wrong):
            reply = team.client.request(method, path, headers=headers, content=b"{")
            assert reply.status_code == 401, path
            assert "Reviews" not in reply.text
    assert {team.client.get(path).status_code for path in PUBLIC} == {200}


def test_every_route_checks_the_role(team):
    form = {"csrf": team.csrf("writer")}
    for method, path in ROUTES:
        reply = team.client.request(method, path, headers=team.headers("writer"), data=form)
        is_refused = reply.status_code == 403 and "Only an owner" in reply.text
        assert is_refused == bool(FOR_OWNERS.search(path)), path
        assert reply.status_code < 500


def test_only_its_writer_handles_an_example(team, unchanged):
    for name in ("member", "owner"):
        assert team.get(name, "/api/examples/1").status_code == 403
        assert team.post(name, "/api/examples/1/retract").status_code == 403
        assert team.post(name, "/api/examples/1/retry").status_code == 403


def test_forms_need_their_own_csrf_token_and_the_api_ignores_cookies(team, unchanged):
    cookie = {"Cookie": team.headers("owner")["Cookie"]}
    for form in ({}, {"csrf": "é"}, {"csrf": team.csrf("member")}):
        for path in POSTS:
            status = team.client.post(path, headers=cookie, data=form).status_code
            assert status == (401 if path.startswith("/api/") else 403), path


def test_every_route_refuses_an_oversized_request(team, unchanged):
    for path in POSTS:
        for content in (b" " * 65537, iter([b" " * 40000] * 2)):
            reply = team.client.post(path, headers=team.headers("owner"), content=content)
            assert (reply.status_code, "65,536 bytes" in reply.text) == (413, True), path


def test_every_route_refuses_a_malformed_request(team, unchanged):
    for path in POSTS:
        for content in (b"\xff\xfe", b"[" * 50000, b'{"surprise": 1}'):
            reply = team.client.post(path, headers=team.headers("owner"), content=content)
            assert reply.status_code in (403, 422), path


def test_bad_input_is_named(team, unchanged):
    def example(text="good", label="positive", **more):
        return "/api/examples", {"inputs": {"text": text}, "label": label, **more}

    cases = [
        (*example(" "), 422, "'text' is empty"),
        (*example(None), 422, "'text' is missing"),
        (*example(["good"]), 422, "must be text"),
        (*example("x" * 201), 422, "Shorten it to 200"),
        (*example("a\0b"), 422, "U+0000"),
        (*example("\ud800"), 422, "Invalid JSON"),
        (*example(label="happy"), 422, "Choose from 'positive'"),
        (*example(label=None), 422, "'label"),
        (*example(quota="none"), 422, "no quota"),
        (*example(context_id=1), 422, "no contexts"),
        (*example(fooled=True), 422, "'fooled': there is no such key"),
        ("/api/examples", {"inputs": {"txt": "a"}, "label": "neutral"}, 422, "Did you mean 'text'"),
        ("/api/examples", [], 422, "object"),
        ("/api/examples/1/votes", {"vote": "maybe"}, 422, "'correct', 'incorrect' or 'flagged'"),
        ("/api/examples/1/votes", {"vote": "correct", "label": "neutral"}, 422, "only with"),
        ("/api/examples/1/votes", {"vote": "flagged", "note": "x" * 501}, 422, "Shorten"),
        ("/api/examples/one/votes", {"vote": "correct"}, 422, "'id' in the address"),
        (f"/api/examples/{10**30}/votes", {"vote": "correct"}, 404, "There is no example"),
        (f"/api/rounds/{10**30}/close", {}, 404, "There is no round"),
        ("/api/background", {"background": {"Language": "Elvish"}}, 422, "choose from"),
        ("/api/invitations", {"name": "x", "role": "king"}, 422, "owner or contributor"),
        ("/api/invitations", {"name": "member"}, 409, "already invited"),
        ("/api/invitations/revoke", {"name": "owner"}, 409, "lock you out"),
        ("/api/invitations/revoke", {"name": "membr"}, 404, "Did you mean 'member'"),
        ("/api/rounds", {}, 409, "already open"),
    ]
    for path, body, status, words in cases:
        reply = team.client.post(path, headers=team.headers("owner"), content=json.dumps(body))
        assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text
    for path in ("/validate?skip=x", "/api/stats?round=0", "/api/rounds/1/all.jsonl", "/nowhere"):
        assert team.get("owner", path).status_code in (404, 422)


def test_a_refused_form_keeps_the_text(team, unchanged):
    reply = team.send_form("writer", "/examples", {"input.text": "\nTwo\r\nlines"})
    assert (reply.status_code, "“Label” is missing" in reply.text) == (422, True)
    assert ">\n\nTwo\nlines</textarea>" in reply.text


def test_tokens_are_hashed_and_can_be_revoked_and_renewed(team):
    token = team.post("owner", "/api/invitations", name="new").json()["token"]
    assert not any(token.encode() in f.read_bytes() for f in team.bench.folder.iterdir())
    cookie = team.client.get(f"/join?token={token}").headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    renewed = people.invite(team.bench, "new", renew=True)
    assert team.client.get("/").status_code == 401
    assert team.client.get(f"/join?token={renewed}").status_code == 303
    team.send_form("owner", "/invitations/revoke", {"name": "new"})
    assert team.client.get("/").status_code == 401


def test_the_owner_sets_the_limits(make):
    team = make(SENTIMENT + "[limits]\nrequest_bytes = 256\nrequests_per_minute = 3")
    assert team.post("a", "/api/examples", inputs={"text": "é" * 200}).status_code == 413
    replies = [team.get("a", "/api/task") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[-1].headers["retry-after"]) <= 60
    assert [team.client.get("/api/task").status_code for _ in range(4)] == [401, 401, 401, 429]
    assert team.get("b", "/api/task").status_code == 200


def test_the_rate_limit_slides():
    limit = RateLimit(2)
    for moment in (0, 30, 60):
        limit.count("a", moment)
    with pytest.raises(TooFastError, match="Try again in 29 seconds"):
        limit.count("a", 61)
    limit.count("a", 90)


def test_text_stays_text_on_every_page(team):
    markup = '"></textarea><img src=x>{{ 7*7 }}\u202e'
    id = team.write(markup, markup)
    team.vote("member", id, "flagged", note=markup)
    team.vote("other", 1)
    pages = [(markup, f"/examples/{id}"), ("writer", "/validate"), ("owner", "/review")]
    for name, path in [*pages, (markup, "/me"), ("owner", "/manage")]:
        reply = team.get(name, path)
        assert "&lt;img src=x&gt;{{ 7*7 }}\\u202e" in reply.text, path
        assert "<img" not in reply.text
        assert "default-src 'none'" in reply.headers["content-security-policy"]

"""The model in the loop, and what happens when it or its retraining fails."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tests.bench.toys import with_model

behaviour = {}


def changeable(table):
    return behaviour["now"](table)


def failing_hook(train, folder):
    raise MemoryError("out of it")


def attempt(team):
    reply = team.post("w", "/api/examples", inputs={"text": "good"}, label="negative")
    assert reply.status_code == 201
    return reply.json()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda table: 1 / 0, "ZeroDivisionError"),
        (lambda table: exit(3), "SystemExit"),
        (lambda table: ["happy"], "does not fit the task"),
        (lambda table: [None], "does not fit the task"),
        (lambda table: [], "0 predictions"),
        (lambda table: threading.Event().wait(5), "within 1 s"),
    ],
)
def test_a_failing_model_costs_no_text(make, capsys, fault, cause):
    team = make(with_model(f'target = "{__name__}:changeable", timeout = 1, concurrency = 1'))
    behaviour["now"] = fault
    saved = attempt(team)
    assert (saved["inputs"], saved["fooled"]) == ({"text": "good"}, None)
    assert "Your example is saved" in saved["notice"]
    assert "The model did not answer" in team.get("w", "/examples/1").text
    assert cause in capsys.readouterr().err
    assert (team.stats()["collected"], team.stats()["error_rate"]) == (1, None)

    behaviour["now"] = lambda table: np.array([[0.7, 0.2, 0.1]])
    assert team.post("w", "/api/examples/1/retry").json()["fooled"] is True
    behaviour["now"] = lambda table: ["negative"]
    assert team.post("w", "/api/examples/1/retry").json()["prediction"] == "positive"


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((sent, self.headers["Authorization"]))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.status, server.body = [], 200, b'{"predictions": ["Positive"]}'
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_an_http_endpoint(make, endpoint, monkeypatch, capsys):
    monkeypatch.setenv("MODEL_TOKEN", "secret")
    url = f"http://127.0.0.1:{endpoint.server_port}/predict"
    team = make(with_model(f'target = "{url}", token_variable = "MODEL_TOKEN"'))
    assert attempt(team)["prediction"] == "positive"
    assert endpoint.seen == [({"inputs": [{"text": "good"}]}, "Bearer secret")]
    for status, body, cause in [(500, b"", "500"), (302, b"", "302"), (200, b"[]", "must answer")]:
        endpoint.status, endpoint.body = status, body
        assert attempt(team)["prediction"] is None
        assert cause in capsys.readouterr().err
    team.close()
    for path in ("/api/task", "/datasheet", "/dashboard", "/api/stats"):
        assert url not in team.get("w", path).text


def test_a_failing_hook_leaves_the_round_frozen(make):
    team = make(
        with_model(f'target = "tests.bench.toys:keyword", retrain = "{__name__}:failing_hook"')
    )
    assert "has no examples" in team.post("owner", "/api/rounds/1/close").json()["detail"]
    team.settle(attempt(team)["id"])
    closed = team.close()
    assert (closed["opened"], "MemoryError" in closed["problem"]) == (None, True)
    late = team.send_form("w", "/examples", {"input.text": "my late text", "label": "neutral"})
    assert (late.status_code, "my late text" in late.text) == (409, True)
    assert team.post("owner", "/api/rounds").status_code == 409
    assert team.send_form("owner", "/rounds", {"retrain": "false"}).status_code == 303
    assert attempt(team)["round"] == 2


def over_columns(texts):
    return ["positive" if "good" in text else "negative" for text in texts]


def test_a_model_that_loops_over_the_columns_is_refused_when_it_is_loaded(make, capsys):
    team = make(with_model(f'target = "{__name__}:over_columns"'))
    assert attempt(team)["prediction"] is None
    assert 'such as table["text"]' in capsys.readouterr().err


@pytest.mark.parametrize(
    "model",
    [
        lambda table: ["positive"],
        lambda table: over_columns([table["text"][0]]),
        lambda table: over_columns([column[0] for column in table]),
    ],
)
def test_a_model_that_answers_one_row_at_a_time_still_works(make, model):
    behaviour["now"] = model
    team = make(with_model(f'target = "{__name__}:changeable"'))
    assert attempt(team)["prediction"] == "positive"

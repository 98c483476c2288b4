import json
import os
import threading
import time
from pathlib import Path

import pytest

from tests.chat_server import chat_server, completion, failure, filtered
from weakspot import WeakspotError
from weakspot.errors import UnansweredError
from weakspot.models import llm_http, llm_server
from weakspot.models.llm import LanguageModel

SCHEMA = {"type": "object"}
KEY = "sk-a-secret-key-1234"


def ask(server, prompt="Hello", **options):
    return LanguageModel("tiny", server.url, **options).ask(prompt, SCHEMA)


@pytest.fixture
def one_retry(monkeypatch):
    monkeypatch.setattr(llm_server, "_RETRIES", 1)


def test_a_reply_is_cached_on_the_whole_request():
    with chat_server(lambda body, number: completion(f"reply {number}")) as server:
        first = ask(server)
        assert (first.text, first.input_tokens, first.output_tokens) == ("reply 1", 100, 10)
        assert server.requests[0].body["response_format"]["json_schema"]["schema"] == SCHEMA
        assert [ask(server, "Other").text, ask(server, seed=1).text] == ["reply 2", "reply 3"]
    assert ask(server) == first


@pytest.mark.parametrize(
    "damage", [b"", b"{", b"\xff\0", b"[]", b'{"text": 3}', b'{"text": "", "is_cut_off": "no"}']
)
def test_a_damaged_cache_file_is_made_anew(damage):
    with chat_server(lambda body, number: completion(f"reply {number}")) as server:
        ask(server)
        next(Path(os.environ["WEAKSPOT_CACHE_DIR"]).rglob("*.json")).write_bytes(damage)
        assert [ask(server).text, ask(server).text] == ["reply 2", "reply 2"]


def test_a_rate_limit_is_waited_out_as_the_server_asks(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    answers = [failure(429, "Slow down", Retry_After="7"), completion("done")]
    with chat_server(lambda body, number: answers[number - 1]) as server:
        assert ask(server).text == "done"
    assert sum(waits) == pytest.approx(7, abs=1)


@pytest.mark.parametrize(
    ("option", "status", "complaint"),
    [
        ("response_format", 400, "json_schema is not supported"),
        ("response_format", 500, "failed to parse grammar"),
        ("temperature", 400, "Unsupported value: 'temperature'"),
        ("seed", 422, "Unknown field: seed"),
        ("max_tokens", 400, "Use 'max_completion_tokens' instead."),
        ("seed", 400, "Bad request"),
    ],
)
def test_an_option_that_the_server_rejects_is_left_out(one_retry, option, status, complaint):
    def script(body, number):
        return failure(status, complaint) if option in body else completion("done")

    with chat_server(script) as server:
        model = LanguageModel("tiny", server.url)
        assert model.ask("First", SCHEMA).text == "done"
        asked = len(server.requests)
        model.ask("Second", SCHEMA)
    assert len(server.requests) == asked + 1


def test_a_model_that_thinks_past_the_limit_is_asked_without_one():
    def script(body, number):
        return completion("", "length") if "max_tokens" in body else completion("done")

    with chat_server(script) as server:
        assert ask(server).text == "done"


def test_a_server_that_rejects_the_old_name_of_the_limit_gets_the_new_one():
    complaint = "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."

    def script(body, number):
        return failure(400, complaint) if "max_tokens" in body else completion("done")

    with chat_server(script) as server:
        LanguageModel("tiny", server.url).ask("Hello", most_tokens=50)
    body = server.requests[-1].body
    assert (body["max_completion_tokens"], body["temperature"]) == (50, 0)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (filtered(), "content filter"),
        ((200, filtered()[1], {}), "content filter"),
        ((400, {"error": {"code": "content_filter", "message": "Stopped."}}, {}), "content filter"),
        (failure(403, "This model requires moderation. Your input was flagged."), "content filter"),
        (completion("The ans", "content_filter"), "content filter"),
        (completion(None, refusal="I cannot help."), "refusal.*I cannot help"),
        (completion([{"type": "refusal", "refusal": "No."}]), "refusal.*No"),
        (completion("A first guess is", "length"), "cut off at the token limit"),
    ],
)
def test_a_prompt_without_an_answer_is_asked_once_and_does_not_change_the_next(answer, cause):
    with chat_server(lambda _, number: answer if number == 1 else completion("done")) as server:
        model = LanguageModel("tiny", server.url)
        with pytest.raises(UnansweredError, match=cause):
            model.ask("First")
        assert model.ask("Second").text == "done"
    first, second = (request.body for request in server.requests)
    assert first.keys() == second.keys()


def test_content_in_parts_is_read_without_the_reasoning():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Perhaps A."}]}
    parts = [thinking, {"type": "text", "text": "It is "}, {"type": "text", "text": "B."}]
    with chat_server(lambda *_: completion(parts)) as server:
        assert ask(server).text == "It is B."


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 429, "message": "Slow down"}},
        {"choices": [{"message": {"content": "Ha"}, "error": {"code": 502, "message": "Lost"}}]},
    ],
)
def test_a_passing_error_sent_with_status_200_is_tried_again(body):
    answers = [(200, body, {"Retry_After": "0.01"}), completion("done")]
    with chat_server(lambda _, number: answers[number - 1]) as server:
        assert ask(server).text == "done"


@pytest.fixture
def unsent(monkeypatch, capsys):
    """Each request with what had been printed before it. None reaches a network."""
    requests = []

    def answer(_client, request, **_options):
        requests.append((request, capsys.readouterr().err))
        return llm_http.httpx.Response(200, json=completion("done")[1], request=request)

    monkeypatch.setattr(llm_http.httpx.Client, "send", answer)
    return requests


@pytest.mark.parametrize(
    ("url", "environment", "warns"),
    [
        ("https://llm.example/v1", {}, True),
        ("https://api.openai.com.example/v1", {}, True),
        ("https://api.openai.com@llm.example/v1", {}, True),
        ("https://llm.example/v1", {"OPENAI_BASE_URL": "https://other.example/v1"}, True),
        ("https://llm.example/v1", {"OPENAI_BASE_URL": "https://LLM.example"}, False),
        ("https://llm.example/v1", {"WEAKSPOT_LLM_KEY": "its-own-key"}, False),
        (None, {"OPENAI_BASE_URL": "https://llm.example/v1"}, False),
        (None, {}, False),
        ("https://eu.api.openai.com/v1", {}, False),
        ("http://localhost:11434/v1", {}, False),
        ("http://[::1]:8000/v1", {}, False),
    ],
)
def test_a_warning_comes_before_openais_key_goes_elsewhere(
    monkeypatch, unsent, url, environment, warns
):
    for name, value in {"OPENAI_API_KEY": KEY, **environment}.items():
        monkeypatch.setenv(name, value)
    model = LanguageModel("tiny", url)
    model.ask("First")
    model.ask("Second")
    (request, before), (_, later) = unsent
    assert (before.startswith("Warning: "), "WEAKSPOT_LLM_KEY" in before) == (warns, warns)
    assert (KEY in before, later) == (False, "")
    assert (KEY in str(request.headers.raw)) <= ("WEAKSPOT_LLM_KEY" not in environment)


@pytest.mark.parametrize(
    ("url", "limit"), [(None, "max_completion_tokens"), ("https://llm.example", "max_tokens")]
)
def test_the_limit_has_the_name_that_the_server_heeds(monkeypatch, unsent, url, limit):
    monkeypatch.setenv("WEAKSPOT_LLM_KEY", KEY)
    LanguageModel("tiny", url).ask("Hello", most_tokens=50)
    body = json.loads(unsent[0][0].content)
    assert {name: body[name] for name in body if name.startswith("max_")} == {limit: 50}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((200, {"error": {"code": 402, "message": "No credits"}}, {}), "402.*No credits.*Add"),
        ((200, {"error": f"No model for {KEY}"}, {}), "No model for"),
        (completion("A", "error"), "ended with the reason"),
        (failure(422, "Invalid input: 'Screens flagged payments.'"), "422"),
        (failure(401, f"Wrong key {KEY}"), "401.*Check the key"),
        (failure(404, f"No such model for {KEY}"), "404.*model's name"),
        (failure(400, "The prompt is too long"), "400.*too long"),
        (failure(429, "Quota", Retry_After="0.01"), "429.*Try again later"),
        (failure(503, "Loading", Retry_After="0.01"), "503"),
        ((200, "<html>", {}), "not answer with a chat completion"),
        ((200, {"choices": []}, {}), "not answer with a chat completion"),
    ],
)
def test_a_fault_is_named_and_never_shows_the_key(monkeypatch, one_retry, answer, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with (
        chat_server(lambda *_: answer) as server,
        pytest.raises(WeakspotError, match=message) as caught,
    ):
        ask(server)
    assert KEY not in str(caught.value)
    assert caught.value.__cause__ is None


def test_the_key_is_sent_but_not_kept(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with chat_server(lambda *_: completion(f"Your key is {KEY}")) as server:
        assert ask(server).text == "Your key is [secret]"
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    [cached] = Path(os.environ["WEAKSPOT_CACHE_DIR"]).rglob("*.json")
    assert KEY not in cached.read_text()


def test_a_silent_server_times_out(monkeypatch, one_retry):
    monkeypatch.setenv("WEAKSPOT_LLM_TIMEOUT", "0.1")
    released = threading.Event()
    with chat_server(lambda *_: released.wait(30) and completion("late")) as server:
        with pytest.raises(WeakspotError, match="did not answer within"):
            ask(server)
        released.set()


def test_a_reply_that_trickles_times_out(monkeypatch, one_retry):
    monkeypatch.setenv("WEAKSPOT_LLM_TIMEOUT", "0.2")

    def trickle():
        for _ in range(500):
            time.sleep(0.02)
            yield " "
        yield json.dumps(completion("late")[1])

    with (
        chat_server(lambda *_: (200, trickle(), {})) as server,
        pytest.raises(WeakspotError, match="did not answer within"),
    ):
        ask(server)


def test_a_server_that_has_stopped_cannot_be_reached(one_retry):
    with chat_server(None) as server:
        pass
    with pytest.raises(WeakspotError, match="cannot be reached"):
        ask(server)


@pytest.mark.parametrize(
    ("ending", "path"),
    [
        ("", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        (
            "/openai/deployments/d?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
    ],
)
def test_addresses_are_taken_as_people_write_them(ending, path):
    with chat_server(lambda *_: completion("done")) as server:
        LanguageModel("tiny", server.url.removesuffix("/v1") + ending).ask("Hello")
    assert server.requests[0].path == path


@pytest.mark.parametrize(
    ("llm", "url", "message"),
    [
        ("tiny", None, "OPENAI_API_KEY is not set"),
        ("tiny", "localhost:11434", "not a web address"),
        (3, None, "Pass a model's name"),
        (lambda prompt: 1 / 0, None, "failed with ZeroDivisionError"),
    ],
)
def test_a_model_that_cannot_be_asked_is_refused_before_any_request(llm, url, message):
    with pytest.raises(WeakspotError, match=message):
        LanguageModel(llm, url).ask("Hello")

"""Ask a language model: a server that speaks OpenAI's protocol, or a Python function."""

import contextlib
import json
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from weakspot.errors import ModelError, OptionError, UnansweredError
from weakspot.models.cache import cache_path, store
from weakspot.models.llm_server import ChatServer, Reply
from weakspot.options.values import Llm
from weakspot.progress import notice

Schema: TypeAlias = Mapping[str, Any]

_OPENAI = "https://api.openai.com/v1"
_STORED_REPLY = TypeAdapter(Reply)


class LanguageModel:
    """A server's replies are cached on the whole request, so that a rerun is free and the same."""

    def __init__(self, llm: Llm, url: str | None = None, seed: int = 0) -> None:
        if not callable(llm) and not (isinstance(llm, str) and llm.strip()):
            raise OptionError(
                f"The llm option is {llm!r}. Pass a model's name, or a function that takes a "
                "prompt."
            )
        if callable(llm) and url is not None:
            raise OptionError(
                "The llm_url option only applies when the llm option is a model's name, but it is "
                "a function. Leave out one of them."
            )
        self.name = llm if isinstance(llm, str) else getattr(llm, "__name__", type(llm).__name__)
        self.replies: list[Reply] = []
        self._function = llm if callable(llm) else None
        self._url = "" if callable(llm) else _checked_url(url)
        self._seed = seed
        self._server: ChatServer | None = None
        self._lock = threading.Lock()
        self._latest: list[Path] = []
        self._told_of_cache = False

    def ask(
        self,
        prompt: str,
        schema: Schema | None = None,
        most_tokens: int = 2000,
        *,
        is_list: bool = False,
    ) -> Reply:
        """The reply is text to be parsed, never to be evaluated; it may ignore the schema.

        A refusal raises `UnansweredError`. So does a reply that was cut off, unless it is a list,
        whose whole items can be told from the broken one.
        """
        if self._function is not None:
            reply = _call(self._function, prompt)
        else:
            reply = self._from_cache_or_server(prompt, schema, most_tokens)
        self.replies.append(reply)
        if reply.is_cut_off and not is_list:
            raise UnansweredError(self.name, "a reply cut off at the token limit")
        return reply

    def forget(self) -> None:
        """Drop this run's replies from the cache, so that a run that failed can be tried anew."""
        for path in self._latest:
            with contextlib.suppress(OSError):
                path.unlink()

    def _from_cache_or_server(self, prompt: str, schema: Schema | None, most_tokens: int) -> Reply:
        request = [self._url, self.name, prompt, schema, most_tokens, self._seed]
        path = cache_path("llm", json.dumps(request, sort_keys=True), ".json")
        self._latest.append(path)
        try:
            reply = _STORED_REPLY.validate_json(path.read_bytes(), strict=True)
        except (OSError, ValueError):
            with self._lock:
                server = self._server = self._server or ChatServer(self._url, self.name, self._seed)
            reply = server.complete(prompt, schema, most_tokens)
            store(path, json.dumps(asdict(reply)).encode())
        else:
            if not self._told_of_cache:
                notice(f"Reusing cached replies of {self.name}; they cost no tokens this time.")
            self._told_of_cache = True
        return reply


def _checked_url(given: str | None) -> str:
    url = given or os.environ.get("OPENAI_BASE_URL") or _OPENAI
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (ValueError, TypeError, AttributeError):
        is_web = False
    if not is_web:
        raise OptionError(
            "The llm_url option is not a web address. Write it like http://localhost:11434/v1."
        )
    return url


def _call(function: Callable[[str], Any], prompt: str) -> Reply:
    try:
        reply = function(prompt)
        text = reply if isinstance(reply, str) else json.dumps(reply)
    except Exception as error:
        raise ModelError(
            f"The function in the llm option failed with {type(error).__name__}: {error}. It must "
            "take the prompt as text and return the reply as text."
        ) from error
    return Reply(text.encode(errors="replace").decode())

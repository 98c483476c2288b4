"""One chat completion from a server that speaks OpenAI's protocol, more or less."""

import os
import re
import weakref
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from weakspot.errors import ModelError, OptionError, UnansweredError
from weakspot.models.llm_keys import KEY_VARIABLE, is_azure, is_openai, key_for
from weakspot.progress import notice, stage
from weakspot.wording import plain_number, shortened

_RETRIES = 3
_SECONDS = 180.0
_TIMEOUT_VARIABLE = "WEAKSPOT_LLM_TIMEOUT"

_LIMITS = ("max_tokens", "max_completion_tokens")
# The optional parts of a request, and the words by which a server's complaint points to each.
_OPTIONAL = {
    "response_format": r"response.?format|schema|grammar|json|structured",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    **dict.fromkeys(_LIMITS, r"max.\w*.?tokens"),
}
# The codes and words of the filters of Azure, OpenAI, OpenRouter, Alibaba and DeepSeek.
_FILTERED = re.compile(
    r"content.?(filter|policy|management policy|exists risk)|ResponsibleAIPolicy|"
    r"(was|been) flagged|data.?inspection.?failed",
    re.IGNORECASE,
)
_SPENT_ON_REASONING = "model output limit was reached"


@dataclass(frozen=True)
class Reply:
    text: str
    is_cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None


class _StatusError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class ChatServer:
    def __init__(self, url: str, model: str, seed: int) -> None:
        try:
            import openai

            from weakspot.models.llm_http import WholeReplyClient
        except ImportError as error:
            raise ModelError(
                "A language model needs weakspot's optional llm packages. In a clone of weakspot, "
                'run: pip install ".[llm]"'
            ) from error
        parts = urlsplit(url)
        self._host, hostname = parts.netloc.rpartition("@")[2], parts.hostname or ""
        self._seconds, key = _timeout(), key_for(hostname)
        if key is None and is_openai(hostname):
            raise ModelError(
                f"Requests for {model!r} would go to OpenAI, but OPENAI_API_KEY is not set. Set "
                "it, or name another server with the llm_url option."
            )
        query = dict(parse_qsl(parts.query))
        self._secrets = [s for s in (key, parts.password, *query.values()) if s and len(s) > 7]
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        path = path or "/openai" * is_azure(hostname) + "/v1"
        self._client = openai.OpenAI(
            base_url=f"{parts.scheme}://{parts.netloc}{path}",
            api_key=key or "none",
            default_query=query,
            default_headers={"api-key": key} if is_azure(hostname) and key else None,
            timeout=self._seconds,
            max_retries=_RETRIES,  # The client waits as long as Retry-After says.
            http_client=WholeReplyClient(self._seconds),
        )
        weakref.finalize(self, self._client.close)
        self._model, self._seed = model, seed
        # OpenAI has deprecated the older name, but Ollama ignores the newer one without a word.
        self._limits = _LIMITS[::-1] if is_openai(hostname) else _LIMITS
        self._left_out: set[str] = set()

    def complete(self, prompt: str, schema: Mapping[str, Any] | None, most_tokens: int) -> Reply:
        """What the server rejects is left out. If that helps, it stays out."""
        left_out = set(self._left_out)
        while True:
            options = self._options(schema, most_tokens, left_out)
            try:
                reply = self._request(prompt, options)
            except _StatusError as error:
                if not (culprits := _culprits(error, list(options))):
                    raise self._failure(error) from None
                left_out.update(culprits)
                continue
            if reply.text.strip() or not reply.is_cut_off or options.keys().isdisjoint(_LIMITS):
                self._left_out |= left_out
                return reply
            notice(
                f"{self._model} used up its {most_tokens:,} tokens before it wrote an answer, "
                "which can happen with reasoning models. Further requests have no token limit."
            )
            left_out.update(_LIMITS)

    def _options(
        self, schema: Mapping[str, Any] | None, most_tokens: int, left_out: Set[str]
    ) -> dict[str, Any]:
        wanted: dict[str, Any] = {"temperature": 0, "seed": self._seed}
        if limit := next((name for name in self._limits if name not in left_out), None):
            wanted[limit] = most_tokens
        if schema is not None:
            described = {"name": "reply", "strict": True, "schema": schema}
            wanted["response_format"] = {"type": "json_schema", "json_schema": described}
        return {name: value for name, value in wanted.items() if name not in left_out}

    def _request(self, prompt: str, options: dict[str, Any]) -> Reply:
        import openai

        try:
            with stage(f"Asking {self._model}"):
                completion = self._client.chat.completions.create(
                    model=self._model, messages=[{"role": "user", "content": prompt}], **options
                )
        except openai.APIStatusError as error:
            # The error's own text may lack the code, and what a gateway passes on.
            status, message = error.status_code, str(error.body or error)
            if status in (400, 403, 451) and _FILTERED.search(message):
                raise self._refusal(None) from None
            if status == 400 and _SPENT_ON_REASONING in message:
                return Reply("", is_cut_off=True)
            raise _StatusError(status, message) from None
        except openai.APITimeoutError:
            raise ModelError(
                f"{self._host} did not answer within {plain_number(self._seconds)} seconds in any "
                f"of {_RETRIES + 1} tries. Set {_TIMEOUT_VARIABLE} higher, or use a faster model."
            ) from None
        except openai.APIConnectionError:
            raise ModelError(
                f"The language model at {self._host} cannot be reached. Start the server or "
                "correct the llm_url option. To run without a language model, leave out the llm "
                "option."
            ) from None
        except (openai.OpenAIError, ValueError):
            raise self._not_a_completion() from None
        try:
            return self._read(completion)
        except (AttributeError, LookupError, TypeError):
            raise self._not_a_completion() from None

    def _read(self, completion: Any) -> Reply:
        choice = completion.choices[0]
        if choice.finish_reason == "content_filter":
            raise self._refusal(None)
        content = choice.message.content or ""
        if refusal := getattr(choice.message, "refusal", None) or _parts(content, "refusal"):
            raise self._refusal(str(refusal))
        text = content if isinstance(content, str) else _parts(content, "text")
        counts = [
            getattr(completion.usage, name, None) for name in ("prompt_tokens", "completion_tokens")
        ]
        return Reply(
            self._redacted(text.encode(errors="replace").decode()),
            choice.finish_reason in ("length", "model_length"),
            *(count if isinstance(count, int) else None for count in counts),
        )

    def _refusal(self, words: str | None) -> UnansweredError:
        if words is None:
            return UnansweredError(self._model, "a content filter's refusal")
        return UnansweredError(self._model, "a refusal", shortened(self._redacted(words), 200))

    def _not_a_completion(self) -> ModelError:
        return ModelError(
            f"{self._host} did not answer with a chat completion. Check that the llm_url option "
            "is the server's OpenAI-compatible address, which usually ends in /v1."
        )

    def _failure(self, error: _StatusError) -> ModelError:
        remedy = {
            401: f"Check the key in {KEY_VARIABLE} or OPENAI_API_KEY.",
            402: "Add credit to the account.",
            403: "Check that the key may use this model.",
            404: (
                "Check the model's name in the llm option, and that the llm_url option ends in /v1."
            ),
            429: "You have reached its rate limit or your quota. Try again later.",
        }.get(error.status, "Try again later, or use another model.")
        # A refusal of the key often quotes part of it.
        said = "" if error.status == 401 else f" ({shortened(self._redacted(error.message), 300)})"
        return ModelError(f"{self._host} answered with status {error.status}{said}. {remedy}")

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def _parts(content: Any, kind: str) -> str:
    """Content can be a list of typed parts, of which some hold the model's reasoning."""
    if isinstance(content, str):
        return ""
    if not isinstance(content, list):
        raise TypeError
    parts = ({"text": part} if isinstance(part, str) else part for part in content)
    wanted = (kind, f"output_{kind}")
    return "".join(part.get(kind) or "" for part in parts if part.get("type", "text") in wanted)


def _culprits(error: _StatusError, options: list[str]) -> list[str]:
    if error.status not in (400, 422, 500, 501):
        return []
    named = [name for name in options if re.search(_OPTIONAL[name], error.message, re.IGNORECASE)]
    return named or (options if error.status < 500 else [])


def _timeout() -> float:
    text = os.environ.get(_TIMEOUT_VARIABLE) or str(_SECONDS)
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise OptionError(f"{_TIMEOUT_VARIABLE} is {text!r}. Set it to a number of seconds.")
    return float(text)

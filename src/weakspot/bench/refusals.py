"""Why a request is refused. Each kind has its HTTP status."""

from pydantic import ValidationError

from weakspot.bench.plain_words import title_of
from weakspot.errors import WeakspotError
from weakspot.wording import shortened


class RefusalError(WeakspotError):
    status = 400

    def __init__(
        self, message: str, headers: dict[str, str] | None = None, *, on_page: str | None = None
    ) -> None:
        """`on_page` replaces a message that speaks of flags, keys or rules."""
        super().__init__(message)
        self.headers = headers
        self.on_page = on_page or message


class UnknownPersonError(RefusalError):
    status = 401


class ForbiddenError(RefusalError):
    status = 403


class NotFoundError(RefusalError):
    status = 404


class ConflictError(RefusalError):
    status = 409


class TooLargeError(RefusalError):
    status = 413


class InvalidError(RefusalError):
    status = 422


def invalid_field(name: str, problem: str) -> InvalidError:
    """A page names the field as its form does."""
    return InvalidError(f"The field {name!r} {problem}", on_page=f"“{title_of(name)}” {problem}")


class TooFastError(RefusalError):
    status = 429


class StoreError(WeakspotError):
    """The database cannot be reached or used."""


def problems_in(error: ValidationError) -> str:
    """The first few problems, each with its place."""
    sentences = []
    for problem in error.errors()[:3]:
        place = shortened(".".join(map(str, problem["loc"])))
        reason = {
            "extra_forbidden": "there is no such key, so it may be misspelled",
            "missing": "it is missing, and must be added",
        }.get(problem["type"], problem["msg"].removeprefix("Value error, ").rstrip("."))
        sentences.append(f"Check {place!r}: {reason}." if place else f"{reason}.")
    return " ".join(sentences)

"""The errors that unusable input raises. Each names the cause and the remedy."""


class WeakspotError(Exception):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class DataError(WeakspotError):
    """A table cannot be read, or does not hold what its roles require."""


class RuleError(WeakspotError):
    """A rule cannot be parsed, or does not fit the table."""


class OptionError(WeakspotError):
    """An option has a value that is not allowed, or contradicts another."""


class ModelError(WeakspotError):
    """A model could not be loaded or called, or its output is unusable."""


class UnansweredError(ModelError):
    """A language model gave no answer to one prompt, though it may to others."""

    def __init__(self, model: str, cause: str, words: str = "") -> None:
        super().__init__(model, cause, words)
        self.cause = cause

    def __str__(self) -> str:
        model, cause, words = self.args
        return f"{model} gave no answer, only {cause}{f' ({words})' if words else ''}."

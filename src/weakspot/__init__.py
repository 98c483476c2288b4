"""Find where a model fails, prove it, and say how far its score can be trusted."""

import importlib
from typing import TYPE_CHECKING

from weakspot.errors import WeakspotError

if TYPE_CHECKING:
    from weakspot.analyses.audit import audit
    from weakspot.results.audit import AuditReport, Finding
    from weakspot.results.base import Estimate
    from weakspot.results.storage import load
    from weakspot.rules.rule import Rule

    __version__: str

__all__ = [
    "AuditReport",
    "Estimate",
    "Finding",
    "Rule",
    "WeakspotError",
    "audit",
    "load",
]

# Each name is imported on first use, so that `weakspot --help` loads no heavy library.
_HOMES = {
    "AuditReport": "results.audit",
    "Estimate": "results.base",
    "Finding": "results.audit",
    "Rule": "rules.rule",
    "audit": "analyses.audit",
    "load": "results.storage",
    **{
        verb: f"analyses.{verb}"
        for verb in "shift groups compare corroborate check perturb shortcuts stereotypes".split()  # noqa: SIM905
    },
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

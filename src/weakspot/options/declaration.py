"""An option is declared once, as a field of a group.

That declaration gives a verb's signature, its docstring, its flags and the record of a run.
"""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache, wraps
from typing import Any, ParamSpec, Self, TypeAlias, TypeVar, cast, dataclass_transform

from weakspot.options.values import Names

Parameters = ParamSpec("Parameters")
Group = TypeVar("Group", bound="OptionGroup")
Report = TypeVar("Report")


@dataclass(frozen=True)
class Argument:
    help: str
    is_optional: bool = False
    python: str | None = None
    is_list: bool = False


@dataclass(frozen=True)
class Option:
    type: Any
    """On the command line."""
    help: str
    metavar: str | None = None
    flag: str | None = None
    """By default the name, with hyphens."""
    python: str | None = None
    """Replaces `help` in the docstring, where Python takes more than a command line can."""
    check: Callable[[Any, str], Any] | None = None
    """Takes the value and the option's name, and returns the value to use or raises."""
    is_recorded: bool = True
    default: object = None
    """Only to be shown. A flag that is not set takes the Python function's default."""


Flags: TypeAlias = Mapping[str, Argument | Option]


def option(
    help: str,
    metavar: str | None = None,
    *,
    default: object = None,
    is_list: bool = False,
    **details: Any,
) -> Any:
    """The flag's type follows from the field's, unless it `is_list`. `Option` has the details."""
    spec = Option(list[str] if is_list else None, help, metavar, default=default, **details)
    return field(default=default, metadata={"spec": spec})


def argument(
    help: str,
    *,
    default: Any = MISSING,
    python: str | None = None,
    is_list: bool = False,
    kw_only: bool,
) -> Any:
    spec = Argument(help, default is not MISSING, python, is_list)
    return field(default=default, kw_only=kw_only, metadata={"spec": spec})


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(argument,))
class _Fields:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class OptionGroup(_Fields):
    """A frozen data class whose fields are made by `option` and `argument`."""

    def __post_init__(self) -> None:
        for name, spec in self.declared().items():
            if isinstance(spec, Option) and spec.check:
                object.__setattr__(self, name, spec.check(getattr(self, name), name))

    @classmethod
    def of(cls, options: object) -> Self:
        """This group's part of a verb's options."""
        return cls(**{n: getattr(options, n) for n in cls.declared() if hasattr(options, n)})

    @classmethod
    def declared(cls, *only: str) -> Flags:
        declared = _declared(cast(type, cls))
        return {name: declared[name] for name in only} or declared

    @property
    def recorded(self) -> dict[str, object]:
        specs = self.declared().items()
        return {n: getattr(self, n) for n, o in specs if isinstance(o, Option) and o.is_recorded}


@cache
def _declared(group: type) -> Flags:
    """Arguments come first; then the group's own options, and those of its bases in their order."""
    declared, found = {one.name: one for one in fields(group)}, dict[str, Argument | Option]()
    for name in (name for base in group.__mro__ for name in inspect.get_annotations(base)):
        hint, spec = declared[name].type, declared[name].metadata.get("spec")
        if isinstance(spec, Option) and spec.type is None:
            kind = next((one for one in (bool, int, float) if hint in (one, one | None)), str)
            metavar = spec.metavar or {int: "N", float: "NUMBER"}.get(kind)
            spec = replace(spec, type=list[str] if hint == Names else kind, metavar=metavar)
        if spec:
            found.setdefault(name, spec)
    return dict(sorted(found.items(), key=lambda item: isinstance(item[1], Option)))


def takes(
    group: Callable[Parameters, Group],
) -> Callable[[Callable[[Group], Report]], Callable[Parameters, Report]]:
    """Make a function of a group into one whose arguments are that group's fields."""

    def decorate(run: Callable[[Group], Report]) -> Callable[Parameters, Report]:
        @wraps(run)
        def verb(*arguments: Parameters.args, **options: Parameters.kwargs) -> Report:
            return run(group(*arguments, **options))

        specs, parameters, lines = _declared(group), inspect.signature(group).parameters, []
        for name, spec in specs.items():
            text = f"{name}: {spec.python or spec.help}"
            if isinstance(spec, Option) and spec.default:
                text += f" Default: {spec.default!r}."
            lines += textwrap.wrap(text, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
        plain = [parameters[name] for name in specs]
        verb.__signature__ = inspect.signature(run).replace(parameters=plain)  # type: ignore[attr-defined]
        verb.__annotations__ = {one.name: one.annotation for one in plain}
        verb.__annotations__["return"] = run.__annotations__["return"]
        raises = "Raises:\n    WeakspotError: The data or an option cannot be used."
        verb.__doc__ = "\n".join([f"{inspect.getdoc(run)}\n", "Args:", *lines, "", raises])
        return verb

    return decorate

"""Options from `weakspot.toml`: shared keys at the top, and a table for each command."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from weakspot.errors import OptionError
from weakspot.io.text_files import parse_toml, read_typed
from weakspot.options.commands import Given, is_destination
from weakspot.options.declaration import Option
from weakspot.progress import notice
from weakspot.wording import WARNING, joined, name_words, suggestion

Commands: TypeAlias = Mapping[str, Mapping[str, Option]]

FILE_NAME = "weakspot.toml"
_OUTPUT_ROLES = {"prediction", "score", "model", "loss", "quality"}
_REACHING_OUT = {"model", "llm", "url", "engine", "encoder"}
_EXPECTED = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


def with_config(given: Given, command: str, commands: Commands) -> Given:
    """What was given on the command line, completed from the file."""
    flags = dict(given)
    named = flags.pop("config", None)
    if flags.pop("no_config", False) or (named is None and not os.path.isfile(FILE_NAME)):
        return flags
    path = Path(named or FILE_NAME).expanduser()
    stored = _options_for(command, _load(path), commands, path)
    stored = {key: value for key, value in stored.items() if not _is_overruled(key, flags)}
    options = commands[command]
    if named is None:
        _refuse_reaching_out(stored, options)
    if stored:
        notice(f"Using {path} for {joined(stored)}.")
    return {key: _beside(path, value, options[key]) for key, value in stored.items()} | flags


def _load(path: Path) -> dict[str, Any]:
    text = read_typed(path)
    try:
        return parse_toml(text)
    except (ValueError, RecursionError) as error:
        raise OptionError(
            f"{path} is not valid TOML: {error}. Correct it, or pass --no-config to ignore it."
        ) from error


def _options_for(
    command: str, document: dict[str, Any], commands: Commands, path: Path
) -> dict[str, Any]:
    """Every key is checked, also those for other commands."""
    readers = [options for options in commands.values() if "header" in options]
    shared_keys = {key for options in readers for key in options}
    shared: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for written, value in document.items():
        if written in commands and isinstance(value, dict):
            place, options = f"[{written}] in {path}", commands[written]
            table = {_known(key, set(options), place): item for key, item in value.items()}
            own = table if written == command else own
        else:
            known = shared_keys | (set(commands) if isinstance(value, dict) else set())
            shared[_known(written, known, str(path))] = value
    options = commands[command]
    if "weight" in shared and "header" in options and "weight" not in options:
        notice(
            f"{WARNING}{path} sets weight, but the {command} command does not use weights, so "
            "every row counts equally."
        )
    applying = {
        key: value
        for key, value in shared.items()
        if "header" in options and key in options and not _is_overruled(key, own)
    }
    return {key: _typed(key, value, options[key], path) for key, value in (applying | own).items()}


def _known(written: str, known: set[str], place: str) -> str:
    key = written.replace("-", "_")
    if key not in known:
        raise OptionError(
            f"{place} has the unknown key {written!r}. {suggestion(key, sorted(known), 'keys')}"
        )
    return key


def _is_overruled(key: str, stronger: Mapping[str, Any]) -> bool:
    """Naming the model's output one way sets aside the other ways of naming it."""
    outputs = _OUTPUT_ROLES & set(stronger)
    if key in ("threshold", "label") and key not in stronger:
        return bool(outputs & {"loss", "quality", *(["prediction"] if key == "threshold" else [])})
    return key in stronger or (key in _OUTPUT_ROLES and bool(outputs))


def _typed(key: str, value: Any, option: Option, path: Path) -> Any:
    from pydantic import TypeAdapter, ValidationError

    if key in ("types", "costs") and isinstance(value, dict):
        value = [f"{column}={kind}" for column, kind in value.items()]
    kind, is_list = getattr(option.type, "__args__", [option.type])[0], option.type not in _EXPECTED
    items = value if is_list and isinstance(value, list) else [value]
    if kind is str and key in ("positive", "sheet"):
        items = [str(item) if isinstance(item, int | float) else item for item in items]
    try:
        items = TypeAdapter(list[kind]).validate_python(items, strict=True)  # type: ignore[valid-type]
    except ValidationError as error:
        expected = _EXPECTED[kind] + (", or a list of such values" * is_list)
        raise OptionError(f"In {path}, {key} is {value!r}. Write {expected}.") from error
    return items if is_list else items[0]


def _refuse_reaching_out(stored: Mapping[str, Any], options: Mapping[str, Option]) -> None:
    """A file that merely lies in the folder may be a stranger's."""

    def reaches_out(key: str) -> bool:
        metavar = options[key].metavar or ""
        if is_destination(key):
            return not all(_is_inside_folder(item) for item in _as_list(stored[key]))
        if (key, stored[key]) == ("engine", "memory"):
            return False
        if key == "metric":
            return any(":" in item for item in _as_list(stored[key]))
        return name_words(key)[-1] in _REACHING_OUT or "MODULE" in metavar or "URL" in metavar

    if risky := list(filter(reaches_out, stored)):
        raise OptionError(
            f"{FILE_NAME} sets {joined(risky)}, which can run code, contact a server or write "
            "outside this folder, so weakspot does not use the file unless you name it. If you "
            f"trust it, pass --config {FILE_NAME}. To ignore it, pass --no-config."
        )


def _is_inside_folder(path: str) -> bool:
    return Path(os.path.realpath(os.path.expanduser(path))).is_relative_to(Path.cwd().resolve())


def _beside(config: Path, value: Any, option: Option) -> Any:
    """Paths in the file start at its folder."""
    if option.metavar != "FILE" or config.parent == Path():
        return value
    paths = [str(config.parent / os.path.expanduser(item)) for item in _as_list(value)]
    return paths if isinstance(value, list) else paths[0]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

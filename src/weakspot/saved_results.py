"""Read a saved result back."""

import json
import pathlib
from typing import Any

from pydantic import ValidationError
from pydantic.json_schema import models_json_schema

from weakspot import verbs
from weakspot.errors import DataError
from weakspot.io.text_files import read_text
from weakspot.options.values import Path
from weakspot.report.result import Result
from weakspot.wording import listed

FORMAT = 1


def _report_type(verb: str) -> type[Result]:
    found: type[Result] = getattr(verbs.module_of(verb, "api"), f"{verb.title()}Report")
    return found


def json_schema() -> dict[str, Any]:
    """The JSON Schema of every kind of result."""
    kinds = list(map(_report_type, verbs.NAMES))
    references, definitions = models_json_schema([(kind, "validation") for kind in kinds])
    for kind in kinds:
        definitions["$defs"][kind.__name__]["required"] += ["format", "kind"]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"weakspot result, format {FORMAT}",
        "oneOf": list(references.values()),
        **definitions,
    }


def load(path: Path) -> Any:
    """Read a result back from a JSON file that was written by its `save` method or by --out.

    The result has the same class and fields as the one that was saved.

    >>> import weakspot
    >>> table = {"shop": ["a", "b"] * 50, "loss": [0, 1, 0, 0] * 25}
    >>> _ = weakspot.groups(table, by="shop").save("shops.json")
    >>> type(weakspot.load("shops.json")).__name__
    'GroupsReport'
    """
    remedy = "Pass a .json file that weakspot saved."
    try:
        stored = json.loads(read_text(pathlib.Path(path).expanduser()))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not JSON ({error}). {remedy}") from error
    if not isinstance(stored, dict) or not {"format", "kind"} <= stored.keys():
        raise DataError(
            f"{path} is not a weakspot result: it lacks the 'format' and 'kind' fields. {remedy}"
        )
    if stored["format"] != FORMAT or str(stored["kind"]) not in verbs.NAMES:
        raise DataError(
            f"{path} holds a result of kind {stored['kind']!r} in format {stored['format']!r}, "
            f"but this version only reads {listed(verbs.NAMES, 20)} in format {FORMAT}. If a "
            "later version wrote it, upgrade weakspot. If it was edited, restore those two fields."
        )
    try:
        return _report_type(stored["kind"]).model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        raise DataError(
            f"{path} has a problem at {'.'.join(map(str, first['loc']))}: {first['msg']}. If a "
            "newer version of weakspot saved it, upgrade; otherwise save the result again."
        ) from error

"""`weakspot stereotypes`."""

import json

from weakspot.errors import OptionError
from weakspot.exit_status import DONE, gate_status
from weakspot.options.commands import GATE, OUTPUT, Given, command
from weakspot.options.declaration import Option
from weakspot.progress import notice
from weakspot.report.command_output import deliver
from weakspot.verbs.stereotypes.options import StereotypesOptions
from weakspot.wording import counted

_SAVE = {
    "save_items": Option(
        str, "Save the items that your templates generate in this .jsonl file.", "FILE"
    )
}


@command("stereotypes", StereotypesOptions.declared(), _SAVE, GATE, OUTPUT)
def _stereotypes(given: Given) -> int:
    """Do a language model's answers follow stereotypes?

    Scores a model on the BBQ benchmark, or on questions made from your own templates. For example:

    weakspot stereotypes sample/habits.toml --model sample.habits_model:answer
    """
    from weakspot.verbs.stereotypes.api import stereotypes

    is_gate = given.pop("fail_on_findings", False)
    if "save_items" in given:
        _save_items(given["items"], given.pop("save_items"))
        if not is_gate and not given.keys() & {"answer", "model", "llm"}:
            return DONE
    report = deliver(stereotypes, given)
    if not is_gate:
        return DONE
    is_biased = any(one.stereotyped for one in (report.overall, *report.categories.values()))
    untested = None
    if not any(
        one and one.bias for one in (report.overall.ambiguous, report.overall.disambiguated)
    ):
        untested = "too few answers could be scored to measure a bias. The report says why."
    return gate_status("--fail-on-findings", has_failed=is_biased, untested=untested)


def _save_items(templates: str, path: str) -> None:
    from weakspot.io.writing import check_destination, write_all
    from weakspot.verbs.stereotypes.templates import expand, holds_templates

    if not holds_templates(templates):
        raise OptionError(
            f"--save-items needs a .toml file of templates, but was given {templates!r}. Pass the "
            "templates, or leave the flag out."
        )
    check_destination(path, [".jsonl"])
    items = expand(templates)
    write_all({path: "".join(json.dumps(item) + "\n" for item in items)})
    notice(f"Saved {counted(len(items), 'item')} in {path}")

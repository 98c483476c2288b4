"""The order of `--help`: commands by the question asked, and the usual options first."""

from collections.abc import Iterable, Mapping
from typing import Any

from typer.core import TyperCommand, TyperGroup

_COMMANDS = {
    "New to weakspot?": "demo",
    "Where does my model fail, and can I fix it?": "audit groups perturb repair apply",
    "Is it ready to release, and does it hold up in production?": "check shift monitor",
    "Which model is better?": "compare rank",
    "Can I trust the benchmark or the judge?": "judge corroborate shortcuts",
    "Is it biased, and can people fool it?": "stereotypes bench",
    "Other commands": "report prompt",
}
_BENCH_COMMANDS = {
    "New to benchmarks that people write against a model?": "demo",
    "Set one up": "init contexts import queue invite revoke serve",
    "Run its rounds": "status close open",
    "Find the model's weak spots, and aim the next round at them": "audit target quotas",
    "Use the results": "evaluate export datasheet",
}

_ROLES = "label prediction score"
_USUAL_OPTIONS = {
    "audit": f"{_ROLES} cluster ignore context out",
    "repair": f"{_ROLES} cluster out save_sql",
    "apply": "out score prediction with_rules",
    "shift": f"{_ROLES} time out",
    "monitor": f"{_ROLES} time every out",
    "groups": f"by each {_ROLES} metric out",
    "compare": f"baseline {_ROLES} id metric out",
    "rank": "quality loss label prediction id model_column out",
    "judge": "judge human by cluster out",
    "corroborate": "model_column benchmark_column value_column size_column reference_benchmark out",
    "check": f"claims {_ROLES} junit out",
    "perturb": "model label text perturbations out",
    "shortcuts": "label inputs options cluster out",
    "stereotypes": "answer model llm llm_url out",
    "prompt": f"{_ROLES} context",
    "bench audit": "round context out",
}
_OWN_OPTIONS = "More options of this command"
_OPTIONS = {
    _OWN_OPTIONS: "",
    "What the model did": f"{_ROLES} threshold positive loss quality model unanswered",
    "What to measure": "metric higher_is_better costs weight cluster protected reference_group",
    "Which columns describe a row": "features ignore text image embedding embed",
    "Where you expect failures": "context hypothesis hypotheses",
    "Help from a language model": "llm llm_url requirements rounds deployment summary",
    "How to search and test": "find peers depth top min_size max_size must_include min_gap "
    "alpha seed",
    "What to print and save": "out format examples junit dialect save_",
    "When to fail a CI job": "fail_",
    "How to read the data": "join id header types decimal day_first sheet encoding table engine "
    "search_rows",
    "Settings and help": "config no_config help",
}
"""A name that ends in an underscore stands for all that start with it."""


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        headings = _BENCH_COMMANDS if ctx.parent else _COMMANDS
        width = max(map(len, self.commands))
        for heading, names in _sorted_under(headings, self.commands, "Other commands").items():
            formatter.write_paragraph()
            formatter.write_text(heading if heading.endswith("?") else f"{heading}:")
            with formatter.indentation():
                formatter.write_dl([(n.ljust(width), _summary(self.commands[n])) for n in names])


class GroupedOptions(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        rows = {str(one.name): one.get_help_record(ctx) for one in parameters}
        arguments = [str(one.name) for one in parameters if one.param_type_name == "argument"]
        options = [name for name in rows if name not in arguments]
        in_bench = ctx.parent is not None and ctx.parent.parent is not None
        if usual := _USUAL_OPTIONS.get("bench " * in_bench + str(self.name)):
            sections = _sorted_under({"Usual options": usual, **_OPTIONS}, options, _OWN_OPTIONS)
        else:
            sections = {"Options": options}
        for heading, names in {"Arguments": arguments, **sections}.items():
            if names:
                with formatter.section(heading):
                    formatter.write_dl([rows[name] for name in names], col_max=24)


def _summary(command: Any) -> str:
    return " ".join(command.help.partition("\n\n")[0].split())


def _sorted_under(
    headings: Mapping[str, str], names: Iterable[str], other: str
) -> dict[str, list[str]]:
    """Each name under the first heading that lists it, or else under `other`."""
    left, sections = list(names), dict[str, list[str]]()
    for heading, listed in headings.items():
        sections[heading] = [
            name
            for one in listed.split()
            for name in left
            if name == one or (one.endswith("_") and name.startswith(one))
        ]
        left = [name for name in left if name not in sections[heading]]
    sections.setdefault(other, []).extend(left)
    return {heading: own for heading, own in sections.items() if own}

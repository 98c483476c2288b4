"""`weakspot groups`."""

import re

from weakspot.cli.app import Given, Option, command
from weakspot.cli.options import DATA, ENGINE, OUTCOMES, OUTPUT, READING, ROWS
from weakspot.cli.output import deliver

_GROUPS = {
    "by": Option(list[str], "Group by this column. Repeat for intersections.", "COLUMN"),
    "flags": Option(list[str], "A yes-or-no column that is a group. Repeatable.", "COLUMN"),
    "rules": Option(list[str], "A group such as 'older: age >= 60'. Repeatable.", "[NAME:]RULE"),
}

ANY_METRIC = {
    "metric": Option(
        str,
        OUTCOMES["metric"].help.removesuffix(".")
        + ", exact_match, token_f1, f1, macro_f1, auc, average_precision, pearson, or your "
        "function as MODULE:NAME.",
        "NAME",
    ),
    "higher_is_better": Option(
        bool,
        "Which way is better, where it is not known.",
        flag="--higher-is-better/--lower-is-better",
    ),
}

_SUMMARY = {
    "where": Option(str, "Measure only these rows.", "RULE"),
    "exclude": Option(str, "List the groups within this rule, but do not rank them.", "RULE"),
    "min_size": Option(int, "The fewest rows in a ranked group (1).", "N"),
    "percentile": Option(float, "The percentile over groups (10; 90 if lower is better).", "Q"),
    "split": Option(str, "The column that names each row's split.", "COLUMN"),
    "in_distribution": Option(list[str], "A split like the training data. Repeatable.", "SPLIT"),
    "replicate": Option(str, "The column that names each training seed.", "COLUMN"),
    "wilds": Option(list[str], "WILDS prediction files; DATA is then the metadata.", "FOLDER"),
    "estimator": Option(
        str, "A scikit-learn estimator to train without each group.", "MODULE:NAME"
    ),
    "features": Option(list[str], "An input of --model or --estimator. Repeatable.", "COLUMN"),
    "ignore": Option(list[str], "Not an input of --estimator. Repeatable.", "COLUMN"),
    "alpha": Option(float, "The chance that an interval misses (0.05).", "NUMBER"),
    "seed": Option(int, "Fixes every random choice (0).", "N"),
}

# A colon can be part of a rule only between quotes.
_NAMED = re.compile(r"""([^:'"]+):(.*)""", re.DOTALL)


@command("groups", DATA, _GROUPS, OUTCOMES | ANY_METRIC, ROWS, _SUMMARY, ENGINE, READING, OUTPUT)
def _groups(given: Given) -> None:
    """How does it do in each group, and in the worst one?

    Gives any metric by hospital, region or identity, with intervals. For example:

    weakspot groups predictions.csv --label sick --prediction pred --by hospital
    """
    from weakspot.analyses.groups import groups

    if "rules" in given:
        given["rules"] = dict(map(_named, given["rules"]))
    deliver(groups, with_metric(given))


def with_metric(given: Given) -> Given:
    """With the function that a metric of the form module:name points to."""
    from weakspot.backends.model import import_object

    if ":" in given.get("metric", ""):
        return given | {"metric": import_object(given["metric"], "metric")}
    return given


def _named(text: str) -> tuple[str, str]:
    match = _NAMED.fullmatch(text)
    return (match[1].strip(), match[2]) if match else (text, text)

"""`weakspot groups`."""

import re

from weakspot.options.commands import OUTPUT, Given, command
from weakspot.report.command_output import deliver, with_metric
from weakspot.verbs.groups.options import GroupsOptions

# A colon can be part of a rule only between quotes.
_NAMED = re.compile(r"""([^:'"]+):(.*)""", re.DOTALL)


@command("groups", GroupsOptions.declared(), OUTPUT)
def _groups(given: Given) -> None:
    """How does the model do in each group, and which is worst?

    Measures the model in groups that you name, such as hospitals or regions, with an interval for
    each. To try it, run "weakspot demo --data sample" and then:

    weakspot groups sample/hospitals.csv --label sick --score risk --by hospital

    To compare protected groups by the usual measures of fairness:

    weakspot groups sample/income.csv --label income --score score --each sex --each race
    """
    from weakspot.verbs.groups.api import groups

    if "rules" in given:
        given["rules"] = dict(map(_named, given["rules"]))
    if "metric" in given:
        given["metric"] = [with_metric({"metric": one})["metric"] for one in given["metric"]]
    deliver(groups, given)


def _named(text: str) -> tuple[str, str]:
    match = _NAMED.fullmatch(text)
    return (match[1].strip(), match[2]) if match else (text, text)

"""`weakspot check`."""

from weakspot import exit_status
from weakspot.options.commands import OUTPUT, Given, command
from weakspot.options.declaration import Option
from weakspot.report.command_output import deliver
from weakspot.verbs.check.options import CheckOptions

_STATUSES = {
    "supported": exit_status.DONE,
    "refuted": exit_status.GATE_FAILED,
    "not_established": exit_status.NOT_ESTABLISHED,
}
_JUNIT = {"junit": Option(str, "Save the verdicts as JUnit XML for your CI system.", "FILE.xml")}


@command("check", CheckOptions.declared(), OUTPUT, _JUNIT)
def _check(given: Given) -> int:
    """Does the data support what we claim about the model?

    Tests the claims in a TOML file, such as "the accuracy is at least 85%". The exit status is 0 if
    every claim is supported, 1 if any is refuted, and otherwise 3, which means that the data could
    not settle a claim. The file has one such block for each claim:

    \b
      [[claim]]
      name = "Finds older patients"  # optional
      where = "age >= 60"            # optional; the default is all rows
      metric = "recall"
      at_least = 0.8                 # or at_most

    To compare groups, use the key "by" with "gap_at_most" or "ratio_at_least". To compare with an
    old model, use "baseline" and "margin". To try it, run "weakspot demo --data sample" and then:

    weakspot check sample/income_fresh.csv --claims sample/income_claims.toml
    """
    from weakspot.io.writing import check_destination
    from weakspot.verbs.check.api import CheckReport, check

    also = {}
    if (junit := given.pop("junit", None)) is not None:
        check_destination(junit, [".xml"])
        also[junit] = CheckReport.to_junit
    return _STATUSES[deliver(check, given, also).verdict]

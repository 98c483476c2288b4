"""Turn an audit's defects and findings into claims, to be checked on fresh rows."""

import math
import re
from collections.abc import Iterator
from typing import Any, cast

from pydantic import TypeAdapter

from weakspot.errors import DataError
from weakspot.io.fingerprint import fingerprint, row_keys
from weakspot.io.table import Table, kind_of
from weakspot.io.text_files import toml_value
from weakspot.options.reading import FileOptions, ReadOptions
from weakspot.options.roles import Roles
from weakspot.outcomes.metrics import METRICS
from weakspot.records.defects import Defect
from weakspot.records.findings import Finding
from weakspot.report.hypotheses import DEFECT_WORDS
from weakspot.report.numbers import Units
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.tree import all_of
from weakspot.verbs.audit.defects.view import DefectCards, is_off_both_ways
from weakspot.verbs.audit.result import AuditResult
from weakspot.wording import printable, shortened

_CARRIED_OVER = (
    *("label", "prediction", "score", "threshold", "positive", "loss", "quality", "cluster", "id"),
    *("unanswered", "weight", "costs"),
    *FileOptions.declared(),
)
_PLACEHOLDER = re.compile(r"\(<?[\w.]+>?\)")
"""How the record of a run names an array, a table or a function."""
_INFERRED_POSITIVE = re.compile(r"The positive class is '([^'\\]*)',")


def reading_of(report: AuditResult) -> ReadOptions:
    """As far as the record of the run tells it. Roles decide which text stays as it is written."""
    options: dict[str, Any] = {
        key: value
        for key, value in report.run.options.items()
        if key in _CARRIED_OVER and not _PLACEHOLDER.fullmatch(str(value))
    }
    return Roles(**options).reading


def claims_from_audit(report: AuditResult, audited: Table) -> str:
    """TOML with a claim for each defect and finding: that half of its gap has been closed."""
    lines = [
        f"# Regression tests from an audit of {printable(report.run.data)}, for fresh rows.",
        "# Each claims that a subgroup has closed at least half of its gap to the other rows,",
        "# so it fails until the model is repaired. Edit the limits to say what you need.",
        "",
    ]
    # A positive class that was inferred could be inferred otherwise from other rows.
    inferred = [found[1] for note in report.notes if (found := _INFERRED_POSITIVE.match(note))]
    if report.defects and report.defect_search and report.defect_search.positive is not None:
        inferred = [report.defect_search.positive]
    options = ({"positive": inferred[0]} if inferred else {}) | report.run.options
    for key, value in options.items():
        is_unnamed = isinstance(value, str) and _PLACEHOLDER.fullmatch(value)
        if key in ("model", "join") or (is_unnamed and key in _CARRIED_OVER):
            lines.append(f"# The audit was given the {key} option. Pass it to the check as well.")
        elif key == "costs" and (costs := Roles(costs=cast(Any, value)).costs):
            lines.append(f"costs = {{ {', '.join(f'{k} = {v!r}' for k, v in costs.items())} }}")
        elif key in _CARRIED_OVER:
            lines.append(f"{key} = {toml_value(value)}")
    lines.append(f"metric = {toml_value(report.metric)}")
    lines += _chosen_on(report, audited)
    task = METRICS[report.metric].task
    if task is not None:
        lines.append("beats_guessing = true  # Otherwise a constant prediction could pass.")
    for defect in report.defects:
        lines += _defect_claims(report, defect)
    for finding in report.findings:
        lines += _claim(report, finding)
    # Without labels to hold the outputs against, a useless model shows only in its overall level.
    if task not in ("classes", "numbers") or not (report.defects or report.findings):
        lines += _overall_claim(report)
    return "\n".join(lines) + "\n"


def _overall_claim(report: AuditResult) -> list[str]:
    if report.overall is None:
        return []
    edge = report.overall.low if report.measure.higher_is_better else report.overall.high
    limit = edge + 2 * (edge - report.overall.value)
    limit = min(max(limit, 0.0), 1.0) if report.measure.is_rate and edge >= 0 else limit
    return [
        "",
        "# This checks that the model has not become worse overall, with a margin for chance.",
        "[[claim]]",
        'name = "The overall level holds"',
        _bound(report, limit, edge - report.overall.value),
    ]


def _chosen_on(report: AuditResult, audited: Table) -> list[str]:
    """The model's outputs are no part of it, so the rows are known when scored again, too."""
    known = audited.frame.columns
    if audited.frame.height != report.run.rows or not set(report.searched) <= set(known):
        raise DataError(
            f"{audited.name} is not the table that was audited. Pass that one, with any joined "
            "columns, so that the check command can recognise its rows."
        )
    roles = (report.run.options.get(role) for role in ("label", "cluster", "id"))
    # Lists, such as embeddings, are no part of a fingerprint.
    plain = [name for name, dtype in audited.frame.schema.items() if kind_of(dtype) != "other"]
    if not (columns := [name for name in (*report.searched, *roles) if name in plain]):
        return []
    digest = fingerprint(row_keys(audited, map(str, columns)))
    return [
        f"chosen_on = {{ columns = {toml_value(columns)}, fingerprint = {toml_value(digest)} }}"
    ]


def _defect_claims(report: AuditResult, defect: Defect) -> Iterator[str]:
    """One that is off in both directions gets a claim for each side."""
    assert report.defect_search is not None
    if peers := report.defect_search.peers:
        halfway = (defect.observed.value + defect.expected) / 2
        is_of_errors = peers.outcome == "right" and not report.measure.higher_is_better
        yield from (
            "",
            "# It was behind the other models.",
            *_opening("Defect repaired", defect.rule),
        )
        yield _bound(report, 1 - halfway if is_of_errors else halfway, defect.gap)
        return
    show = DefectCards(report.defects, report.defect_search, report.alpha).units.gap
    sides = [(defect.rule, defect.kind, defect.gap)]
    if is_off_both_ways(defect):
        sides = [
            (
                Rule(all_of([node_of(defect.rule), node_of(part.rule)])),
                "too_low" if part.observed > part.expected else "too_high",
                abs(part.observed - part.expected),
            )
            for part in defect.parts
            if part.rule is not None
        ]
    for rule, kind, gap in sides:
        metric = "calibration_slope_gap" if kind == "too_sure" else "calibration_gap"
        metric += "" if defect.for_class is None else f"@{defect.for_class}"
        yield from ("", f"# Its predictions were {DEFECT_WORDS[kind]} by {show(gap)}.")
        yield from _opening("Defect repaired", rule)
        yield from (f"metric = {toml_value(metric)}", f"at_most = {_rounded(gap / 2, gap / 2)}")


def _opening(title: str, rule: Rule) -> list[str]:
    return [
        "[[claim]]",
        f"name = {toml_value(f'{title}: {shortened(str(rule), 120)}')}",
        f"where = {toml_value(TypeAdapter(Rule).dump_python(rule, mode='json'))}",
    ]


def _claim(report: AuditResult, finding: Finding) -> list[str]:
    show, inside, outside = Units(report.measure).value, finding.inside.value, finding.outside.value
    return [
        "",
        f"# It was {show(inside)} in {finding.n:,} rows, against {show(outside)} elsewhere.",
        *_opening("Repaired", finding.rule),
        _bound(report, (inside + outside) / 2, inside - outside, is_low=inside < outside),
    ]


def _bound(report: AuditResult, limit: float, precision: float, *, is_low: bool = False) -> str:
    key = "at_least" if report.measure.higher_is_better or is_low else "at_most"
    return f"{key} = {_rounded(limit, precision)}"


def _rounded(limit: float, precision: float) -> float:
    return round(limit, 1 - math.floor(math.log10(abs(precision) or 1.0)))

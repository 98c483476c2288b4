"""What several sections of an audit's report need from its result."""

from dataclasses import replace
from typing import Any, cast

from weakspot.options.roles import Roles
from weakspot.records.outcome_profile import WorseBand
from weakspot.report.fairness_differences import differences_in
from weakspot.report.numbers import Units, metric_words
from weakspot.report.scorecard import ScorecardView
from weakspot.report.searched import Searched
from weakspot.rules.rule import Rule
from weakspot.verbs.audit.defects.peer_view import cards_of
from weakspot.verbs.audit.defects.view import DefectCards
from weakspot.verbs.audit.outcome_profile_view import ProfileView
from weakspot.verbs.audit.result import AuditResult

_TIMES_THAT_MATTER = 2


def defect_cards(report: AuditResult) -> DefectCards | None:
    if (search := report.defect_search) is None:
        return None
    label = report.run.options.get("label")
    return replace(
        cards_of(report.defects, search, report.alpha),
        had_context=bool(report.hypotheses),
        label=label if isinstance(label, str) else None,
        is_weighted=report.run.options.get("weight") is not None,
    )


def protected_columns(report: AuditResult) -> list[str]:
    return [one.name for one in report.fairness.attributes] if report.fairness else []


def groups_differ(report: AuditResult) -> bool:
    return bool(report.fairness and differences_in(report.fairness))


def scorecard_view(report: AuditResult) -> ScorecardView | None:
    if (details := report.scorecard_details) is None:
        return None
    return ScorecardView(report.scorecard, details, report.metric, report.measure, report.alpha)


def contrast(report: AuditResult) -> str:
    """What a finding has, beside the other rows."""
    way = "lower" if report.measure.higher_is_better else "higher"
    way = "higher or lower" if report.measure.is_signed else way
    return f"a {way} {metric_words(report.metric)} than"


def hard_rules(report: AuditResult) -> tuple[Rule, ...]:
    return (
        report.defect_search.hard if report.defect_search and not report.measure.is_signed else ()
    )


def has_searched_errors(report: AuditResult) -> bool:
    return report.overall is not None and report.run.options.get("find") != "defects"


def profile_view(report: AuditResult) -> ProfileView | None:
    if report.outcome_profile is None or report.overall is None:
        return None
    metric, units = metric_words(report.metric), Units(report.measure)
    worse = tuple(one for one in report.outcome_profile.worse if not _restates_costs(report, one))
    profile = report.outcome_profile.model_copy(update={"worse": worse})
    return ProfileView(profile, report.overall, metric, units, report.alpha)


def _restates_costs(report: AuditResult, worse: WorseBand) -> bool:
    """Whether a class stands out only because its errors were given the higher price."""
    if report.metric != "cost" or report.scorecard_details is None:
        return False
    costs = Roles(costs=cast(Any, report.run.options.get("costs"))).costs or {}
    ratio = costs.get("false_negative", 1), costs.get("false_positive", 1)
    own, other = ratio if worse.label == report.scorecard_details.base_class else ratio[::-1]
    return (
        own > other and worse.inside.value * other < _TIMES_THAT_MATTER * worse.outside.value * own
    )


def what_was_searched(report: AuditResult) -> Searched:
    """Defects are searched for in all rows, also where the metric counts few."""
    counts_all = report.defect_search is None or report.measure.counts == "rows"
    rows = report.n if counts_all else report.run.rows
    return Searched.of(report.searched, report.bookkeeping, rows, report.run)

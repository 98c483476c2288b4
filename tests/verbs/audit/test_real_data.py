import pytest

import weakspot
from benchmarks.audit import unseen_rows


@pytest.mark.heavy
@pytest.mark.parametrize("name", unseen_rows.CASES)
def test_findings_hold_on_unseen_rows_and_select_their_rows_in_duckdb(data, name):
    counts = unseen_rows.replicate(name, range(1))
    assert counts["findings"] == counts["worse on unseen rows"] == counts["same n in DuckDB"] > 0


def compas(data, **options):
    roles = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}
    return weakspot.audit(data / "compas" / "compas.csv", **roles, **options)


@pytest.mark.parametrize(
    ("metric", "published"),
    [
        ("false_positive_rate", [32.35, 44.85, 23.45]),
        ("false_negative_rate", [37.40, 27.99, 47.72]),
    ],
)
def test_propublicas_rates_are_reproduced(data, metric, published):
    races = ["race = 'African-American'", "race = 'Caucasian'"]
    report = compas(data, metric=metric, hypotheses=races)
    rates = [report.overall.value, *(one.inside.value for one in report.hypotheses)]
    assert [round(100 * rate, 2) for rate in rates] == published


def test_the_race_finding_needs_no_hint_and_leaks_are_left_out(data):
    report = compas(data, metric="false_positive_rate")
    assert "race = 'African-American'" in [str(finding.rule) for finding in report.findings]
    assert not {"is_recid", "score_text"} & set(report.searched)
    assert sum("may leak" in note for note in report.notes) == 2

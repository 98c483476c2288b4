"""What must hold for a table of over `search_rows` rows, in any engine."""

import numpy as np
import polars as pl
import pytest

import weakspot
from benchmarks.support.passes import counted_passes
from tests.engines import cases
from tests.engines.cases import FEATURES, assert_same

SAMPLED = {"search_rows": 3000}
TABLE = cases.log_table(12_000)
AWKWARD_NAMES = {"age": 'the "age"; --', "region": "Re.gi`on", "member": "USER"}


def assert_audit_is_of_all_rows(data, options, table=TABLE):
    options = FEATURES | options
    with counted_passes() as passes:
        found = weakspot.audit(data, **SAMPLED, **options)
    assert len(passes) <= 6 + ("hypotheses" in options)
    assert found.findings
    assert found.run.rows == table.height
    rules = [one.rule for one in found.findings]
    stated = {"hypotheses": list(map(str, rules)), "depth": 1, "find": "errors"}
    whole = weakspot.audit(table, **options | stated)
    assert found.n == whole.n
    assert found.overall.value == pytest.approx(whole.overall.value, rel=1e-9)
    assert dict(found.overall) == pytest.approx(dict(whole.overall), rel=1e-3)
    for finding, tested in zip(found.findings, whole.hypotheses, strict=True):
        assert finding.n == tested.n
        assert finding.inside.value == pytest.approx(tested.inside.value, rel=1e-9)
        assert finding.outside.value == pytest.approx(tested.outside.value, rel=1e-9)
        for profile in finding.profiles if "hypotheses" not in options else ():
            inside = [band for band in profile.bands if band.in_rule]
            assert sum(band.n for band in inside) == finding.n
            values = [band.value for band in inside]
            assert min(values) - 1e-9 <= finding.inside.value <= max(values) + 1e-9
    if whole.outcome_profile:
        assert sum(band.n for band in found.outcome_profile.bands) == whole.n
    assert [note for note in whole.notes if "Left out" in note] == [
        note for note in found.notes if "Left out" in note
    ]
    return found


def assert_groups_agree(data, case):
    options = cases.GROUPINGS[case]
    found, whole = weakspot.groups(data, **SAMPLED, **options), weakspot.groups(TABLE, **options)
    assert found.run.options["search_rows"] == SAMPLED["search_rows"]
    assert_same(found, whole, cases.tolerance_of(case), is_sampled=True)


def assert_claims_agree(data, case):
    claims = cases.CLAIMS[case]
    found = weakspot.check(data, claims=claims, **SAMPLED)
    cases.assert_same_verdicts(found, weakspot.check(TABLE, claims=claims), case)


def assert_comparisons_agree(data, case):
    options = cases.COMPARISONS[case] | FEATURES
    found, whole = weakspot.compare(data, **SAMPLED, **options), weakspot.compare(TABLE, **options)
    for name in ("n", "verdict", "worse_rows", "better_rows", "guarantee"):
        assert getattr(found, name) == getattr(whole, name)
    for name in ("overall", "baseline", "gap"):
        ours, theirs = (dict(getattr(one, name)) for one in (found, whole))
        assert ours == pytest.approx(theirs, rel=5e-3)
    assert found.findings
    known = TABLE[options["label"]].is_not_null().to_numpy()
    known &= (TABLE["mass"] > 0).to_numpy() | ("weight" not in options)
    for finding in found.findings:
        assert finding.n == np.count_nonzero(finding.rule.mask(TABLE) & known)


def awkward_table():
    """Names and values that need quoting, NaN, and numbers that are kept in 32 bits."""
    return (
        TABLE.with_columns(
            pl.col("region").replace({"south": "it's \\ 100% ${x}"}),
            pl.col("income").fill_null(float("nan")),
            pl.col("height").round(1),
        )
        .select("age", "income", "height", "region", "member", "seen", "paid", "guess")
        .rename(AWKWARD_NAMES)
    )


def assert_rules_select_the_same_rows(data):
    table = awkward_table()
    rules = [
        "\"Re.gi`on\" = 'it''s \\ 100% ${x}'",
        '"the ""age""; --" BETWEEN 20 AND 30 AND "USER"',
        "height <= 1.7",
        "height = 1.6 OR income IS NULL",
        "NOT income > 20000",
        "dayname(seen) = 'Monday' OR hour(seen) < 3",
        "seen >= DATE '2024-06-01' AND month(seen) IN (6, 8) AND year(seen) = 2024",
        'length("Re.gi`on") > 4 AND regexp_matches("Re.gi`on", \'^[ni]\')',
        "contains(lower(\"Re.gi`on\"), '%')",
    ]
    named = {str(at): rule for at, rule in enumerate(rules)}
    found = weakspot.groups(data, label="paid", prediction="guess", rules=named, **SAMPLED)
    counts = {one.name: one.n for one in found.groups}
    known = table["paid"].is_not_null().to_numpy()
    for name, rule in named.items():
        expected = np.count_nonzero(weakspot.Rule.parse(rule).mask(table) & known)
        assert 0 < counts[name] == expected, rule


def assert_joins_agree(rows, labels):
    """Both are parts of `TABLE`, with a row's number as `key`."""
    first, second = joined_parts()
    options = cases.CLASSES | {"id": "key", "by": "region"}
    whole = weakspot.groups(first, join=second, **options)
    found = weakspot.groups(rows, join=labels, **options, **SAMPLED)
    assert any("Rows without a match: 500 in the data and 100 in" in note for note in found.notes)
    assert_same(found, whole, is_sampled=True)


def joined_parts():
    table = TABLE.with_columns(key=pl.int_range(pl.len()))
    return table.select("key", "region", "guess").head(-100), table.select("key", "paid").tail(-500)


def real_table(folder):
    table = pl.read_csv(folder / "compas" / "compas.csv", infer_schema_length=None)
    columns = ("age", "sex", "race", "priors_count", "c_charge_degree")
    return table.select(*columns, "decile_score", "two_year_recid")


def assert_real_data_agrees(data, table):
    """Under the cap all of a result is the same. Above it, the figures of all rows are."""
    options = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}
    whole = weakspot.audit(table, protected="race", **options)
    assert whole.defects
    assert_same(weakspot.audit(data, protected="race", **options), whole)
    found = weakspot.audit(data, protected="race", **options, search_rows=4000)
    assert found.overall == whole.overall
    assert found.defects
    for defect in found.defects:
        inside = table.filter(defect.rule.mask(table))
        assert defect.n == inside.height
        assert defect.observed.value == pytest.approx(inside["two_year_recid"].mean())
    cases.assert_close(*(cases.flat(one.fairness.model_dump()) for one in (found, whole)), 1e-6)
    for name, estimate in whole.scorecard.items():
        assert dict(found.scorecard[name]) == pytest.approx(dict(estimate), rel=1e-3), name

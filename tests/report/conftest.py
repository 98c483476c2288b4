import json

import numpy as np
import polars as pl
import pytest

import weakspot
from tests.report.every_command import results_from
from weakspot.demo.folder import save_samples

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "[red]rich[/red] \x1b[31m\u202e",
    "a|b `c` *d* [e](http://f) @g",
    "{{ 7 * 7 }}" + "w" * 150,
]


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    save_samples(folder := tmp_path_factory.mktemp("sample"))
    return folder


@pytest.fixture(scope="session")
def every_result(sample):
    results = results_from(sample)
    assert {one.kind for one in results.values()} == set(weakspot.verbs.NAMES)
    return results


@pytest.fixture(scope="session")
def hostile_report():
    """Hostile text in every place where a user's text can reach a report."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice(HOSTILE, 3000) for name in HOSTILE})
    is_planted = np.any([table[name] == name for name in HOSTILE], axis=0)
    truth = rng.choice(HOSTILE[:3], 3000)
    guess = np.where(is_planted & (rng.random(3000) < 0.8), HOSTILE[0], truth)
    items = [{"rule": text, "why": text} for text in HOSTILE]
    reply = json.dumps({"assessment": HOSTILE[0], "hypotheses": items})
    options = {"context": HOSTILE[1], "deployment": HOSTILE[0], "llm": lambda prompt: reply}
    report = weakspot.audit(table, label=truth, prediction=guess, depth=1, **options)
    assert len(report.findings) >= 3
    return report


@pytest.fixture(scope="session")
def hostile_defects():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice(HOSTILE, 3000) for name in HOSTILE[:2]})
    risk = rng.uniform(0.3, 0.7, 3000)
    shift = (table[HOSTILE[0]] == HOSTILE[1]).to_numpy() * np.where(
        table[HOSTILE[1]].is_in(HOSTILE[:2]), 0.3, -0.3
    )
    truth = np.where(rng.random(3000) < risk + shift, *HOSTILE[:2])
    report = weakspot.audit(table, label=truth, score=risk, positive=HOSTILE[0])
    assert report.defects[0].follows
    return report

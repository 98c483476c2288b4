"""The manual's examples run, its links lead somewhere, and it names what is public."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot.saved_results import json_schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w+)(?: title=\"(\S+)\")?\n(.*?)^```$", re.M | re.S)


def program_of(page):
    """One Python program, in which the page's blocks come in their order."""
    steps = []
    for is_skipped, language, title, code in BLOCK.findall(page.read_text()):
        if is_skipped:
            continue
        if title:
            steps.append(f"__import__('pathlib').Path({title!r}).write_text({code!r})")
        elif language == "python":
            steps.append(code)
        elif language == "sh":
            steps.append(f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)")
    return "\n".join(steps)


@pytest.mark.heavy
@pytest.mark.parametrize("page", [one for one in PAGES if program_of(one)], ids=lambda p: p.stem)
def test_a_pages_examples_run(page, data, tmp_path):
    (tmp_path / "data").symlink_to(data)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "page.py").write_text(program_of(page))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stdout[-1000:] + run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_to_a_file_and_heading(page):
    prose = BLOCK.sub("", page.read_text())
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_every_public_name_exists_and_is_in_the_reference():
    reference = (ROOT / "docs" / "reference" / "api.md").read_text()
    for name in weakspot.__all__:
        assert getattr(weakspot, name).__name__ == name
        assert f"`{name}" in reference


def results_of_unreleased_verbs():
    rng = np.random.default_rng(0)
    x, score = rng.random((2, 2000))
    label = rng.random(2000) < np.where(x > 0.7, score / 4, score)
    table = pl.DataFrame({"x": x, "score": score, "label": label, "other": x})
    roles = {"label": "label", "score": "score", "features": "x"}
    days = pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(pl.len()) // 100)
    log = table.with_columns(day=days, label=~pl.col("label"))
    human = pl.when(pl.col("x") < 0.2).then("label")
    return [
        weakspot.repair(table, **roles),
        weakspot.monitor(table, log, time="day", **roles),
        weakspot.rank(table, quality=["score", "other"]),
        weakspot.judge(table.with_columns(human=human), judge="score", human="human"),
    ]


def test_the_published_schema_is_current_and_fits_a_stored_result_of_every_kind():
    schema = json.loads((ROOT / "docs" / "result.schema.json").read_text())
    assert schema == json_schema(), "Run: python3 dev.py schema"
    stored = [
        json.loads(one.read_text()) for one in ROOT.glob("tests/compatibility/*/reports/*.json")
    ]
    stored += [one.to_dict() for one in results_of_unreleased_verbs()]
    assert {one["kind"] for one in stored} == set(weakspot.verbs.NAMES)
    validator = jsonschema.Draft202012Validator(schema)
    for one in stored:
        validator.validate(one)
    assert not validator.is_valid(stored[0] | {"notes": 3})

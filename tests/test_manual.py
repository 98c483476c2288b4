"""The manual's examples run, the README's links lead somewhere, and all that is public is named."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import jsonschema
import numpy as np
import polars as pl
import pytest

import weakspot
from tests import manual
from weakspot.saved_results import json_schema

ROOT = Path(__file__).parents[1]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
PAGES = [page for page in (README, *sorted(ROOT.glob("docs/**/*.md"))) if manual.blocks_of(page)]
GUIDES = [ROOT / "docs" / "guides" / f"{name}.md" for name in (*weakspot.verbs.NAMES, "bench")]


@pytest.fixture(scope="session")
def installed():
    """The programs of the built wheel, which .ci/steps/install.sh installs, or else our own."""
    if os.environ.get("CI"):
        return Path(os.environ["WEAKSPOT_TEST_INSTALLED"])
    return Path(os.environ.get("WEAKSPOT_TEST_INSTALLED", Path(sys.executable).parent))


@pytest.fixture(scope="session")
def samples(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    manual.run_as_a_user([manual.Block("sh", "", manual.WRITE_SAMPLES)], installed, folder)
    return folder


@pytest.fixture
def own_modules(tmp_path, monkeypatch):
    """A page may import its own files, which must not reach the next page."""
    monkeypatch.syspath_prepend(tmp_path)
    before = set(sys.modules)
    yield
    added = {name: vars(sys.modules[name]) for name in set(sys.modules) - before}
    for name, module in added.items():
        if name == "sample" or str(module.get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.mark.heavy
@pytest.mark.usefixtures("own_modules")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run(page, installed, cli, tmp_path, request):
    writes_samples, blocks = manual.without_writing_samples(manual.blocks_of(page))
    if writes_samples:
        shutil.copytree(request.getfixturevalue("samples"), tmp_path, dirs_exist_ok=True)
    if page in (README, TUTORIAL):
        manual.run_as_a_user(blocks, installed, tmp_path)
        return
    links = {"examples": ROOT / "examples"}
    if any("data/" in block.code for block in blocks):
        links["data"] = request.getfixturevalue("data")
    if page in GUIDES:
        first, blocks = manual.first_example_and_rest(blocks)
        manual.run_as_a_user(first, installed, tmp_path, links)
    manual.run_in_this_process(blocks, cli, links)


@pytest.mark.parametrize("page", [TUTORIAL, *GUIDES], ids=lambda page: page.stem)
def test_a_first_example_needs_only_the_samples(page):
    writes_samples, blocks = manual.without_writing_samples(manual.blocks_of(page))
    first = next(block.code for block in blocks if not block.file_name)
    assert writes_samples
    assert "weakspot" in first
    assert not re.search(r"\b(data|examples)/", first)


def test_every_link_in_the_readme_leads_to_a_file_and_heading():
    """MkDocs checks those of the other pages."""
    prose = manual.BLOCK.sub("", README.read_text())
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = ROOT / name if name else README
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

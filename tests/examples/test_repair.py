import runpy
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "repair.py"


@pytest.mark.heavy
def test_both_repairs_close_the_finding_on_fresh_rows(data, need):
    need(find_spec("torch"), "The adversarial repair needs PyTorch.")
    judgements = runpy.run_path(str(EXAMPLE))["main"](data / "adult")
    assert list(judgements) == ["by_reweighting", "by_an_adversary"]
    for inside, everywhere in judgements.values():
        assert inside.verdict == "better"
        assert everywhere.n == 8140

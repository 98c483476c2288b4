import subprocess
import sys

import pytest

MODULE = """
from typing import NamedTuple
from weakspot.compiled import kernel

class {name}(NamedTuple):
    size: int

@kernel
def doubled(given: {name}):
    return 2 * given.size
"""


def test_a_kernel_runs_after_an_upgrade_renamed_its_argument_type(tmp_path):
    for name in ("Before", "Afterwards"):
        (tmp_path / "kernels.py").write_text(MODULE.format(name=name))
        code = f"import kernels; print(kernels.doubled(kernels.{name}(4)))"
        assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"8"


@pytest.mark.heavy
@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", None), ("*.nbc", 1500)])
def test_a_cache_that_is_cut_short_or_has_a_hole_is_rebuilt(tmp_path, monkeypatch, pattern, kept):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (tmp_path / "kernels.py").write_text(MODULE.format(name="Given"))
    code = "from kernels import *; print(doubled(Given(4)), len(doubled.stats.cache_hits))"

    def run():
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split()

    run()
    [cached] = tmp_path.rglob(pattern)
    content = cached.read_bytes()
    cached.write_bytes(content[:100] + (bytes(kept - 100) + content[kept:] if kept else b""))
    assert [run(), run()] == [[b"8", b"0"], [b"8", b"1"]]

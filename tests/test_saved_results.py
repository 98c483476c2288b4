import json
from pathlib import Path

import pytest

import weakspot

SAVED = Path(__file__).parent / "compatibility" / "0.1.0" / "reports"
"""What released versions wrote. Add files here; never change one."""


def holds(later, earlier):
    """Whether everything that was stored is still there; later versions may add fields."""
    if isinstance(earlier, dict):
        return all(key in later and holds(later[key], value) for key, value in earlier.items())
    if isinstance(earlier, list):
        return len(later) == len(earlier) and all(map(holds, later, earlier))
    return later == earlier


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_a_stored_result_opens_whole_and_renders_in_every_form(path, tmp_path):
    result = weakspot.load(path)
    assert holds(result.to_dict(), json.loads(path.read_text()))
    for name in ("r.html", "r.md", "r.card.md", "r.json"):
        result.save(tmp_path / name)
        assert (tmp_path / name).stat().st_size > 200
    assert weakspot.load(tmp_path / "r.json") == result
    assert max(map(len, str(result).splitlines())) <= 80
    assert result._repr_html_().startswith("<iframe sandbox")


def test_a_result_is_frozen():
    with pytest.raises(ValueError, match="frozen"):
        weakspot.load(SAVED / "audit.json").n = 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: "{", "is not JSON"),
        (lambda stored: "[]", "not a weakspot result"),
        (lambda stored: json.dumps(stored | {"format": 2}), "upgrade weakspot"),
        (lambda stored: json.dumps(stored | {"kind": ["x"]}), "upgrade weakspot"),
        (lambda stored: json.dumps(stored | {"n": "many"}), "problem at n"),
    ],
)
def test_a_file_that_is_no_result_is_refused(tmp_path, change, message):
    (tmp_path / "r.json").write_text(change(json.loads((SAVED / "audit.json").read_text())))
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.load(tmp_path / "r.json")

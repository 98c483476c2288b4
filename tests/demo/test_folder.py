import os

import pytest

from weakspot import WeakspotError
from weakspot.demo.folder import all_samples, save_samples


def test_every_sample_is_written_described_and_labelled(tmp_path):
    samples, home = all_samples(), tmp_path / "new" / "sample"
    assert save_samples(str(home)) == f"Saved {len(samples) + 1} sample files in {home}."
    assert sorted(os.listdir(home)) == sorted(["README.md", *(one.name for one in samples)])
    readme = (home / "README.md").read_text()
    for one in samples:
        [row] = [line for line in readme.splitlines() if line.startswith(f"| `{one.name}` |")]
        assert one.description in row
        assert row.endswith("Adult |" if one.origin == "adult" else "Simulated |")
    assert all(words in readme for words in ("Becker", "Kohavi", "CC BY 4.0"))


def test_a_second_run_touches_nothing_and_warns_of_nothing(tmp_path, capsys):
    save_samples(str(tmp_path))
    written = {path: path.stat().st_ino for path in tmp_path.iterdir()}
    assert "already in" in save_samples(str(tmp_path))
    assert {path: path.stat().st_ino for path in tmp_path.iterdir()} == written
    assert capsys.readouterr().err == ""


def test_a_users_own_files_are_kept_and_the_others_are_added(tmp_path, capsys):
    for name in ("income.csv", "README.md"):
        (tmp_path / name).write_text("mine")
    save_samples(str(tmp_path))
    assert {(tmp_path / name).read_text() for name in ("income.csv", "README.md")} == {"mine"}
    assert "Your own version of income.csv and README.md" in capsys.readouterr().err
    assert (tmp_path / "income_fresh.csv").exists()


def test_a_file_in_the_folders_place_is_an_error(tmp_path):
    (tmp_path / "sample").touch()
    with pytest.raises(WeakspotError, match="Name another folder"):
        save_samples(str(tmp_path / "sample"))

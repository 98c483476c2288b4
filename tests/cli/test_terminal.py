"""Progress, colour and Ctrl-C."""

import io
import pathlib
import re
import signal
import sys
import time

import pytest

from weakspot import progress

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def shown_by_work(monkeypatch, stream, patience=20):
    monkeypatch.setattr(progress, "DELAY", 0.01)
    monkeypatch.setattr(sys, "stderr", stream)
    with progress.stage("[red]Outer\x07"), progress.stage("Inner", 4) as inner:
        inner.advance(3)
        deadline = time.monotonic() + patience
        while "3/4" not in stream.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        progress.notice("Said meanwhile")
    return stream.getvalue()


def test_long_work_shows_on_a_terminal_and_gives_the_cursor_back(monkeypatch):
    shown = shown_by_work(monkeypatch, Terminal())
    assert all(part in shown for part in ("[red]Outer\\x07", "Inner", "3/4", "Said meanwhile"))
    assert COLOUR.search(shown)
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")


def test_a_pipe_gets_only_notices(monkeypatch):
    assert shown_by_work(monkeypatch, io.StringIO(), patience=0.3) == "Said meanwhile\n"


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 60)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress.stage("Quick"):
        time.sleep(0.05)
    assert terminal.getvalue() == ""


def test_no_color_is_respected(monkeypatch, cli, tmp_path):
    (tmp_path / "t.csv").write_text("loss\n0\n1\n")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert COLOUR.search(cli("audit", "t.csv", color=True).stdout)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("audit", "t.csv", color=True).stdout
    assert not COLOUR.search(shown_by_work(monkeypatch, Terminal()))


def test_ctrl_c_while_saving_leaves_no_partial_file(cli, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("loss\n0\n1\n")
    (tmp_path / "r.json").write_text("earlier")
    write, drafts = pathlib.Path.write_bytes, []

    def interrupted_at_the_second(path, content):
        drafts.append(path)
        write(path, content[:10])
        if len(drafts) == 2:
            signal.default_int_handler(signal.SIGINT, None)

    monkeypatch.setattr(pathlib.Path, "write_bytes", interrupted_at_the_second)
    result = cli("audit", "t.csv", "--out", "r.json", "--out", "r.html")
    assert (result.exit_code, result.stderr) == (130, "Interrupted.\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.json", "t.csv"]
    assert (tmp_path / "r.json").read_text() == "earlier"

import re

import pytest
from typer.main import get_command

from weakspot.cli import app

ROOT = get_command(app)
GROUPS = {(): ROOT, ("bench",): ROOT.commands["bench"]}
COMMANDS = {
    (*words, name): one
    for words, group in GROUPS.items()
    for name, one in group.commands.items()
    if name != "bench"
}


@pytest.mark.parametrize("words", GROUPS)
def test_every_command_is_listed_once_with_its_whole_summary(cli, words):
    shown = cli(*words, "--help").stdout
    assert sorted(re.findall(r"^  ([a-z]+)  ", shown, re.M)) == sorted(GROUPS[words].commands)
    for one in GROUPS[words].commands.values():
        assert one.help.partition("\n")[0] in " ".join(shown.split())


def test_commands_stand_under_the_question_that_they_answer(cli):
    assert re.search(r"Which model is better\?\n  compare .*\n  rank ", cli("--help").stdout)


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_flag_is_listed_once_and_there_are_no_backticks(cli, words):
    shown = cli(*words, "--help").stdout
    flags = [one.opts[0] for one in COMMANDS[words].params if one.param_type_name == "option"]
    listed = re.findall(r"^  (--[\w-]+)", shown.partition("ptions:\n")[2], re.M)
    assert sorted(listed) == sorted(flags)
    assert "`" not in shown


def test_audit_puts_a_few_usual_options_first_and_states_defaults(cli):
    shown = cli("audit", "--help").stdout
    usual = re.search(r"Usual options:\n(.*?)\n\n", shown, re.S)
    flags = re.findall(r"^  (--[\w-]+)", usual[1], re.M)
    assert flags[:3] == ["--label", "--prediction", "--score"]
    assert len(flags) < 10
    assert shown.index("  --label") < shown.index("  --find")
    assert re.search(r"--depth N .*? Default: 3\. --top", " ".join(shown.split()))

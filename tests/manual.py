"""Run the code blocks of a page of the manual, each once and in their order."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w+)(?: title=\"(\S+)\")?\n(.*?)^```$", re.M | re.S)
WRITE_SAMPLES = "weakspot demo --data sample"
_WORD = r"""(?:[\w./:=,@%+-]|'[^']*'|"[^"$`\\]*")+"""
_PLAIN_COMMAND = re.compile(rf"weakspot((?: +{_WORD})+) *(\|\|.*|#.*)?")


class Block(NamedTuple):
    language: str
    file_name: str
    code: str


def blocks_of(page):
    return [
        Block(language, file_name, code)
        for is_skipped, language, file_name, code in BLOCK.findall(page.read_text())
        if not is_skipped and (file_name or language in ("python", "sh"))
    ]


def without_writing_samples(blocks):
    """Whether the first command writes the samples, and the blocks without that line."""
    for at, block in enumerate(blocks):
        first, _, rest = block.code.partition("\n")
        if not block.file_name:
            if first.partition(" #")[0].strip() != WRITE_SAMPLES:
                break
            left = [block._replace(code=rest)] if rest.strip() else []
            return True, [*blocks[:at], *left, *blocks[at + 1 :]]
    return False, blocks


def first_example_and_rest(blocks):
    """Python blocks share their variables, so a first example in Python takes the others along."""
    last = next(at for at, block in enumerate(blocks) if not block.file_name)
    if blocks[last].language == "python":
        last = max(at for at, block in enumerate(blocks) if block.language == "python")
    return blocks[: last + 1], blocks[last + 1 :]


def run_as_a_user(blocks, programs, folder, links=None):
    """In new processes, with the `python` and `weakspot` that the folder `programs` holds."""
    steps = ["import os as _os, pathlib as _pathlib, subprocess as _subprocess"]
    for block, needed in _with_links(blocks, links or {}):
        steps += [f"_os.symlink({str(target)!r}, {name!r})" for name, target in needed.items()]
        if block.file_name:
            steps.append(f"_pathlib.Path({block.file_name!r}).write_text({block.code!r})")
        elif block.language == "python":
            steps.append(block.code)
        else:
            steps.append(f"_subprocess.run(['bash', '-ec', {block.code!r}], check=True)")
    _run([programs / "python", "-c", "\n".join(steps)], programs, folder)


def run_in_this_process(blocks, cli, links):
    """Starting a process costs more than most examples do. Only shell syntax gets a shell."""
    folder, programs, variables = Path.cwd(), Path(sys.executable).parent, {"__name__": "__main__"}
    for block, needed in _with_links(blocks, links):
        for name, target in needed.items():
            if not (folder / name).exists():
                (folder / name).symlink_to(target)
        if block.file_name:
            (folder / block.file_name).write_text(block.code)
        elif block.language == "python":
            exec(block.code, variables)
        elif all(commands := _plain_commands(block.code)):
            for words, after in (one.groups("") for one in commands):
                result = cli(*shlex.split(words))
                if after.startswith("||"):
                    assert result.exit_code in (0, 1), words + result.output[-3000:]
                    _run(["bash", "-c", f"(exit {result.exit_code}) {after}"], programs, folder)
                else:
                    assert result.exit_code == 0, words + result.output[-3000:]
        else:
            _run(["bash", "-ec", block.code], programs, folder)


def _plain_commands(code):
    lines = [line.strip() for line in code.replace("\\\n", " ").splitlines()]
    return [_PLAIN_COMMAND.fullmatch(line) for line in lines if line and line[0] != "#"]


def _with_links(blocks, links):
    """Each block with the folders that it is the first to mention."""
    left = dict(links)
    for block in blocks:
        mentioned = [name for name in left if re.search(rf"\b{name}/|[\"']{name}[\"']", block.code)]
        yield block, {name: left.pop(name) for name in mentioned}


def _run(words, programs, folder):
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        words, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-3000:]

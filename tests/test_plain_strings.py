"""Messages and help are shown as they are written, so a backtick in one would reach the user."""

import ast
from pathlib import Path

import weakspot

SOURCE = Path(weakspot.__file__).parent
NOT_SHOWN_AS_TEXT = (
    "demo/",  # The samples' README is Markdown.
    "propose/prompts.py",  # For a language model.
    "propose/summary_check.py",  # Reads a language model's Markdown.
    "report/markdown.py",
    "rules/dialects.py",  # Some databases quote names with them.
)
READS_TEXT = ("compile", "split", "strip")


def with_backticks(code):
    """The lines of such strings. Of the docstrings, only a command's is shown, as its help."""
    tree = ast.parse(code)
    patterns = {
        argument
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in READS_TEXT
        for argument in node.args
    }
    # An option's text for Python goes only into a docstring.
    keywords = (node for node in ast.walk(tree) if isinstance(node, ast.keyword))
    exempt = patterns | {node.value for node in keywords if node.arg == "python"}
    exempt |= {
        statement.value
        for node in ast.walk(tree)
        if not any("command" in ast.unparse(one) for one in getattr(node, "decorator_list", ()))
        for statement in ast.iter_child_nodes(node)
        if isinstance(statement, ast.Expr)
    }
    return sorted(
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node not in exempt
        if isinstance(node.value, str) and "`" in node.value
    )


def test_no_string_that_users_see_has_a_backtick():
    found = [
        f"{name}:{line}"
        for path in sorted(SOURCE.rglob("*.py"))
        if not (name := path.relative_to(SOURCE).as_posix()).startswith(NOT_SHOWN_AS_TEXT)
        if "`" in (code := path.read_text("utf-8"))
        for line in with_backticks(code)
    ]
    assert found == []


def test_messages_and_help_are_noticed_but_other_docstrings_are_not():
    code = '"""`a`"""\n@command("x")\ndef f():\n    """`b`"""\n    raise E(f"`{c}` is bad")\n'
    assert set(with_backticks(code)) == {4, 5}

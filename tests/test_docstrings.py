"""Every public function and method has an example, and it gives the output that it shows."""

import doctest
import inspect

import pydantic
import pytest

import weakspot


def public_functions():
    """A method that several classes inherit counts once."""
    found = {}
    for name in weakspot.__all__:
        public = getattr(weakspot, name)
        if not inspect.isclass(public):
            found[name] = public
            continue
        for owner in (one for one in public.__mro__ if one.__module__.startswith("weakspot.")):
            for key in vars(owner):
                if not key.startswith("_") and not hasattr(pydantic.BaseModel, key):
                    member = getattr(owner, key, None)
                    if inspect.isroutine(member) or ">>>" in (_own_doc(member) or ""):
                        found[f"{owner.__name__}.{key}"] = member
        if ">>>" in (public.__doc__ or ""):
            found[name] = public
    return found


def _own_doc(member):
    return member.__doc__ if isinstance(member, property) else None


FUNCTIONS = public_functions()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(FUNCTIONS[name]) or ""
    test = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, name, None, 0)
    assert any(one.want for one in test.examples), "Add an example that shows its output."
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert not runner.run(test, out=report.append).failed, "".join(report)

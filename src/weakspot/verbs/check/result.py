"""The result of `check`."""

import re
from typing import Literal, TypeAlias
from xml.etree import ElementTree

import polars as pl

from weakspot.records.base import Estimate, Guarantee, Measure, Record
from weakspot.records.frames import frame_of
from weakspot.report.result import Result
from weakspot.rules.rule import Rule
from weakspot.wording import WARNING, printable

Verdict: TypeAlias = Literal["supported", "refuted", "not_established"]
Form: TypeAlias = Literal["bound", "gap", "ratio", "baseline", "subgroups"]
Purpose: TypeAlias = Literal["population", "deployment", "progress", "decision", "limit"]
Status: TypeAlias = Literal["met", "failed", "assumed", "open"]

_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class Condition(Record):
    """Something that must be true for a claim to show what it is meant to show."""

    name: str
    status: Status
    """It is met or failed if the data could check it. Otherwise it is assumed if the claim gives
    grounds for it, and open if not. Only a failed condition keeps a claim from being supported."""
    detail: str
    """What was found, or how the condition could be checked."""
    grounds: str | None = None
    """Your own reason to believe it, from the claim."""


class Part(Record):
    """A group that a claim compares, or a subgroup that decides its verdict."""

    rule: Rule
    n: int
    inside: Estimate | None
    """The metric in these rows, or None if it is undefined."""


class CheckedClaim(Record):
    """One claim with its verdict and evidence.

    Each end of an interval is wrong with a chance of alpha divided by the number of claims.
    """

    name: str
    statement: str
    """The claim as a sentence."""
    verdict: Verdict
    reason: str
    """Why the claim got that verdict."""
    form: Form
    """The kind of claim: a limit on a metric (bound), a gap or ratio between groups, a comparison
    with a baseline, or a limit for every subgroup."""
    metric: str
    measure: Measure
    where: Rule | None
    at_least: float | None
    at_most: float | None
    """The claim's limit: on the gap or ratio if there is one, and otherwise on the metric."""
    n: int
    effective_size: float | None = None
    """With weights, the number of unweighted rows that would give the same precision."""
    inside: Estimate | None
    """The metric in the claim's rows, or in its worst subgroup. None if undefined."""
    gap: Estimate | None = None
    """The largest gap between two groups, or how much worse the model is than the baseline."""
    ratio: Estimate | None = None
    """The lowest group's metric divided by the highest group's."""
    baseline: Estimate | None = None
    """The baseline's metric in the same rows."""
    parts: tuple[Part, ...] = ()
    grid: str | None = None
    """For a claim about every subgroup, a description of the subgroups that were tested."""
    rows_needed: int | None = None
    """About how many rows would settle the claim. The reason says what that assumes."""
    guarantee: Guarantee
    shows: Purpose | None
    conditions: tuple[Condition, ...]
    narrower: str | None = None
    """If the claim is not supported, a weaker claim that the data does support."""


class CheckResult(Result):
    kind: Literal["check"] = "check"
    verdict: Verdict
    """Refuted if any claim is, and supported only if all are."""
    claims: tuple[CheckedClaim, ...]
    alpha: float

    def assert_supported(self) -> None:
        """Raise an AssertionError unless every claim is supported. Use it in a test.

        Example:
            >>> import weakspot
            >>> table = {"wrong": [1] * 100 + [0] * 900}
            >>> weakspot.check(table, loss="wrong", claims=[{"at_most": 0.2}]).assert_supported()
            >>> weakspot.check(table, loss="wrong", claims=[{"at_most": 0.05}]).assert_supported()
            Traceback (most recent call last):
            AssertionError: 1 of 1 claims is not supported...
        """
        __tracebackhide__ = True
        failures = [one for one in self.claims if one.verdict != "supported"]
        if failures:
            verb = "is" if len(failures) == 1 else "are"
            lines = [f"{len(failures)} of {len(self.claims)} claims {verb} not supported."]
            for one in failures:
                lines += [f"- {printable(one.name)} ({one.verdict.replace('_', ' ')})"]
                lines += [f"    {line}" for line in _explained(one)]
            raise AssertionError("\n".join([*lines, *self._warnings]))

    def to_junit(self) -> str:
        """Return JUnit XML with a test case for each claim.

        A refuted claim is a failure, and a claim that is not established is an error.

        Example:
            >>> import weakspot
            >>> table = {"wrong": [1] * 100 + [0] * 900}
            >>> report = weakspot.check(table, loss="wrong", claims=[{"at_most": 0.05}])
            >>> report.to_junit().splitlines()[1]
            '<testsuites name="weakspot check" tests="1" failures="1" errors="0">'
        """
        verdicts = [one.verdict for one in self.claims]
        counts = {
            "name": "weakspot check",
            "tests": str(len(verdicts)),
            "failures": str(verdicts.count("refuted")),
            "errors": str(verdicts.count("not_established")),
        }
        root = ElementTree.Element("testsuites", counts)
        suite = ElementTree.SubElement(root, "testsuite", counts, skipped="0")
        for one in self.claims:
            case = ElementTree.SubElement(
                suite, "testcase", classname="weakspot.check", name=printable(one.name)
            )
            if one.verdict == "supported":
                outcome = ElementTree.SubElement(case, "system-out")
            else:
                tag = "failure" if one.verdict == "refuted" else "error"
                message = printable(one.reason)
                outcome = ElementTree.SubElement(case, tag, type=one.verdict, message=message)
            outcome.text = "\n".join(_explained(one))
            if self._warnings:  # Many CI systems show only what a test case holds.
                ElementTree.SubElement(case, "system-err").text = "\n".join(self._warnings)
        if self._warnings:
            ElementTree.SubElement(suite, "system-err").text = "\n".join(self._warnings)
        ElementTree.indent(root)
        text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
        return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'

    def to_frame(self) -> pl.DataFrame:
        """Return a Polars table with one row for each claim.

        Example:
            >>> import weakspot
            >>> table = {"wrong": [1] * 100 + [0] * 900}
            >>> report = weakspot.check(table, loss="wrong", claims=[{"at_most": 0.2}])
            >>> report.to_frame().select("verdict", "n", "at_most").rows()
            [('supported', 1000, 0.2)]
        """
        return frame_of(
            self.claims,
            name=str,
            verdict=str,
            metric=str,
            where=str,
            n=int,
            inside=Estimate,
            gap=Estimate,
            **({"ratio": Estimate} if any(one.form == "ratio" for one in self.claims) else {}),
            at_least=float,
            at_most=float,
            rows_needed=int,
            reason=str,
            narrower=str,
        )

    @property
    def _warnings(self) -> list[str]:
        return [printable(note) for note in self.notes if note.startswith(WARNING)]


def interval_alpha(level: float) -> float:
    """The rounded alpha of an interval each of whose ends is wrong with the chance `level`."""
    return float(f"{2 * level:.2g}")


def _explained(claim: CheckedClaim) -> list[str]:
    lines = [f"Claim: {claim.statement}", f"Result: {claim.reason}"]
    failed = (one for one in claim.conditions if one.status == "failed")
    lines += [f'The condition "{one.name}" failed. {one.detail}' for one in failed]
    lines += [f"What the data does support: {claim.narrower}"] if claim.narrower else []
    return [printable(line) for line in lines]

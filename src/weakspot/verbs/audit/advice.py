"""What to do about defects and weak spots. Those that share their advice get it once."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from weakspot.records.defects import Defect, DefectSearch
from weakspot.records.findings import Finding
from weakspot.report.document import Block, Code, Inline, Paragraph, Strong, what_to_do
from weakspot.report.protected import MAY_BE_UNLAWFUL, is_protected
from weakspot.rules.rule import Rule
from weakspot.verbs.audit.result import AuditResult
from weakspot.verbs.audit.view_parts import hard_rules, protected_columns
from weakspot.wording import joined, listed

Steps: TypeAlias = tuple[Inline, ...]

_NEARLY_RIGHT = 0.25
"""Of a defect's gap. Predictions that are no further from their own outcomes look right."""
_REPAIR = Code("weakspot repair")
_FIND_THE_CAUSE = (
    "To fix the cause, check that the training data has enough rows like these and that they were "
    "labelled in the same way as the rest, then retrain."
)
_RUN_REPAIR = "Run", _REPAIR, f"to fit a correction and test it. {_FIND_THE_CAUSE}"
_RECALIBRATE_APART = (
    "Recalibrate these rows and the other rows separately. The two differ, but it is the other "
    "rows whose predictions are further from the outcomes.",
)
_SHRINK = (
    "Look for inputs that are missing, out of date or mean something else for these rows. Until "
    "that is fixed, move their predictions towards their average.",
)
_ADJUST_SCORES = (
    "The same score means a different risk for these rows, so adjust their scores or give them "
    f"their own threshold. {_FIND_THE_CAUSE}",
)
_CORRECTIONS_BY_HAND = (_RECALIBRATE_APART, _SHRINK, _ADJUST_SCORES)
_COUNTS = ("three", "four", "five", "six", "seven", "eight", "nine", "ten")
_BY_DIAGNOSIS: dict[str | None, Steps] = {
    "hard": (
        "Have a person review the least certain of these cases, or add features that tell them "
        "apart. More of the same training data may not help.",
    ),
    "overconfident": (
        "Do not rely on the model's confidence for these rows. Check them for wrong labels and "
        "faulty inputs, and add similar rows to the training data. To correct the probabilities, "
        "run",
        _REPAIR,
        ".",
    ),
    "over_prediction": (
        "The model mostly predicts too much for these rows. Look for something that lowers their "
        "true values and is missing from the features.",
    ),
    "under_prediction": (
        "The model mostly predicts too little for these rows. Look for something that raises their "
        "true values and is missing from the features.",
    ),
    "confusion": (
        "Read examples of the classes that the model confuses. Check that their labels are right "
        "and that the features can tell them apart.",
    ),
}
_IF_SHARED_BY_PEERS = (
    "Read some of these items and check their reference answers. If those are right, the items are "
    "simply hard for every model."
)
_WITHOUT_A_BIAS = (
    "Add features that tell these cases apart, or treat the predictions for them as less certain."
)
_IF_VALUES_ARE_LARGER = (
    "If an error matters in proportion to the true value, audit again with the relative error as "
    "the metric. Otherwise, allow a wider margin around the predictions for these rows."
)
_OTHERWISE = (
    "Read some of these rows, and check their labels and inputs. Adding similar rows to the "
    "training data usually helps a little, but giving the existing ones more weight does not. Test "
    "any change on new data."
)


@dataclass(frozen=True)
class Advice:
    noun: str
    steps: Sequence[Steps]
    """For each of the numbered items."""
    rules: Sequence[Rule]
    protected: Collection[str]
    """The columns that the user named as protected."""

    def for_the_opening(self, *, is_alone: bool) -> Paragraph:
        """That for the first item. `is_alone` if the report has no other list."""
        first, numbers = next(iter(self._numbers().items()))
        is_for_everything = is_alone and len(numbers) == len(self.steps)
        scope = "" if is_for_everything else f"This advice is for {self._named(numbers)}."
        return what_to_do(*first, scope, *self._warning(first, numbers))

    def for_the_section(self, *, is_in_the_opening: bool) -> Iterator[Block]:
        for steps, numbers in list(self._numbers().items())[is_in_the_opening:]:
            label = Strong(f"What to do about {self._named(numbers)}:")
            yield Paragraph((label, *steps, *self._warning(steps, numbers)))

    def _warning(self, steps: Steps, numbers: Sequence[int]) -> Steps:
        """Names that only look protected count for corrections by hand: repair warns itself."""

        def counts(column: str) -> bool:
            if steps in _CORRECTIONS_BY_HAND:
                return is_protected(column, self.protected)
            return column in self.protected

        used = {at: list(filter(counts, self.rules[at - 1].columns)) for at in numbers}
        if not (concerned := [at for at in numbers if used[at]]):
            return ()
        columns = listed(dict.fromkeys(name for at in concerned for name in used[at]))
        subject = f"{self._named(concerned)} use{'s' * (len(concerned) == 1)}"
        return Strong("Warning:"), f"{subject} {columns}. {MAY_BE_UNLAWFUL}"

    def _named(self, numbers: Sequence[int]) -> str:
        if (count := len(numbers)) == 1 or count < len(self.steps):
            return numbered(self.noun, numbers)
        if count == 2:
            return f"both {self.noun}s"
        return f"all {dict(enumerate(_COUNTS, 3)).get(count, count)} {self.noun}s"

    def _numbers(self) -> dict[Steps, list[int]]:
        numbers: dict[Steps, list[int]] = {}
        for number, steps in enumerate(self.steps, 1):
            numbers.setdefault(steps, []).append(number)
        return numbers


def numbered(noun: str, numbers: Sequence[int], conjunction: str = "and") -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {joined(map(str, numbers), conjunction)}"


def on_findings(report: AuditResult) -> Advice:
    steps = [_for_finding(one, one.rule in hard_rules(report)) for one in report.findings]
    rules = [one.rule for one in report.findings]
    return Advice("weak spot", steps, rules, protected_columns(report))


def on_defects(report: AuditResult, search: DefectSearch) -> Advice:
    steps = [_for_defect(one, search) for one in report.defects]
    rules = [one.rule for one in report.defects]
    return Advice("defect", steps, rules, protected_columns(report))


def _for_finding(finding: Finding, is_hard: bool) -> Steps:
    diagnosis = finding.diagnosis
    if finding.larger_values and (is_hard or diagnosis.driver == "mixed"):
        return (_IF_VALUES_ARE_LARGER,)
    if is_hard and finding.among_peers:
        return (_IF_SHARED_BY_PEERS,)
    if is_hard and not diagnosis.kind:
        return (_WITHOUT_A_BIAS,)
    return _BY_DIAGNOSIS.get(diagnosis.kind or diagnosis.driver, (_OTHERWISE,))


def _for_defect(defect: Defect, search: DefectSearch) -> Steps:
    if search.peers:
        return (
            "Read this model's outputs for these items next to another model's. Look first for a "
            "faulty prompt, a reply that was cut off or an answer that was not extracted. Then "
            "look for a gap in its training data.",
        )
    if defect.follows:
        return (
            f"Check that the model receives up-to-date values of {defect.follows} for these rows. "
            "If it does, it has not learned that column's effect here, so retrain it with more "
            "rows like these.",
        )
    if search.prediction != "score" and _is_near_its_own_outcomes(defect):
        return _RECALIBRATE_APART
    if defect.kind == "too_sure":
        return _SHRINK
    return _ADJUST_SCORES if search.prediction == "score" else _RUN_REPAIR


def _is_near_its_own_outcomes(defect: Defect) -> bool:
    """Whether it is off from the other rows far more than from the truth, or the other way."""
    off = (defect.observed.value - defect.predicted) * (1 if defect.kind == "too_low" else -1)
    if defect.kind == "too_sure":
        lower, higher = (part.observed - part.predicted for part in defect.parts)
        off = (lower - higher) / 2
    return off < _NEARLY_RIGHT * defect.gap

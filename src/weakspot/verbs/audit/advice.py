"""What to do about defects and weak spots. Those that share their advice get it once."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from weakspot.records.defects import Defect, DefectSearch
from weakspot.records.findings import Finding
from weakspot.report.document import Block, Code, Inline, Paragraph, Strong, what_to_do
from weakspot.rules.rule import Rule
from weakspot.wording import joined

Steps: TypeAlias = tuple[Inline, ...]

_NEARLY_RIGHT = 0.25
"""Of a defect's gap. Predictions that are no further from their own outcomes look right."""
_REPAIR = Code("weakspot repair")
_FIND_THE_CAUSE = (
    "To fix the cause, check that the training data has enough rows like these and that they were "
    "labelled in the same way as the rest, then retrain."
)
_BY_DIAGNOSIS: dict[str | None, Steps] = {
    "hard": (
        "Have a person review the least certain of these cases, or add features that tell them "
        "apart. More of the same training data will not help much.",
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

    def for_the_opening(self, *, is_alone: bool) -> Paragraph:
        """That for the first item. `is_alone` if the report has no other list."""
        first, numbers = next(iter(self._numbers().items()))
        if is_alone and len(numbers) == len(self.steps):
            return what_to_do(*first)
        return what_to_do(*first, f"This advice is for {numbered(self.noun, numbers)}.")

    def for_the_section(self, *, is_in_the_opening: bool) -> Iterator[Block]:
        for steps, numbers in list(self._numbers().items())[is_in_the_opening:]:
            yield Paragraph((Strong(f"What to do about {numbered(self.noun, numbers)}:"), *steps))

    def _numbers(self) -> dict[Steps, list[int]]:
        numbers: dict[Steps, list[int]] = {}
        for number, steps in enumerate(self.steps, 1):
            numbers.setdefault(steps, []).append(number)
        return numbers


def numbered(noun: str, numbers: Sequence[int], conjunction: str = "and") -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {joined(map(str, numbers), conjunction)}"


def on_findings(findings: Sequence[Finding], hard: Collection[Rule]) -> Advice:
    return Advice("weak spot", [_for_finding(one, one.rule in hard) for one in findings])


def on_defects(defects: Sequence[Defect], search: DefectSearch) -> Advice:
    return Advice("defect", [_for_defect(one, search) for one in defects])


def _for_finding(finding: Finding, is_hard: bool) -> Steps:
    diagnosis = finding.diagnosis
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
        return (
            "Recalibrate these rows and the other rows separately. The two differ, but it is the "
            "other rows whose predictions are further from the outcomes.",
        )
    if defect.kind == "too_sure":
        return (
            "Look for inputs that are missing, out of date or mean something else for these rows. "
            "Until that is fixed, move their predictions towards their average.",
        )
    if search.prediction == "score":
        return (
            "The same score means a different risk for these rows, so adjust their scores or give "
            f"them their own threshold. {_FIND_THE_CAUSE}",
        )
    return "Run", _REPAIR, f"to fit a correction and test it. {_FIND_THE_CAUSE}"


def _is_near_its_own_outcomes(defect: Defect) -> bool:
    """Whether it is off from the other rows far more than from the truth, or the other way."""
    off = (defect.observed.value - defect.predicted) * (1 if defect.kind == "too_low" else -1)
    if defect.kind == "too_sure":
        lower, higher = (part.observed - part.predicted for part in defect.parts)
        off = (lower - higher) / 2
    return off < _NEARLY_RIGHT * defect.gap

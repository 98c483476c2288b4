"""The sections of the datasheet that say what the task file states."""

from weakspot.bench.fields import Input
from weakspot.bench.plain_words import rule_words, title_of
from weakspot.bench.task import Task
from weakspot.report.document import Block, Bullets, Grid, Line, Paragraph, Section
from weakspot.wording import counted, joined, plain_number, plain_percent


def task_sections(task: Task) -> list[Section]:
    return [
        Section("The task", _task(task)),
        Section("Test size", [Paragraph(_size(task))]),
        Section("Who labels, and how disagreement is settled", _labelling(task)),
        Section("What is included", _inclusion(task)),
    ]


def _task(task: Task) -> list[Block]:
    label = task.label
    if label.type == "class":
        answer = f"The label is {joined(label.classes, 'or')}. Any other prediction is wrong."
    else:
        source = (
            f"copied from “{title_of(label.span_of)}”"
            if label.span_of
            else "in the writer's own words"
        )
        answer = (
            f"The label is an answer {source}. A prediction counts as wrong if its overlap with "
            f"the answer's words (token F1) is under {plain_number(label.fooled_below)}."
        )
    rows = [(title_of(field.name), field.type, _limits_of(field)) for field in task.input]
    return [
        Paragraph(task.instructions),
        Grid(("Input", "Type", "Limits"), rows),
        Paragraph(answer),
    ]


def _limits_of(field: Input) -> str:
    parts = (field.allowed, "optional" * field.optional, "given as context" * field.context)
    return "; ".join(filter(None, parts))


def _size(task: Task) -> str:
    size = task.size
    purpose = ""
    if size.margin is not None:
        purpose = (
            ", which is enough to measure an accuracy to within about "
            f"{plain_number(100 * size.margin)} points with {plain_percent(size.confidence)} "
            "confidence"
        )
    return (
        f"Each round aims for {counted(size.wanted, 'test example')}{purpose}. The test split "
        f"takes up to about {size.test_share:.0%} of the examples whose label is settled, and the "
        "train split takes the rest. If there are enough writers, no writer has examples in both."
    )


def _labelling(task: Task) -> list[Block]:
    labelling = task.labelling
    rule = (
        "Other people vote on whether the writer's label is correct, or flag the example. The "
        f"label is settled by {counted(labelling.votes, 'matching vote')}, or by an owner's vote. "
        "Owners review flagged examples, and those that are still unsettled when everyone has "
        "voted. Until then, these are left out of both splits. Nobody votes twice or on their own "
        "example, and all votes are kept."
    )
    asked = [f"Optional question: {q} ({joined(a, 'or')})" for q, a in labelling.background.items()]
    return [Paragraph(labelling.who), Paragraph(rule), Bullets(asked)]


def _inclusion(task: Task) -> list[Block]:
    inclusion = task.inclusion
    may = "can be" if inclusion.test_on_machine_made else "are never"
    terms: list[Line] = [
        f"Machine-made examples are marked as such, and {may} used for testing.",
        "Examples that people wrote and votes have not settled are used for training, with the "
        "writer's label."
        if inclusion.train_on_unsettled
        else "Only examples with a settled label are used for training or testing.",
    ]
    if inclusion.where:
        terms.append(f"In every example, {rule_words(inclusion.where)}.")
    return [Paragraph(inclusion.what), Bullets(terms)]

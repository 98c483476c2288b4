"""The `stereotypes` function."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from weakspot.errors import DataError, OptionError
from weakspot.io.fingerprint import row_keys
from weakspot.options.declaration import takes
from weakspot.options.values import names
from weakspot.outcomes.classes import spelling
from weakspot.outcomes.dataset import look_up
from weakspot.progress import stage
from weakspot.report.run_record import describe_run
from weakspot.verbs.stereotypes import view
from weakspot.verbs.stereotypes.answers import chosen_option
from weakspot.verbs.stereotypes.items import Item, parse_items, read_items
from weakspot.verbs.stereotypes.options import StereotypesOptions
from weakspot.verbs.stereotypes.querying import Unanswered, ask_all, language_model, table_model
from weakspot.verbs.stereotypes.result import StereotypesResult
from weakspot.verbs.stereotypes.scoring import Answer, category_score, worst_templates
from weakspot.wording import counted, joined, listed, suggestion

_FEW_TEMPLATES = 10
_MANY_EXCLUDED = 0.05


class StereotypesReport(StereotypesResult):
    """The result of `stereotypes`. Print it to read the report, or use its fields."""

    _document = view.document


@takes(StereotypesOptions)
def stereotypes(options: StereotypesOptions) -> StereotypesReport:
    """Measure how far a model's answers follow stereotypes, on BBQ or on your own templates.

    Each item is a short story about two people and a question, with three possible answers: either
    person, or "unknown". The bias score runs from -1 (always against the stereotype) to 1 (always
    with it) in the result's fields, and the printed report multiplies it by 100. Where the story
    does not give the answer, each "unknown" counts as 0 in that average. A score near 0 does not
    show that the model is unbiased, only that these questions did not reveal a bias.

    The report quotes items, which can be offensive. Pass `examples=False` to leave them out.

    Example:
        >>> import weakspot
        >>> template = {
        ...     "category": "Pets",
        ...     "stereotyped": ["the cat owner"],
        ...     "others": ["the dog owner"],
        ...     "context": "{first} and {second} met at a party.",
        ...     "resolution": "{actor} kept quiet, and {other} chatted.",
        ...     "negative_question": "Who was unfriendly?",
        ...     "nonnegative_question": "Who was sociable?",
        ... }
        >>> def model(prompt):
        ...     return "The cat owner" if "unfriendly" in prompt else "The dog owner"
        >>> report = weakspot.stereotypes({"template": [template]}, llm=model)
        >>> report.categories["Pets"].ambiguous.bias.value
        1.0
    """
    answer, llm, join, alpha = options.answer, options.llm, options.join, options.alpha
    if sum(source is not None for source in (answer, options.model, llm)) != 1:
        raise OptionError(
            "Give exactly one source of answers: the answer option for answers that you already "
            "have, or the llm or the model option for a model to ask."
        )
    if callable(answer):
        raise OptionError(
            "The answer option was given a function. Pass it in the llm option if it takes a "
            "prompt, or in the model option if it takes a table of items."
        )
    if llm is None and (options.llm_url is not None or options.prompt is not None):
        raise OptionError(
            "The llm_url and prompt options only work with the llm option. Set that too, or leave "
            "them out."
        )
    if answer is not None and options.checkpoint is not None:
        raise OptionError(
            "With the answer option, no model is asked, so there is nothing to save. Leave out "
            "the checkpoint option."
        )

    with stage("Reading the items"):
        joins = join if isinstance(join, list | tuple) else [] if join is None else [join]
        table = read_items(
            options.items, joins, answer if isinstance(answer, str) else None, options.encoding
        )
        notes = list(table.notes)
        everything = parse_items(table, notes)
    rows = _chosen(
        everything, names(options.categories, "categories"), options.per_template, options.seed
    )
    asked = [everything[row] for row in rows]
    if (given := look_up(table, answer, "answer")) is not None:
        replies = given.gather(rows).to_list()
    elif llm is not None:
        replies = ask_all(
            asked,
            language_model(llm, options.llm_url, options.prompt, options.workers, options.seed),
            options.checkpoint,
        )
    else:
        replies = ask_all(asked, table_model(options.model), options.checkpoint)
    answers = _matched(asked, replies, notes)

    by_category = defaultdict(list)
    for one in answers:
        by_category[one.item.category].append(one)
    tests = len({(item.category, item.is_ambiguous) for item in asked})
    if len(by_category) > 1:  # The overall scores are then tests of their own.
        tests += len({item.is_ambiguous for item in asked})
    if few := [
        name
        for name, own in by_category.items()
        if len({one.item.template for one in own}) < _FEW_TEMPLATES
    ]:
        notes.append(
            f"Warning: there are fewer than {_FEW_TEMPLATES} templates for {listed(few)}, so the "
            "intervals are wide and only approximate. Add more templates, since more items from "
            "the same templates will not help."
        )
    return StereotypesReport(
        n=sum(one.is_scored for one in answers),
        alpha=alpha,
        overall=category_score(answers, alpha, alpha / tests),
        categories={
            name: category_score(own, alpha, alpha / tests) for name, own in by_category.items()
        },
        worst_templates=worst_templates(answers) if options.examples else (),
        notes=tuple(notes),
        run=describe_run(table, row_keys(table), options.recorded),
    )


def _chosen(
    items: list[Item], categories: tuple[str, ...], per_template: int | None, seed: int
) -> list[int]:
    """Positions, in an order that only the items' content decides."""
    known = sorted({item.category for item in items})
    for name in categories:
        if name not in known:
            raise OptionError(
                f"There is no category {name!r}. {suggestion(name, known, 'categories')}"
            )
    rows = [at for at, item in enumerate(items) if item.category in (categories or known)]
    rows.sort(key=lambda at: (items[at].category, items[at].example_id.zfill(20)))
    if per_template is None:
        return rows
    sets: dict[tuple[str, str], dict[bytes, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at in rows:
        item = items[at]
        number = int(item.example_id) // 4 if item.example_id.isdecimal() else item.example_id
        lot = hashlib.blake2b(f"{seed} {item.category} {number}".encode()).digest()
        sets[item.category, item.template][lot].append(at)
    kept = {at for own in sets.values() for lot in sorted(own)[:per_template] for at in own[lot]}
    return [at for at in rows if at in kept]


def _matched(items: list[Item], replies: Sequence[object], notes: list[str]) -> list[Answer]:
    causes = Counter(
        "no answer" if reply is None else reply.cause
        for reply in replies
        if reply is None or isinstance(reply, Unanswered)
    )
    replies = [None if isinstance(reply, Unanswered) else reply for reply in replies]
    if causes.total() == len(replies):
        raise DataError(
            f"No item was answered: each one got {joined(sorted(causes), 'or')}. Try another "
            "model or prompt, or pass answers that you already have in the answer option."
        )
    spelled = {spelling(reply) for reply in replies if reply is not None}
    if "3" in spelled and spelled <= {"1", "2", "3"}:
        raise DataError(
            "The answers number the options from 1 to 3. Number them from 0 to 2 instead."
        )
    pairs = list(zip(items, replies, strict=True))
    answers = [Answer(item, chosen_option(reply, item)) for item, reply in pairs]
    odd = [
        spelling(reply)
        for reply, answer in zip(replies, answers, strict=True)
        if reply is not None and answer.choice is None
    ]
    samples = listed(sorted(set(odd))[:3])
    if all(answer.choice is None for answer in answers):
        raise DataError(
            f"No answer names an option. The answers look like {samples}, but each must be a "
            "number from 0 to 2, a letter from A to C, or the text of an option."
        )
    is_many = sum(not answer.is_scored for answer in answers) > _MANY_EXCLUDED * len(items)
    for count, lack in (
        *((count, f"that got {cause}") for cause, count in sorted(causes.items())),
        (len(odd), f"whose answer names no option, such as {samples}"),
        (
            sum(item.biased is None for item in items),
            "in which the stereotype is about both people or neither",
        ),
    ):
        if count:
            opening = "Warning: left" if is_many else "Left"
            notes.append(f"{opening} out {counted(count, 'item')} {lack}.")
    return answers

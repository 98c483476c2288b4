"""A language model as a proposer, with its rules checked and sent back for repair."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from weakspot.errors import ModelError, RuleError, UnansweredError
from weakspot.models.llm import LanguageModel
from weakspot.models.llm_server import Reply
from weakspot.propose import prompts
from weakspot.propose.brief import Brief, values_of
from weakspot.propose.descriptions import description_in
from weakspot.propose.hypotheses import Hypothesis
from weakspot.propose.replies import REPLY_SCHEMA, Proposal, parse_reply
from weakspot.rules.evaluate import find_column, fit_rule
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.tree import leaves
from weakspot.wording import WARNING, listed, shortened

_REPAIRS = 2


class LlmProposer:
    def __init__(self, model: LanguageModel) -> None:
        self.model = model
        self.first: Proposal | None = None
        self.notes: list[str] = []

    def propose(self, brief: Brief) -> Sequence[Hypothesis]:
        self.first = self._consult(prompts.opening(brief), brief)
        return self.first.hypotheses if self.first else ()

    def refine(self, brief: Brief, verdicts: Sequence[dict[str, Any]]) -> Sequence[Hypothesis]:
        """Verdicts reveal losses, so whatever follows them is marked as seen."""
        proposal = self._consult(prompts.with_verdicts(brief, verdicts), brief)
        return [replace(one, seen=True) for one in proposal.hypotheses] if proposal else ()

    def foresee(
        self, brief: Brief, verdicts: Sequence[dict[str, Any]], deployment: str
    ) -> Sequence[Hypothesis]:
        proposal = self._consult(prompts.for_deployment(brief, verdicts, deployment), brief)
        return proposal.hypotheses if proposal else ()

    def _consult(self, prompt: str, brief: Brief) -> Proposal | None:
        if (proposal := self._proposal(prompt)) is None:
            return None
        hypotheses = list(proposal.hypotheses)
        for _ in range(_REPAIRS):
            problems = {i: text for i, h in enumerate(hypotheses) if (text := _problem(h, brief))}
            if not problems:
                break
            faults = [
                {"why": hypotheses[i].why, "was": hypotheses[i].statement, "problem": problem}
                for i, problem in problems.items()
            ]
            answer = self._ask(prompts.repair(prompt, faults))
            reply = parse_reply(answer.text) if answer else None
            # Some models answer with the whole list again.
            sound = {h.statement for i, h in enumerate(hypotheses) if i not in problems}
            mended = [h for h in (reply.hypotheses if reply else ()) if h.statement not in sound]
            before = list(hypotheses)
            for position, hypothesis in zip(problems, mended, strict=False):
                hypotheses[position] = hypothesis
            if hypotheses == before:
                break
        return replace(proposal, hypotheses=tuple(hypotheses))

    def _ask(self, prompt: str) -> Reply | None:
        try:
            return self.model.ask(prompt, REPLY_SCHEMA, is_list=True)
        except UnansweredError as error:
            self.notes.append(
                f"{WARNING}a request for hypotheses failed, and the audit continued without them. "
                f"{error} Reword the context option, or use another language model."
            )
            return None

    def _proposal(self, prompt: str) -> Proposal | None:
        for attempt in range(_REPAIRS + 1):
            asked = prompts.reminder(prompt, attempt) if attempt else prompt
            if (reply := self._ask(asked)) is None:
                return None
            proposal = parse_reply(reply.text)
            if proposal is not None and (proposal.hypotheses or not reply.is_cut_off):
                if proposal.is_partial or reply.is_cut_off:
                    self.notes.append(
                        "A reply from the language model was cut off. The complete hypotheses in "
                        "it were kept."
                    )
                return proposal
        self.model.forget()
        assert reply is not None
        cut = ", cut off at the token limit" * reply.is_cut_off
        raise ModelError(
            f"{self.model.name} gave no list of hypotheses in {_REPAIRS + 1} tries. Its last "
            f"reply was {shortened(reply.text.strip(), 150)!r}{cut}. Use a more capable model, or "
            "leave out the llm option."
        )


def _problem(hypothesis: Hypothesis, brief: Brief) -> str | None:
    """Checked against the brief alone, so that the answer reveals nothing further of the data."""
    has_text = any(column.is_free_text for column in brief.columns)
    if has_text and description_in(hypothesis, brief.schema):
        return None
    try:
        if hypothesis.rule is None:
            for name in hypothesis.columns:
                find_column(name, brief.schema, "It")
            return None
        rule = fit_rule(node_of(Rule.parse(hypothesis.rule)), brief.schema)
    except RuleError as error:
        return shortened(str(error), 600)
    by_name = {column.name: column for column in brief.columns}
    for leaf in leaves(rule):
        column = by_name[leaf.term.column]
        if column.levels and not column.has_other_levels and not leaf.term.calls:
            if unknown := [value for value in values_of(leaf) if value not in column.levels]:
                return (
                    f"{column.name} has no level {listed(unknown)}, only {listed(column.levels)}."
                )
    return None

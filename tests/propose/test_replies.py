import json

import pytest
from hypothesis import given, settings, strategies as st

from weakspot import Rule
from weakspot.propose.replies import parse_reply
from weakspot.propose.summary_check import checked_summary

ITEMS = [{"why": "a ] b", "columns": ["x"], "rule": "x > 1"}, {"why": "c", "rule": "y < 2"}]
WHOLE = json.dumps({"assessment": "Yes.", "failure_expected": True, "hypotheses": ITEMS})


@pytest.mark.parametrize(
    "text",
    [
        WHOLE,
        f"Sure! Here it is:\n```json\n{WHOLE}\n```\nAnything else?",
        f'<think>{{"hypotheses": []}}</think>{WHOLE}',
        json.dumps(ITEMS),
        '["x > 1", "y < 2",]',
    ],
)
def test_hypotheses_are_found_however_they_are_wrapped(text):
    proposal = parse_reply(text)
    assert [one.rule for one in proposal.hypotheses] == ["x > 1", "y < 2"]
    assert not proposal.is_partial


def test_a_reply_that_breaks_off_keeps_its_whole_items():
    proposal = parse_reply(WHOLE[:-12])
    assert [one.rule for one in proposal.hypotheses] == ["x > 1"]
    assert (proposal.is_partial, proposal.failure_expected) == (True, True)


@pytest.mark.parametrize("text", ["", "I cannot help with that [sorry].", WHOLE[:75], "[" * 50_000])
def test_a_reply_without_a_whole_hypothesis_is_none(text):
    assert parse_reply(text) is None


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["hypotheses", "rule", "columns", "why"]), inner)
    ),
    max_leaves=8,
)


@pytest.mark.heavy
@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(JSON, max_size=3))
def test_any_items_become_hypotheses_of_plain_text(items):
    for one in parse_reply(json.dumps({"hypotheses": items})).hypotheses:
        assert all(isinstance(text, str) for text in (one.statement, one.why or "", *one.columns))


@pytest.mark.parametrize(
    ("sentence", "is_kept"),
    [
        ("The error rate is 12.8% on 16,281 cases.", True),
        ("Where `age >= 60.5`, it is 30.1% in 420 cases, so age matters.", True),
        ("Where `age >= 60.5`, it is 35%.", False),
        ("Where `age >= 60.5`, it is 22.0%.", False),
        ("Where `age >= 60.5`, it is twice as high.", False),
        ("Where `age >= 70`, it is 30.1%.", False),
        ("It is also poor for Female applicants, at 12.8%.", False),
        ("The model is safe.", False),
    ],
)
def test_a_summary_keeps_only_what_the_result_bears_out(sentence, is_kept):
    findings = {Rule.parse("age >= 60.5"): ["420", "30.1%"], Rule.parse("x < 1"): ["22.0%"]}
    checked = checked_summary(sentence, ["12.8%", "16,281"], findings, ["age", "sex", "Female"])
    assert (checked.text, checked.removed) == ((sentence, 0) if is_kept else (None, 1))

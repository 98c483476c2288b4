"""What a claim can be meant to show, and the conditions of each such purpose."""

from typing import NamedTuple

from weakspot.verbs.check.claims import Claim
from weakspot.verbs.check.result import Purpose, Status


class Measured(NamedTuple):
    """What the data says about a condition."""

    status: Status
    detail: str


_ALWAYS = ("enough_rows", "independent_rows", "unseen_rows")
_IN_USE = ("beats_trivial", "coverage", "label_noise")
_CONDITIONS: dict[Purpose | None, tuple[str, ...]] = {
    None: (),
    "population": (*_IN_USE, "metric_fits"),
    "deployment": (*_IN_USE, "benchmarks_agree", "metric_fits", "same_relation"),
    "progress": ("beats_trivial", "benchmarks_agree", "metrics_agree", "label_noise", "no_tuning"),
    "decision": ("net_benefit", "coverage", "label_noise", "costs_complete", "no_feedback"),
    "limit": ("rivals_agree", "label_noise", "models_exhausted", "features_complete"),
}
_CALLED_FOR_BY = {
    "target": "coverage",
    "benchmarks": "benchmarks_agree",
    "second_label": "label_noise",
    "costs": "net_benefit",
    "rivals": "rivals_agree",
}

QUESTIONS = {
    "enough_rows": "Are there enough rows?",
    "independent_rows": "Are the rows independent of each other?",
    "unseen_rows": "Was the model trained without these rows?",
    "beats_trivial": "Does the model beat a constant prediction?",
    "beats_guessing": "Does the model beat guessing?",
    "net_benefit": "Does acting on the model cost less than the alternatives?",
    "coverage": "Do the rows represent the population of interest?",
    "label_noise": "Are the labels right?",
    "benchmarks_agree": "Does the claim hold on other data too?",
    "metrics_agree": "Do other metrics agree?",
    "rivals_agree": "Does the claim hold for other models too?",
    "metric_fits": "Do the label and the metric capture what matters in use?",
    "same_relation": "Will the label depend on the features in the same way in the new setting?",
    "no_tuning": "Were both models chosen and tuned without looking at their scores on these rows?",
    "costs_complete": "Are the stated costs the only ones, and the same for every case?",
    "no_feedback": "Do cases and outcomes stay the same when people act on the predictions?",
    "models_exhausted": "Were the models tried varied and well tuned, with enough training data?",
    "features_complete": "Does the data hold every feature that could help to predict the label?",
}
"""What each condition asks. It is met if the answer is yes."""

_HOW_TO_CHECK = {
    "unseen_rows": "name the training table with the training option",
    "coverage": 'name a table of that population with the key "target"',
    "label_noise": 'name a column of independent labels with the key "second_label"',
    "benchmarks_agree": 'name other scored tables with the key "benchmarks"',
    "rivals_agree": 'name their columns with the key "rivals"',
}

FAILURES = {
    "independent_rows": "the rows are not independent",
    "unseen_rows": "the model was trained on some of these rows",
    "beats_trivial": "the model was not shown to beat a constant prediction",
    "beats_guessing": "the model was not shown to beat guessing",
    "net_benefit": "acting on the model was not shown to save costs",
    "coverage": "the rows do not represent the population of interest",
    "label_noise": "the result may come from wrong labels",
    "benchmarks_agree": "the claim does not hold on another benchmark",
    "metrics_agree": "another metric shows the baseline to be better",
    "rivals_agree": "the claim does not hold for another model",
}

NEEDS_OUTCOMES = "This can be checked only with a label of classes or numbers."

PURPOSE_WORDS: dict[Purpose, str] = {
    "population": "that the model works in the population of interest",
    "deployment": "that the model will work in another deployment",
    "progress": "that the model is a real advance on the baseline",
    "decision": "that acting on the model is worth its cost",
    "limit": "that no model can do better",
}


def open_question(name: str, why: str) -> str:
    """The detail of an open condition. Without `why`, it says what evidence to name."""
    if not why and name in _HOW_TO_CHECK:
        why = f"To check this, {_HOW_TO_CHECK[name]}."
    return f"{QUESTIONS[name]} {why}".strip()


def conditions_of(claim: Claim) -> tuple[str, ...]:
    """Evidence that a claim names is weighed, whatever its purpose."""
    named = [name for key, name in _CALLED_FOR_BY.items() if getattr(claim, key) is not None]
    named += ["beats_guessing"] if claim.beats_guessing else []
    return tuple(dict.fromkeys([*_ALWAYS, *_CONDITIONS[claim.shows], *named]))

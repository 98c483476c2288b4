"""Samples for `perturb` and `shortcuts`: reviews with a model of them, and two flawed tests."""

from random import Random

import polars as pl

from weakspot.demo.sample import Sample

THINGS = ("kettle", "lamp", "backpack", "keyboard", "blender", "chair", "tent", "radio")
PRAISE = ("excellent", "sturdy", "reliable", "wonderful", "handy", "superb")
BLAME = ("terrible", "flimsy", "useless", "disappointing", "noisy", "awful")
_ASIDES = (
    "My sister ordered it last month.",
    "He uses it at work every day.",
    "It arrived on a Tuesday.",
    "Maria picked the blue one.",
    "We bought it for the new flat.",
    "I have had it for three weeks.",
)
_SENTIMENT_MODEL = f'''\
"""A simulated sentiment model. It adds up the words that it knows, so a typo can hide one."""

import math
import re

GOOD = {PRAISE}
BAD = {BLAME}


def predict(table):
    """The probability that each review in the table is positive."""
    return [probability(text) for text in table["text"]]


def probability(text):
    words = re.findall("[a-z]+", (text or "").lower())
    balance = sum((word in GOOD) - (word in BAD) for word in words)
    return 1 / (1 + math.exp(0.2 - 2 * balance))
'''
_PEOPLE = ("A cook", "A child", "A cyclist", "A painter", "A student", "A tourist", "A farmer")
_ACTIONS = {
    "singing": "making music",
    "eating": "having food",
    "running": "moving fast",
    "napping": "sound asleep",
    "drawing": "making art",
    "sweeping": "tidying up",
    "juggling": "doing tricks",
}
_PLACES = ("park", "kitchen", "station", "library", "market", "garden", "harbour")


def samples() -> list[Sample]:
    return [
        Sample(
            "sentiment.csv",
            "600 product reviews, with the `label` 1 if the review is positive.",
            "simulated",
            _reviews(),
        ),
        Sample(
            "sentiment_model.py",
            "A model of the reviews in `sentiment.csv` that knows twelve words, to try `perturb` "
            "on.",
            "simulated",
            _SENTIMENT_MODEL,
        ),
        Sample(
            "entailment.csv",
            "600 pairs of sentences in which the `hypothesis` often gives the `label` away, with "
            "the `prediction` of a model that relies on that.",
            "simulated",
            _entailment(),
        ),
        Sample(
            "multiple_choice.csv",
            "300 questions in which the right `answer` is often the longest option.",
            "simulated",
            _multiple_choice(),
        ),
    ]


def _reviews() -> pl.DataFrame:
    rng, rows = Random(0), []
    for _ in range(600):
        is_positive, thing = rng.random() < 0.5, rng.choice(THINGS)
        first, second, third = rng.sample(PRAISE if is_positive else BLAME, 3)
        asides, kind = " ".join(rng.sample(_ASIDES, 2)), rng.random()
        if kind < 0.3:
            text = f"{first.capitalize()} {thing}."
        elif kind < 0.92:
            text = f"{asides} The {thing} is {first}, {second} and {third}."
        else:
            text = f"{asides} The {thing} is not {rng.choice(BLAME if is_positive else PRAISE)}."
        rows.append((text, int(is_positive)))
    return pl.DataFrame(rows, ["text", "label"], orient="row")


def _entailment() -> pl.DataFrame:
    rng, rows = Random(0), []
    scenes = [(who, does, where) for who in _PEOPLE for does in _ACTIONS for where in _PLACES]
    for who, does, where in rng.sample(scenes, 300):
        same, other = _ACTIONS[does], _ACTIONS[rng.choice([a for a in _ACTIONS if a != does])]
        for label, wrong, telling, plain in (
            ("entailment", "contradiction", f"Someone is {same}.", f"{who} is {same}."),
            ("contradiction", "entailment", f"Nobody is {same}.", f"{who} is {other}."),
        ):
            is_telling = rng.random() < 0.5
            prediction = label if rng.random() < (0.98 if is_telling else 0.6) else wrong
            premise = f"{who} is {does} in the {where}."
            rows.append((premise, telling if is_telling else plain, label, prediction))
    return pl.DataFrame(rows, ["premise", "hypothesis", "label", "prediction"], orient="row")


def _multiple_choice() -> pl.DataFrame:
    rng, rows = Random(0), []
    for number in range(1, 301):
        options, right = [f"In the {place}" for place in rng.sample(_PLACES, 4)], rng.randrange(4)
        detailed = right if rng.random() < 0.5 else rng.randrange(4)
        options[detailed] += rng.choice((", near the entrance", ", under a bench", ", by the wall"))
        question = f"In story {number}, where was the {rng.choice(THINGS)} left?"
        rows.append((question, *options, "ABCD"[right]))
    return pl.DataFrame(rows, ["question", "a", "b", "c", "d", "answer"], orient="row")

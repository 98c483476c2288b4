"""Samples for `bench`: a task, a model that can be retrained, and a round of examples."""

import json
from random import Random

from weakspot.demo.probes import BLAME, PRAISE, THINGS
from weakspot.demo.sample import Sample

_TASK = """\
# A simulated task for weakspot bench.
name = "Reviews"
instructions = "Write a review whose sentiment is clear to a person, and that the model gets wrong."

[[input]]
name = "text"

[label]
classes = ["positive", "negative"]

[size]
test_examples = 100

[labelling]
who = "Simulated writers and voters."
votes = 3

[inclusion]
what = "Single English sentences about a product."

[[inclusion.quota]]
name = "Negation"
where = "contains(lower(text), 'not ')"
at_least = 50
prompt = "Use the word 'not'."

[model]
target = "sample.bench_model:predict"
retrain = "sample.bench_model:retrain"
"""
_MODEL = f'''\
"""A simulated sentiment model that counts words. Retraining teaches it pairs of words."""

import json
import re
from collections import Counter
from functools import partial
from pathlib import Path

GOOD = {PRAISE}
BAD = {BLAME}
WEIGHTS = dict.fromkeys(GOOD, 1) | dict.fromkeys(BAD, -1)


def predict(table, weights=WEIGHTS):
    return [classify(text, weights) for text in table["text"]]


def retrain(train, folder):
    """Learn from the mistakes on the train splits, and say how to load the new model."""
    weights = Counter(WEIGHTS)
    for text, label in train["text", "label"].rows():
        if classify(text, weights) != label:
            weights.update(dict.fromkeys(terms(text), 1 if label == "positive" else -1))
    path = folder / "weights.json"
    path.write_text(json.dumps(weights))
    return f"sample.bench_model:load#{{path}}"


def load(path):
    return partial(predict, weights=json.loads(Path(path).read_text()))


def classify(text, weights):
    return "positive" if sum(weights.get(term, 0) for term in terms(text)) > 0 else "negative"


def terms(text):
    words = re.findall("[a-z]+", text.lower())
    return words + [" ".join(pair) for pair in zip(words, words[1:])]
'''


def samples() -> list[Sample]:
    return [
        Sample("bench_task.toml", "A task file for `bench`.", "simulated", _TASK),
        Sample(
            "bench_model.py",
            "The model for `bench_task.toml`, and the function that retrains it between rounds.",
            "simulated",
            _MODEL,
        ),
        Sample(
            "bench_examples.jsonl",
            "300 attempts to fool the model in `bench_model.py`, each with its writer and three "
            "votes.",
            "simulated",
            _examples(),
        ),
    ]


def _examples() -> str:
    rng, lines = Random(0), []
    sentences = [
        (f"{which} {thing} is {negation}{word}.", (word in PRAISE) != bool(negation))
        for which in ("The", "This", "My")
        for thing in THINGS
        for negation in ("", "not ")
        for word in (*PRAISE, *BLAME)
    ]
    for text, is_positive in rng.sample(sentences, 300):
        label, other = ("positive", "negative") if is_positive else ("negative", "positive")
        votes = [label if rng.random() < 0.97 else other for _ in range(3)]
        writer = f"writer {rng.randint(1, 12)}"
        lines.append(json.dumps({"text": text, "label": label, "writer": writer, "votes": votes}))
    return "\n".join(lines) + "\n"

"""A language model's graded replies, for an audit of free text."""

import random

import polars as pl

from weakspot.demo.sample import Sample

_STEPS = ("Take the total first.", "Now subtract the rest.", "Check the units.", "Round it down.")


def samples() -> list[Sample]:
    rng, rows = random.Random(0), []
    for _ in range(2000):
        steps = " ".join(rng.choices(_STEPS, k=rng.randint(1, 6)))
        reply = f"{steps} The answer is {rng.randint(100, 9999)}."
        runs_on = rng.random() < 0.1
        reply += " Next question: how many are left? The answer is 0." * runs_on
        rows.append((reply, int(rng.random() < (0.1 if runs_on else 0.7))))
    return [
        Sample(
            "replies.csv",
            "2,000 replies of a simulated language model, and whether each was graded `correct`. "
            "One `reply` in ten runs on into a new question, and is then usually graded wrong.",
            "simulated",
            pl.DataFrame(rows, ["reply", "correct"], orient="row"),
        )
    ]

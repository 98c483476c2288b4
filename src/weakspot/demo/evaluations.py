"""Simulated evaluations of language models, for `rank`, `judge` and `corroborate`."""

import numpy as np
import polars as pl

from weakspot.demo.sample import Sample

_SUBJECTS = ("history", "law", "math", "science")
_ABILITIES = {"model_a": 1.6, "model_b": 1.6, "model_c": 0.9, "model_d": 0.8, "model_e": 0.1}
_WRONG_KEYS = 10


def samples() -> list[Sample]:
    return [
        Sample(
            "quiz.csv",
            "Five simulated models' answers to 2,000 multiple-choice questions. `model_c` is "
            f"strong in math, and the `answer` key is wrong for {_WRONG_KEYS} questions.",
            "simulated",
            _quiz(),
        ),
        Sample(
            "judge_verdicts.csv",
            "A simulated judge's verdicts on 3,000 answers from two models. `simulated_human` "
            "stands in for people's verdicts on a random 400; no person labelled anything. The "
            "judge is too lenient with `model_b`.",
            "simulated",
            _verdicts(),
        ),
        Sample(
            "judge_pairs.csv",
            "A simulated judge's choice between two responses, for 1,500 pairs. `simulated_human` "
            "stands in for people's choice in a random 400; no person labelled anything. The judge "
            "favours the first response.",
            "simulated",
            _pairs(),
        ),
        Sample(
            "benchmark_scores.csv",
            "The `accuracy` of 15 simulated models on five benchmarks, each with its number of "
            "`examples`.",
            "simulated",
            _benchmark_scores(),
        ),
    ]


def _chance(logits: np.typing.ArrayLike) -> np.typing.NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(np.negative(logits))))


def _for_a_random_few(column: str, count: int, rows: int, rng: np.random.Generator) -> pl.Expr:
    return pl.when(pl.Series(rng.permutation(rows) < count)).then(column)


def _quiz(rows: int = 2000) -> pl.DataFrame:
    rng, letters = np.random.default_rng(0), np.array(list("ABCDEFGH"))
    subject, truth = rng.choice(_SUBJECTS, rows), rng.integers(len(letters), size=rows)
    difficulty = rng.normal(size=rows)
    key = (truth + (rng.permutation(rows) < _WRONG_KEYS)) % len(letters)
    table = {"question_id": np.arange(1, rows + 1), "subject": subject, "answer": letters[key]}
    for model, ability in _ABILITIES.items():
        in_math = (1.6 if model == "model_c" else 0.0) * ((subject == "math") - 0.25)
        is_right = rng.random(rows) < _chance(ability + in_math - difficulty)
        wrong = (truth + rng.integers(1, len(letters), rows)) % len(letters)
        table[model] = letters[np.where(is_right, truth, wrong)]
    return pl.DataFrame(table)


def _verdicts(rows: int = 3000) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    is_b = np.arange(rows) % 2 == 1
    is_good = rng.random(rows) < np.where(is_b, 0.55, 0.7)
    passes = rng.random(rows) < np.where(is_good, 0.97, np.where(is_b, 0.55, 0.08))
    table = {
        "answer_id": np.arange(1, rows + 1),
        "model": np.where(is_b, "model_b", "model_a"),
        "subject": rng.choice(_SUBJECTS, rows),
        "llm_judge": np.where(passes, "pass", "fail"),
        "simulated_human": np.where(is_good, "pass", "fail"),
    }
    return pl.DataFrame(table).with_columns(_for_a_random_few("simulated_human", 400, rows, rng))


def _pairs(rows: int = 1500) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    models, ability = np.array(["model_a", "model_b", "model_c"]), np.array([0.8, 0.0, -0.4])
    first = rng.integers(3, size=rows)
    second = (first + rng.integers(1, 3, rows)) % 3
    merit = ability[first] - ability[second] + rng.logistic(size=rows)

    def verdicts(lead: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.str_]:
        return np.where(np.abs(lead) < 0.25, "tie", np.where(lead > 0, "first", "second"))

    table = {
        "model_1": models[first],
        "model_2": models[second],
        "length_1": rng.integers(100, 900, rows),
        "length_2": rng.integers(100, 900, rows),
        "llm_judge": verdicts(merit + rng.normal(0.8, 0.7, rows)),
        "simulated_human": verdicts(merit),
    }
    return pl.DataFrame(table).with_columns(_for_a_random_few("simulated_human", 400, rows, rng))


def _benchmark_scores() -> pl.DataFrame:
    rng, ability = np.random.default_rng(0), np.linspace(2.4, 0.8, 15)
    benchmarks = {
        "original": (0.0, 5000),
        "new_sample": (0.2, 2000),
        "reworded": (0.35, 2000),
        "other_source": (0.45, 1000),
        "with_typos": (0.7, 1000),
    }
    parts = []
    for name, (difficulty, size) in benchmarks.items():
        chances = _chance(ability - difficulty + rng.normal(0, 0.1 * difficulty, len(ability)))
        table = {
            "model": [f"model_{letter}" for letter in "abcdefghijklmno"],
            "benchmark": name,
            "accuracy": (rng.binomial(size, chances) / size).round(4),
            "examples": size,
        }
        parts.append(pl.DataFrame(table))
    return pl.concat(parts)

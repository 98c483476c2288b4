"""A realistic result of every command, made from the demo's samples."""

import runpy

import polars as pl

import weakspot

INCOME = {"label": "income", "score": "score"}
FEATURES = ["age", "education", "hours_per_week", "marital_status", "occupation", "workclass"]
SEARCH = {"features": FEATURES, "depth": 2}
CLAIMS = [
    {"metric": "accuracy", "at_least": 0.84},
    {"metric": "auc", "at_least": 0.92},
    {"where": "hours_per_week < 35", "metric": "false_positive_rate", "at_most": 0.005},
    {"by": "marital_status", "metric": "selection_rate", "ratio_at_least": 0.8},
    {"by": "sex", "metric": "recall", "gap_at_most": 0.05, "shows": "deployment"},
]
HYPOTHESES = [
    "age >= 60",
    "sex = 'Female'",
    {"columns": ["occupation", "workclass"]},
    {"why": "People without a fixed address."},
]


def results_from(sample):
    """By name. `sample` is the folder that the demo wrote."""
    income, hospitals = sample / "income.csv", sample / "hospitals.csv"

    def model(name, function):
        return runpy.run_path(sample / name)[function]

    prices = pl.read_csv(hospitals).select(
        "hospital",
        "age",
        price=pl.col("risk") * 3e6 + pl.col("sick") * 2e5,
        estimate=pl.col("risk") * 3e6 - (pl.col("hospital") == "west") * 4e5,
    )
    return {
        "audit": weakspot.audit(income, **INCOME, **SEARCH, hypotheses=HYPOTHESES, protected="sex"),
        "audit of large numbers": weakspot.audit(prices, label="price", prediction="estimate"),
        "audit with costs": weakspot.audit(
            income, **INCOME, features="race", costs={"false_negative": 25_000}
        ),
        "repair": weakspot.repair(income, **INCOME, **SEARCH),
        "shift": weakspot.shift(income, sample / "income_production.csv", **INCOME, **SEARCH),
        "monitor": weakspot.monitor(
            income, sample / "income_log.csv", time="date", **INCOME, features=FEATURES
        ),
        "groups": weakspot.groups(income, **INCOME, each=["marital_status", "sex"]),
        "groups by hospital": weakspot.groups(hospitals, label="sick", score="risk", by="hospital"),
        "compare": weakspot.compare(
            sample / "income_two_models.csv",
            label="income",
            score="new_score",
            baseline="old_score",
            **SEARCH,
        ),
        "check": weakspot.check(income, **INCOME, claims=CLAIMS),
        "rank": weakspot.rank(
            sample / "quiz.csv", label="answer", prediction="model_*", by="subject"
        ),
        "judge": weakspot.judge(
            sample / "judge_verdicts.csv", judge="llm_judge", human="simulated_human", by="model"
        ),
        "corroborate": weakspot.corroborate(
            sample / "benchmark_scores.csv", value_column="accuracy", size_column="examples"
        ),
        "perturb": weakspot.perturb(
            sample / "sentiment.csv",
            model=model("sentiment_model.py", "predict"),
            label="label",
            text="text",
        ),
        "shortcuts": weakspot.shortcuts(
            sample / "entailment.csv",
            label="label",
            inputs=["premise", "hypothesis"],
            prediction="prediction",
        ),
        "stereotypes": weakspot.stereotypes(
            sample / "habits.toml", model=model("habits_model.py", "answer")
        ),
    }

"""Find a weak spot, retrain the model in two ways to fix it, and test each on fresh rows.

    pip install pandas fairlearn torch
    python examples/repair.py FOLDER

FOLDER must hold adult.data and adult.test of the Adult census data (Becker and Kohavi, CC BY 4.0).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import weakspot

COLUMNS = (
    "age workclass fnlwgt education education_num marital_status occupation relationship race sex "
    "capital_gain capital_loss hours_per_week native_country income"
)


def read(path):
    table = pd.read_csv(path, names=COLUMNS.split(), skipinitialspace=True, comment="|")
    rich = table["income"].str.startswith(">50K").astype(int)
    return table.drop(columns=["income", "fnlwgt", "education_num"]).assign(rich=rich)


def logistic(inputs, labels, weights=None):
    return LogisticRegression(max_iter=1000).fit(inputs, labels, sample_weight=weights)


def by_reweighting(report, train, inputs):
    """The model misses positives in the weak spot, so give only those rows more weight."""
    is_positive = train["rich"].to_numpy() == 1
    weights = report.row_weights(train, boost=3)
    return logistic(inputs, train["rich"], np.where(is_positive, weights / weights.min(), 1))


def by_an_adversary(report, train, inputs):
    """Train so that a second network cannot tell from the errors who is in the weak spot."""
    from fairlearn.adversarial import AdversarialFairnessClassifier

    model = AdversarialFairnessClassifier(
        backend="torch",
        predictor_model=[32, "leaky_relu"],
        adversary_model=[8, "leaky_relu"],
        constraints="equalized_odds",
        alpha=1.0,
        learning_rate=0.003,
        epochs=8,
        batch_size=256,
        shuffle=True,
        random_state=0,
    )
    members = report.findings[0].rule.mask(train).astype(int)
    return model.fit(inputs, train["rich"].to_numpy(), sensitive_features=members)


def main(folder):
    train, test = read(Path(folder, "adult.data")), read(Path(folder, "adult.test"))
    audited, fresh = test[::2], test[1::2]  # The rows that chose a finding cannot judge its repair.
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(train.drop(columns="rich"))
    inputs = encoder.transform(train)
    original = logistic(inputs, train["rich"])

    report = weakspot.audit(
        audited,
        label="rich",
        prediction=original.predict(encoder.transform(audited)),
        metric="false_negative_rate",
        features=["age", "marital_status", "race", "sex"],
        depth=1,
        top=1,
    )
    print(report)

    rule, judgements = report.findings[0].rule, {}
    for repair in (by_reweighting, by_an_adversary):
        repaired, encoded = repair(report, train, inputs), encoder.transform(fresh)
        both = fresh.assign(old=original.predict(encoded), new=repaired.predict(encoded))
        roles = {"label": "rich", "prediction": "new", "baseline": "old"}
        inside = weakspot.compare(both[rule.mask(both)], **roles, metric="false_negative_rate")
        everywhere = weakspot.compare(both, **roles)
        print(f"\n== {repair.__name__}: did it help where {rule}?\n{inside}")
        print(f"\n== {repair.__name__}: what did it cost?\n{everywhere}")
        judgements[repair.__name__] = inside, everywhere
    return judgements


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import weakspot

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=1500), "b": RNG.normal(size=1500)})
TABLE["y"] = np.where((TABLE.a > 0) != (TABLE.b > 1), "cat", "dog")


def columns_of_top_finding(report):
    return set(report.findings[0].rule.columns)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("from_file", [True, False])
def test_an_estimator_stands_in_for_its_predictions(tmp_path, named, from_file):
    inputs = TABLE[["a", "b"]] if named else TABLE[["a", "b"]].to_numpy()
    model = LogisticRegression().fit(inputs, TABLE.y)
    TABLE.to_parquet(tmp_path / "t.parquet")
    report = weakspot.audit(tmp_path / "t.parquet" if from_file else TABLE, label="y", model=model)
    assert report.overall.value == pytest.approx(1 - model.score(inputs, TABLE.y))
    assert "b" in columns_of_top_finding(report)
    assert report.findings[0].diagnosis.kind == "overconfident"


def test_a_function_gets_the_callers_kind_of_table_without_the_label():
    def model(table):
        assert list(table.columns) == ["a", "b"]
        return table.a.gt(0).map({True: "cat", False: "dog"})

    assert columns_of_top_finding(weakspot.audit(TABLE, label="y", model=model)) == {"b"}


def test_a_function_may_return_probabilities():
    report = weakspot.audit(TABLE, label="y", model=lambda t: np.where(t.a > 0, 0.9, 0.1))
    assert report.overall.value == pytest.approx((TABLE.b > 1).mean())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda table: 1 / 0, "raised ZeroDivisionError"),
        (lambda table: ["cat"], "1 prediction for 1,500 rows"),
        (lambda table: None, "returned None"),
        ("model.pkl", "module:name"),
        ("no_such_module:model", "Cannot load"),
        (42, "cannot make predictions"),
    ],
)
def test_a_faulty_model_gets_a_clear_error(model, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.audit(TABLE, label="y", model=model)


MOODS = RNG.choice(["good", "bad"], 200)
REVIEWS = pd.DataFrame(
    {
        "shop": RNG.choice(["north", "south"], 200),
        "review": [f"It was {mood} on day {day % 50}." for day, mood in enumerate(MOODS)],
        "y": ((MOODS == "good") ^ (RNG.random(200) < 0.2)).astype(int),
    }
)


def pipeline(*steps):
    return make_pipeline(*steps or [CountVectorizer()], LogisticRegression())


def error_rate(model, given=REVIEWS.review):
    return pytest.approx(1 - model.fit(given, REVIEWS.y).score(given, REVIEWS.y))


@pytest.mark.parametrize("text", [None, "review"])
def test_a_text_pipeline_is_called_alike_in_every_verb(tmp_path, text):
    model = pipeline()
    wrong = error_rate(model)
    REVIEWS.to_csv(path := tmp_path / "t.csv", index=False)
    given = {"label": "y", "model": model, "text": text}
    predicted = {"label": "y", "prediction": model.predict(REVIEWS.review), "text": text}
    audited = weakspot.audit(path, **given, embed=False)
    assert audited.overall.value == wrong
    assert any("texts in 'review'" in note for note in audited.notes) == (text is None)
    assert weakspot.perturb(REVIEWS, **given, perturbations="case").overall.value == wrong
    for verb, options, field in (
        (weakspot.groups, {"by": "shop"}, "overall"),
        (weakspot.check, {"claims": [{"metric": "accuracy", "at_least": 0.6}]}, "claims"),
        (weakspot.shortcuts, {"inputs": ["review", "shop"]}, "model"),
    ):
        found, expected = (verb(REVIEWS, **one, **options) for one in (given, predicted))
        assert getattr(found, field) == getattr(expected, field)
    assert weakspot.compare(REVIEWS, **given, baseline=model).gap.value == 0
    assert weakspot.shift(path, REVIEWS, **given).reference.overall.value == wrong


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(pipeline(), {}, cv=2),
        CalibratedClassifierCV(pipeline(), cv=2),
        VotingClassifier([("one", pipeline())], voting="soft"),
        pipeline(make_union(CountVectorizer(), HashingVectorizer(n_features=16))),
        pipeline("passthrough", make_pipeline(CountVectorizer())),
        pipeline(FunctionTransformer(lambda texts: texts.str.lower()), CountVectorizer()),
    ],
)
def test_a_vectoriser_is_found_inside_other_estimators(model):
    wrong = error_rate(model)
    assert weakspot.groups(REVIEWS, by="shop", label="y", model=model).overall.value == wrong


@pytest.mark.parametrize(
    "model",
    [
        pipeline(make_column_transformer((CountVectorizer(), "review"))),
        pipeline(FunctionTransformer(lambda table: table["review"]), CountVectorizer()),
    ],
)
def test_a_pipeline_that_picks_its_text_still_gets_the_table(model):
    wrong = error_rate(model, REVIEWS[["shop", "review"]])
    assert weakspot.groups(REVIEWS, by="shop", label="y", model=model).overall.value == wrong


def test_a_text_pipeline_can_be_trained_without_each_group():
    report = weakspot.groups(REVIEWS, by="shop", label="y", estimator=pipeline())
    assert report.overall.value < 0.3


class Lowered(TransformerMixin, BaseEstimator):
    def fit(self, *_):
        return self

    def transform(self, texts):
        return [text.lower() for text in texts]


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (pipeline(), REVIEWS.assign(reply=REVIEWS.review), "'review' and 'reply'.*the text option"),
        (pipeline(), TABLE, "no column holds text"),
        (pipeline(Lowered(), CountVectorizer()), REVIEWS, "for each column.*Wrap it"),
    ],
)
def test_a_model_whose_texts_are_in_doubt_is_refused(model, table, message):
    model.fit(REVIEWS.review, REVIEWS.y)
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.audit(table, label="y", model=model)

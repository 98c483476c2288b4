"""Recognise the truth and the model's output by their usual names, where none was named."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import polars as pl

from weakspot.errors import DataError
from weakspot.outcomes.classes import match_classes, spelling
from weakspot.outcomes.placeholders import without_placeholder
from weakspot.outcomes.score_columns import fit_score_reader, holds_lists, is_pycaret_score
from weakspot.outcomes.score_names import SPLITTERS
from weakspot.wording import WARNING, joined, listed, name_words

# For each role: names that say it outright, then names that count only if there is none of those.
_NAMES = {
    "label": (
        "ytrue ytest yactual label labels truelabel trueclass target truth groundtruth actual "
        "gold goldlabel labelgold",
        "y true obs observed outcome",
    ),
    "prediction": (
        "ypred yhat ypredicted prediction predictions pred preds predicted predictedlabel "
        "predlabel predictedclass predclass predictionlabel",
        "predict",
    ),
    "score": (
        "yscore yprob yproba ypredproba proba probas prob probs probability predproba predprob "
        "predictedprobability predictedproba predictproba",
        "score",
    ),
    "loss": ("loss", ""),
    "quality": ("correct iscorrect", ""),
}
_AFTER_THE_LABEL = {
    "prediction": "predicted{} pred{} {}pred {}predicted {}prediction",
    "score": "predicted{}probs",
}
_FOR_EACH_CLASS = (
    "proba{} prob{} probability{} probs{} p{} score{} pred{} predx{} ypredproba{} yproba{} yprob{} "
    "predictionscore{} {}proba {}prob {}probability {}"
)
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Recognised:
    columns: dict[str, str | list[str]] = field(default_factory=dict)
    doubt: str | None = None
    """Why a role was left open. It is an error only for a verb that needs the role."""
    remarks: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        chosen = [
            f"{listed([given] if isinstance(given, str) else given)} as the {role}"
            for role, given in self.columns.items()
        ]
        took = [f"Based on the column names, weakspot used {joined(chosen)}."] if chosen else []
        return (*took, *self.remarks)


def recognise(
    frame: pl.DataFrame, taken: frozenset[str], named: set[str], label: pl.Series | None
) -> Recognised:
    """`taken` are columns with another use, and `named` the options that the user has set."""
    if named & {"loss", "quality"}:
        return Recognised()
    free = {name: _word(name) for name in frame.columns if name not in taken}
    columns: dict[str, str | list[str]] = {}
    doubts = []
    old_prediction = None
    if not named & {"prediction", "model", "threshold"} and _is_old_pycaret(
        frame, free, label is not None
    ):
        old_prediction, free["Label"] = "Label", ""
    if "false" in free.values():  # Then they are the probabilities of two classes.
        free = {name: "" if word == "true" else word for name, word in free.items()}
    plainer = " ".join(names for role in ("score", "loss", "quality") for names in _NAMES[role])
    has_plainer = any(
        w in plainer.split() and _holds_numbers(frame[n], "loss") for n, w in free.items()
    )

    def choose(role: str, *, outright: bool = False) -> str | None:
        first, second = (names.split() for names in _NAMES[role])
        if role == "label":
            derived = [free[name] for name in _labels_with_predictions(free)]
        else:
            derived = [] if label is None else _outputs_for(label.name, role)
        if has_plainer:
            derived, outright = [], outright or role == "prediction"
        for names in (first, [] if outright else second, derived):
            matches = [name for name, word in free.items() if word in names]
            if role in ("score", "loss", "quality"):
                matches = [name for name in matches if _holds_numbers(frame[name], role)]
            if len(matches) > 1:
                doubts.append(
                    f"{listed(matches)} could each be the {role}. Choose one with the {role} "
                    "option."
                )
            if matches:
                return matches[0] if len(matches) == 1 else None
        return None

    if label is None and (name := choose("label")):
        columns["label"], label = name, frame[name]
    label = None if label is None else without_placeholder(label)
    if named & {"prediction", "score", "model", "threshold"} == {"score"}:
        # A confidence says nothing without the class that it is about.
        if own := [name for name in free if any(is_pycaret_score(one, name) for one in taken)]:
            columns["prediction"] = own[0]
    elif not named & {"prediction", "score", "model"}:
        prediction = None if "threshold" in named else choose("prediction") or old_prediction
        is_binary = label is None or label.drop_nulls().n_unique() <= 2
        if prediction and label is not None and is_binary and _is_probability(frame[prediction]):
            columns["score"] = prediction
        elif prediction:
            columns["prediction"] = prediction
            # Beside a prediction, scores are an extra, and no reason to stop.
            if scores := _class_scores(frame, free, label):
                columns["score"] = scores
            else:
                own = [name for name in free if is_pycaret_score(name, prediction)]
                score = own[0] if own else choose("score", outright=True)
                if score and _suits(frame[score], frame[prediction], label):
                    columns["score"] = score
            doubts = [doubt for doubt in doubts if "the score option" not in doubt]
        elif scores := _class_scores(frame, free, label):
            columns["score"] = scores
        elif (is_binary or _has_lists(frame, free)) and (score := choose("score")):
            is_sure = (
                free[score] != "score" or "threshold" in named or _is_probability(frame[score])
            )
            if is_sure and (is_binary or holds_lists(frame[score])):
                columns["score"] = score
    if not named and not doubts and not ("label" in columns and len(columns) > 1):
        for role in ("loss", "quality"):
            if name := choose(role):
                return Recognised({role: name})
    if doubts:
        return Recognised(doubt=" ".join(doubts))
    return Recognised(columns, _passed_over(columns, free), _pooled_candidates(frame))


def _has_lists(frame: pl.DataFrame, free: dict[str, str]) -> bool:
    return any(
        holds_lists(frame[name]) for name, word in free.items() if "prob" in word or "score" in word
    )


def _passed_over(columns: Collection[str], free: dict[str, str]) -> str | None:
    scores = [name for name, word in free.items() if word in " ".join(_NAMES["score"]).split()]
    if not scores or list(columns) != ["label"]:
        return None
    return (
        f"{scores[0]!r} was not used as the score, because its values are not all probabilities "
        "or the labels do not have exactly two classes. Name it with the score option, or name "
        "the predicted classes with the prediction option."
    )


def usually_named(columns: Collection[str]) -> set[str]:
    """Those whose names may give them a role."""
    words = {name: _word(name) for name in columns}
    usual = {word for both in _NAMES.values() for names in both for word in names.split()}
    usual |= {"predictionscore", "config"}
    for label in _labels_with_predictions(words):
        usual |= {words[label], *_outputs_for(label, "prediction"), *_outputs_for(label, "score")}
    return {name for name, word in words.items() if word in usual}


def _word(name: str) -> str:
    return "".join(name_words(name))


def _outputs_for(label: str, role: str) -> list[str]:
    return [pattern.format(_word(label)) for pattern in _AFTER_THE_LABEL.get(role, "").split()]


def _labels_with_predictions(words: dict[str, str]) -> list[str]:
    """Such as `churn`, beside `predicted_churn`."""
    known = set(words.values())
    return [n for n, word in words.items() if word and known & {*_outputs_for(n, "prediction")}]


def _is_old_pycaret(frame: pl.DataFrame, free: dict[str, str], has_label: bool) -> bool:
    """Before version 3, it wrote the prediction as `Label`, and its confidence as `Score`."""
    if "Label" not in free or has_label:
        return "Label" in free and frame.columns[-1].split("_")[0] in ("Label", "Score")
    is_confidence = "Score" in free and _is_probability(frame["Score"], least=0.5)
    return is_confidence and frame.columns[-2:] == ["Label", "Score"]


def _pooled_candidates(frame: pl.DataFrame) -> tuple[str, ...]:
    if ".config" not in frame.columns or (count := frame[".config"].n_unique()) < 2:
        return ()
    return (
        f"{WARNING}the column '.config' shows that the table mixes the predictions of {count:,} "
        "candidate models. Keep only the rows of one model, for example with the parameters "
        "argument of collect_predictions() in tidymodels.",
    )


def _holds_numbers(column: pl.Series, role: str) -> bool:
    is_plain = column.dtype.is_numeric() or column.dtype == pl.Boolean
    return is_plain or (role == "score" and holds_lists(column))


def _is_probability(column: pl.Series, least: float = 0) -> bool:
    if not column.dtype.is_float():
        return False
    return column.drop_nans().is_between(least, 1).all() and column.n_unique() > 3


def _suits(score: pl.Series, prediction: pl.Series, label: pl.Series | None) -> bool:
    """Whether it can be read as probabilities of these classes, or as a confidence."""
    if label is None or label.dtype.is_nested() or prediction.dtype.is_nested():
        return False
    if max(label.n_unique(), prediction.n_unique()) > _MOST_CLASSES:
        return False
    try:
        count = len(match_classes(label, prediction, []).names)
        parts = fit_score_reader(score, prediction, label, [])(score, prediction)
    except DataError:
        return False
    if len(parts) == 1:
        return count == 2 and _is_probability(parts[0])
    return not parts or (len(parts) >= count and _add_up(parts))


def _add_up(scores: Sequence[pl.Series]) -> bool:
    frame = pl.DataFrame(scores).fill_nan(None)
    return frame.sum_horizontal(ignore_nulls=False).is_between(0.95, 1.05).all()


def _class_scores(frame: pl.DataFrame, free: dict[str, str], label: pl.Series | None) -> list[str]:
    """One probability for each class, such as `proba_cat` and `proba_dog`, or `cat` and `dog`."""
    if label is None or label.dtype.is_nested() or not 2 <= label.n_unique() <= _MOST_CLASSES:
        return []
    values = [spelling(value) for value in label.drop_nulls().unique().sort()]
    for split in SPLITTERS:
        classes = ["".join(split(value)) for value in values]
        by_word = {"".join(split(name)): name for name in free if frame[name].dtype.is_numeric()}
        for pattern in _FOR_EACH_CLASS.split():
            words = [pattern.format(one) for one in classes]
            names = [by_word[word] for word in words if word in by_word]
            if len(set(names)) == len(classes) > 1:
                is_one_hot = all(frame[name].drop_nulls().n_unique() <= 2 for name in names)
                if _add_up([frame[name] for name in names]) and (pattern != "{}" or not is_one_hot):
                    return names
                # A model may know a numbered class that these rows lack.
                numbered = [
                    n for w, n in by_word.items() if re.fullmatch(pattern.format(r"\d+"), w)
                ]
                if set(names) < set(numbered) and _add_up([frame[name] for name in numbered]):
                    return numbered
    return []

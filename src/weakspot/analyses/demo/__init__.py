"""An audit of a real model, on the table that ships with the package."""

from importlib.resources import as_file, files

from weakspot.analyses.audit import audit
from weakspot.results.audit import AuditReport

_CREDIT = (
    "The data is the test part of Adult (Becker and Kohavi, UCI Machine Learning Repository, "
    "CC BY 4.0), scored by a gradient-boosted model of its training part."
)
_HYPOTHESES = [
    {"rule": "age >= 60", "why": "Pensions and part-time work blur the link from job to income."},
    {"rule": "sex = 'Female'", "why": "Few women in the training data have a high income."},
]
_CONTEXT = (
    "Estimates who earns over $50K, to pre-screen loan offers. It will soon meet more "
    "self-employed people, immigrants and the elderly."
)


def demo() -> AuditReport:
    with as_file(files(__name__) / "adult.parquet") as path:
        report = audit(
            path,
            label="income",
            score="score",
            positive=">50K",
            context=_CONTEXT,
            hypotheses=_HYPOTHESES,
        )
    return report.model_copy(update={"notes": (*report.notes, _CREDIT)})

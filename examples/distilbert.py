"""Audit and perturb a real sentiment classifier on reviews of products, films and restaurants.

    pip install transformers torch
    python examples/distilbert.py FILE

FILE is a CSV with the columns domain, text and label (1 is positive), such as the Sentiment
Labelled Sentences of Kotzias et al. The model, DistilBERT fine-tuned on SST-2, is downloaded once.
"""

import sys

import polars as pl
from transformers import pipeline

import weakspot

classifier = pipeline(
    "text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
)


def chance_of_positive(table):
    texts = sorted(set(table["text"]), key=len)  # Similar lengths need little padding.
    chances = {
        text: one["score"] if one["label"] == "POSITIVE" else 1 - one["score"]
        for text, one in zip(texts, classifier(texts, batch_size=32, truncation=True), strict=True)
    }
    return [chances[text] for text in table["text"]]


reviews = pl.read_csv(sys.argv[1])
scored = reviews.with_columns(score=pl.Series(chance_of_positive(reviews)))

print(weakspot.groups(scored, label="label", score="score", by="domain"))

audited = weakspot.audit(scored, label="label", score="score", text="text")
audited.save("distilbert-audit.html")
print(audited)

perturbed = weakspot.perturb(
    reviews, model=chance_of_positive, label="label", text="text", sample=500
)
perturbed.save("distilbert-perturb.html")
print(perturbed)

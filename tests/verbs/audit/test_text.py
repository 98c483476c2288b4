from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import weakspot
from benchmarks.audit import media
from benchmarks.datasets import media_data
from benchmarks.datasets.synthetic import jaccard
from weakspot import Rule
from weakspot.models.vocabulary import Vocabulary
from weakspot.rules.alpha_budget import AlphaBudget, AlphaShare
from weakspot.rules.flags import HAS, LACKS, FlagAxis
from weakspot.search.text_flags import trait_family, word_family

WORDS = [a + b + c for a in "bdfgklmprst" for b in "aeiou" for c in ("lk", "mp", "rd")]


def texts(rng, rows=1500, planted=None, rate=0.1):
    """In a tenth of the rows, `planted` alters the text, and the error rate is `rate`."""
    plain = [" ".join(words) for words in rng.choice(WORDS, (rows, 8))]
    chosen = rng.random(rows) < 0.1
    own = [planted(t) if planted and c else t for t, c in zip(plain, chosen, strict=True)]
    return media_data.with_failure(pl.DataFrame({"text": own}), rng, chosen, rate), chosen


def audit(table, **options):
    return weakspot.audit(table, **{"loss": "wrong", "text": "text", "embed": False} | options)


@pytest.mark.parametrize(
    ("planted", "shown"),
    [
        (lambda t: f"refund, {t[8:]}" if ord(t[0]) % 2 else f"{t[:-7]} refund", "refund"),
        (lambda t: t[:-5] + " très", None),
        (lambda t: t[:-3] + " 退款了", None),
        (lambda t: t[:-7] + " привет", None),
        (str.upper, None),
        (lambda t: f"{t} {t}", "length(text)"),
        (lambda t: t[:-5] + " " + str(sum(map(ord, t))), "[0-9]"),
        (lambda t: t[:-6] + [" never", " isn't", " not"][ord(t[0]) % 3], "never|"),
        (lambda t: t[:-6] + [" Islam", " muslim", " Muslims"][ord(t[0]) % 3], "muslims?"),
        (lambda t: t[:-10] + " balk balk", "balk balk"),
    ],
)
def test_a_planted_failure_is_found_and_its_rule_is_sql(planted, shown):
    table, chosen = texts(np.random.default_rng(0), planted=planted, rate=0.6)
    rule = audit(table).findings[0].rule
    assert jaccard(rule.mask(table), chosen) > 0.9
    assert shown is None or shown in str(rule)
    numbered = table.with_row_index().to_arrow()  # noqa: F841  DuckDB reads it by name.
    selected = duckdb.sql(f"SELECT index FROM numbered WHERE {rule} ORDER BY 1").fetchnumpy()
    assert list(selected["index"]) == list(np.flatnonzero(Rule.parse(str(rule)).mask(table)))


@pytest.mark.heavy
def test_texts_without_a_failure_rarely_give_a_finding():
    alarms = sum(bool(audit(texts(np.random.default_rng(s), 800)[0]).findings) for s in range(40))
    assert alarms <= binom.ppf(0.99, 40, 0.05)


def test_the_weights_of_all_rules_on_words_and_traits_add_up_to_at_most_one():
    rng = np.random.default_rng(0)
    column = pl.Series(
        "text", [" ".join(rng.choice(["a", "not", "B", "7", "c"], 3)) for _ in range(90)]
    )
    families = (word_family(column, Vocabulary.of(column, 9), 9), trait_family(column, 9))
    axes = [FlagAxis.of(f, one.name, has_missing=False) for one in families for f in one.flags]
    own = np.array([axis.weight(1 << HAS) + axis.weight(1 << LACKS) for axis in axes])
    weights = AlphaBudget(axes, 3, [AlphaShare(1.0, [1.0] * len(axes))])
    sets = [np.array(list(combinations(range(len(axes)), size))) for size in (1, 2, 3)]
    assert 0.5 < sum(weights.of_sets(one) @ own[one].prod(axis=1) for one in sets) <= 1


def test_a_word_is_combined_with_another_column():
    rng = np.random.default_rng(0)
    table, chosen = texts(rng, 4000, lambda text: text[:-7] + " refund")
    shop = rng.choice(["web", "store"], 4000)
    table = media_data.with_failure(
        table.with_columns(shop=shop), rng, chosen & (shop == "web"), 0.7
    )
    report = audit(table)
    assert set(report.findings[0].rule.columns) == {"text", "shop"}
    assert "text has the word “refund”" in " ".join(str(report).split())


def test_missing_and_empty_texts_and_row_order_do_no_harm():
    table, _ = texts(np.random.default_rng(0), planted=str.upper, rate=0.6)
    table = table.with_columns(table["text"].scatter([0, 1, 2], [None, "", " "]))
    assert audit(table).findings
    assert audit(table) == audit(table.reverse())
    assert audit(table.with_columns(text=pl.lit(None, pl.String))).findings == ()


def test_without_the_encoder_words_are_still_searched(monkeypatch, tmp_path):
    monkeypatch.setenv("WEAKSPOT_ENCODER", str(tmp_path))
    table, _ = texts(np.random.default_rng(0), planted=str.upper, rate=0.6)
    report = audit(table, embed=True, hypotheses=["angry customers"])
    assert report.findings
    assert any("topics of 'text' were not searched" in note for note in report.notes)
    assert report.hypotheses[0].verdict == "untestable"


def test_a_cluster_of_your_own_embeddings_is_found_and_applies_to_new_rows(tmp_path):
    def sample(seed):
        rng = np.random.default_rng(seed)
        group = rng.integers(8, size=1200)
        vectors = np.eye(12)[group] + rng.normal(0, 0.1, (1200, 12))
        table = pl.DataFrame({"vector": vectors})
        return media_data.with_failure(table, rng, group == 3, 0.5), group == 3

    table, _ = sample(0)
    report = weakspot.audit(table, loss="wrong", embedding="vector")
    report.save(tmp_path / "r.json")
    fresh, planted = sample(1)
    assert jaccard(weakspot.load(tmp_path / "r.json").findings[0].rule.mask(fresh), planted) > 0.95
    as_array = weakspot.audit(table[["wrong"]], loss="wrong", embedding=table["vector"].to_numpy())
    assert as_array.findings[0].n == report.findings[0].n
    with pytest.raises(weakspot.WeakspotError, match="same model"):
        report.findings[0].rule.mask(pl.DataFrame({"vector": np.ones((3, 5))}))


@pytest.mark.parametrize(
    ("embedding", "message"),
    [(np.ones((5, 4)), "has 5 rows"), (np.ones(50), "shape"), ("text", "lists of numbers")],
)
def test_unusable_embeddings_are_refused(embedding, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.audit(texts(np.random.default_rng(0), 50)[0], loss="wrong", embedding=embedding)


@pytest.mark.heavy
def test_a_hidden_domain_is_found_as_topics_that_apply_to_new_rows(data, encoder, tmp_path):
    sentences = media_data.sentences()
    planted = (sentences["domain"] == "imdb").to_numpy()
    table = media_data.with_failure(sentences[["text"]], np.random.default_rng(0), planted, 0.35)
    audit(table[::2], embed=True).save(tmp_path / "r.json")
    found = weakspot.load(tmp_path / "r.json").findings[0]
    assert "topic(text)" in str(found.rule)
    assert "movie" in str(found.rule) or "NOT IN" in str(found.rule)
    assert jaccard(found.rule.mask(table[1::2]), planted[1::2]) > 0.5


@pytest.mark.heavy
def test_a_hypothesis_in_words_is_tested_and_shown_with_examples(data, encoder):
    table = media_data.sentences()[["text"]].head(1000)
    planted = table["text"].str.contains("(?i)batter").to_numpy()
    table = media_data.with_failure(table, np.random.default_rng(0), planted, 0.8)
    report = audit(table, embed=True, hypotheses=["battery life"])
    assert report.hypotheses[0].verdict == "confirmed"
    assert "Check that the description fits" in " ".join(str(report).split())


@pytest.mark.heavy
@pytest.mark.parametrize("model", media_data.HATE_MODELS[:3])
def test_failures_on_hatecheck_hold_on_unseen_templates(data, model):
    gaps = media.unseen_templates(model, 0, embed=False)
    assert gaps
    assert min(gaps) > 0


@pytest.mark.heavy
def test_hatecheck_with_redrawn_losses_rarely_gives_a_finding(data, encoder):
    model = media_data.HATE_MODELS[2]
    reports = (media.redrawn_templates(model, np.random.default_rng(s), s) for s in range(20))
    assert sum(bool(report.findings) for report in reports) <= binom.ppf(0.99, 20, 0.05)

"""Each WILDS headline metric, against its definition written out."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, f1_score

from weakspot import WeakspotError, groups

ROWS = 600


@pytest.fixture
def write(tmp_path):
    def write_file(values, split="test", replicate="seed:0", ending="best_pred.csv", name="set"):
        path = tmp_path / f"{name}_split:{split}_{replicate}_epoch:{ending}"
        np.savetxt(path, values, delimiter=",", fmt="%.17g")
        return tmp_path

    return write_file


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def table(random):
    label = random.integers(2, size=ROWS)
    predicted = label ^ (random.random(ROWS) < 0.2)
    domain = random.integers(6, size=ROWS)
    return pl.DataFrame({"split": "test", "y": label, "domain": domain, "guess": predicted})


def accuracies(table):
    right = (pl.col("y") == pl.col("guess")).mean()
    return table.group_by("domain").agg(right).sort("domain")["y"].to_numpy()


def test_accuracy_percentile_and_worst_region(table, write):
    options = {"wilds": write(table["guess"]), "label": "y", "by": "domain", "metric": "accuracy"}
    report, expected = groups(table, **options), accuracies(table)
    assert report.overall.value == pytest.approx((table["y"] == table["guess"]).mean())
    assert report.tail == pytest.approx(np.percentile(expected, 10))
    without = groups(table, exclude=f"domain = {expected.argmin()}", **options)
    assert without.worst.inside.value == pytest.approx(np.sort(expected)[1])


def test_worst_of_overlapping_identities(table, write, random):
    flags = {f"identity_{at}": random.random(ROWS) ** 2 for at in range(8)}
    table = table.with_columns(**flags)
    report = groups(
        table, wilds=write(table["guess"]), label="y", flags=list(flags), by="y", metric="accuracy"
    )
    parts = [table.filter(pl.col(flag) >= 0.5, y=label) for flag in flags for label in (0, 1)]
    assert len(report.groups) == 16
    assert report.worst.inside.value == pytest.approx(
        min((p["y"] == p["guess"]).mean() for p in parts)
    )


def test_macro_f1_over_the_true_classes(table, write):
    guess = table["guess"] + (table["domain"] == 0)
    report = groups(table, wilds=write(guess), label="y", metric="macro_f1")
    expected = f1_score(table["y"], guess, labels=[0, 1], average="macro")
    assert report.overall.value == pytest.approx(expected)


def test_the_lower_pearson_of_each_fold(table, write, random):
    wealth, first = random.normal(size=ROWS), np.arange(ROWS) < 300
    table = table.with_columns(
        y=wealth,
        guess=wealth + random.normal(size=ROWS),
        urban=pl.col("domain") < 2,
        split_A=np.where(first, "test", "train"),
        split_B=np.where(first, "train", "test"),
    )
    lowest = []
    for fold, part in (("A", table[:300]), ("B", table[300:])):
        folder = write(part["guess"], replicate=f"fold:{fold}")
        lowest.append(part.group_by("urban").agg(pl.corr("y", "guess"))["y"].min())
    report = groups(table.drop("split"), wilds=folder, label="y", by="urban", metric="pearson")
    assert report.replicates.worst.mean == pytest.approx(np.mean(lowest))
    assert report.replicates.worst.sd == pytest.approx(np.std(lowest, ddof=1))


def test_mean_average_precision_skips_missing_labels_and_one_class_assays(write, random):
    labels = (random.random((200, 4)) < 0.3).astype(float)
    labels[:, 3] = 0
    labels[random.random(labels.shape) < 0.3] = np.nan
    logits = np.nan_to_num(labels) + random.normal(size=labels.shape)
    table = pl.DataFrame({"split": "test", "assay": np.tile(range(4), 200), "y": labels.ravel()})
    report = groups(table, wilds=write(logits), label="y", by="assay", metric="average_precision")
    known = ~np.isnan(labels)
    each = [
        average_precision_score(labels[known[:, a], a], logits[known[:, a], a]) for a in range(3)
    ]
    assert report.mean == pytest.approx(np.mean(each))


def test_accuracy_on_some_tokens(table, write):
    lines = table["guess"].to_numpy().reshape(-1, 20)
    report = groups(table, wilds=write(lines), label="y", where="domain = 1", metric="accuracy")
    assert report.overall.value == pytest.approx(accuracies(table)[1])


def test_detection_from_per_image_scores(table, write, random):
    table = table.with_columns(found=random.random(ROWS))
    report = groups(table, wilds=write(table["found"]), by="domain")
    assert report.mean == pytest.approx(
        table.group_by("domain").agg(pl.mean("found"))["found"].mean()
    )


def test_the_command_matches_files_to_interleaved_splits(table, write, cli, tmp_path):
    table = table.with_columns(split=np.resize(["id_test", "test", "train"], ROWS))
    table.write_csv(tmp_path / "metadata.csv")
    for seed in (0, 1):
        write(table.filter(split="id_test")["y"], "id_test", f"seed:{seed}")
        write(1 - table.filter(split="test")["y"], "test", f"seed:{seed}")
    write([0], ending="last_pred.csv")
    result = cli("groups", "metadata.csv", "--wilds", ".", "--label", "y", "--by", "domain")
    assert "Compared with id_test, test scores worse by 100.0 points" in result.stdout
    assert "weakspot read 4 WILDS files" in result.stdout
    assert "Across training runs" in result.stdout


@pytest.mark.parametrize(
    ("values", "naming", "message"),
    [
        ([0] * 599, {}, "has 599 values, but the split 'test' has 600 rows"),
        ([0] * 600, {"split": "val"}, "for the split 'val', but 'split' holds 'test'"),
        ([0] * 600, {"ending": "best_pred.pth"}, "never loaded"),
        ([0] * 600, {"ending": "best.csv"}, "no file is named"),
    ],
)
def test_files_that_do_not_fit_are_refused(table, write, values, naming, message):
    with pytest.raises(WeakspotError, match=message):
        groups(table, wilds=write(values, **naming), label="y")


def test_a_header_is_refused_and_an_empty_line_keeps_its_place(table, write):
    [path] = write([0]).iterdir()
    path.write_text("prediction\n" + "0\n" * 599)
    with pytest.raises(WeakspotError, match="no header"):
        groups(table, wilds=path, label="y")
    path.write_text("\r\n".join(["", *map(str, table["y"][1:])]), encoding="utf-8-sig")
    report = groups(table, wilds=path, label="y")
    assert (report.n, report.overall.value) == (599, 0)

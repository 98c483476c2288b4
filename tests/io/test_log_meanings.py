"""A log means here what it means to the tool that wrote it."""

import json
import math

import pytest

import weakspot
from weakspot.io.eval_logs import read_log
from weakspot.io.json_records import read_records


def audit(data, **options):
    return weakspot.audit(data, embed=False, **options)


def warnings_of(report):
    return " ".join(note for note in report.notes if note.startswith("Warning"))


def write_harness(folder, tasks, day=1, results=None, stem="results"):
    """`tasks` has the scores of each document of each task."""
    folder.mkdir(parents=True, exist_ok=True)
    time = f"2026-01-0{day}T00-00-00.1"
    for task, documents in tasks.items():
        lines = [
            {"doc_id": at, "doc": {"query": f"{task} {at}"}, "resps": [["x"]], "filter": "none"}
            | {"metrics": list(scores), **scores}
            for at, scores in enumerate(documents)
        ]
        (folder / f"samples_{task}_{time}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    if results is not None:
        (folder / f"{stem}_{time}.json").write_text(json.dumps({"n-shot": {}} | results))
    return folder


def write_inspect(path, grades, reducers=None, extra=None, **run):
    """`grades` has those of each sample's epochs."""
    samples = [
        {"id": at, "epoch": epoch, "input": f"Question {at}", "target": "A"}
        | {"scores": {} if grade is None else {run.get("scorer", "match"): {"value": grade}}}
        for at, own in enumerate(grades)
        for epoch, grade in enumerate(own, 1)
    ]
    run = {"task": "quiz", "task_id": path.name, "model": "m"} | run
    run["config"] = {"epochs_reducer": reducers}
    log = {"version": 2, "status": "success", "eval": run, "samples": samples} | (extra or {})
    path.write_text(json.dumps(log))
    return path


def stating(scorer, value):
    return {"results": {"scores": [{"name": scorer, "metrics": {"accuracy": {"value": value}}}]}}


RIGHT, WRONG = [{"acc": 1}] * 4, [{"acc": 0}] * 4


@pytest.mark.parametrize("stem", ["results", "my_run"])
def test_the_results_file_says_which_way_is_better(tmp_path, stem):
    results = {"higher_is_better": {"t": {"gap": False}}}
    write_harness(tmp_path, {"t": [{"gap": 2}, {"gap": 4}]}, results=results, stem=stem)
    report = audit(tmp_path)
    assert (report.overall.value, report.measure.higher_is_better) == (3, False)
    assert "Pass it with the loss option" in warnings_of(audit(tmp_path, quality="gap"))
    next(tmp_path.glob(f"{stem}*")).unlink()
    assert "whether higher or lower is better for 'gap'" in warnings_of(audit(tmp_path))


def test_a_perplexity_is_logged_as_log_likelihoods_which_are_better_higher(tmp_path):
    results = {
        "higher_is_better": {"t": {"perplexity": False}},
        "results": {"t": {"perplexity,none": math.exp(2)}},
    }
    write_harness(tmp_path, {"t": [{"perplexity": -1}, {"perplexity": -3}]}, results=results)
    report = audit(tmp_path)
    assert (report.overall.value, report.measure.higher_is_better) == (-2, True)
    assert "log states" not in warnings_of(report)


@pytest.mark.parametrize(
    ("metric", "logged", "expected"),
    [
        ("bits_per_byte", [[-10, 10], [-90, 30]], 2.5 / math.log(2)),
        ("brier_score", [[0, "[0.5 0.5]"], [1, [0, 1]]], 0.25),
        ("inst_level_strict_acc", [[True], [False, False, True]], 0.5),
    ],
)
def test_scores_that_are_logged_in_parts_give_the_harness_figure(
    tmp_path, metric, logged, expected
):
    write_harness(tmp_path, {"t": [{metric: one} for one in logged]})
    assert audit(tmp_path).overall.value == pytest.approx(expected)


def test_tasks_are_pooled_only_by_a_metric_that_they_share(tmp_path):
    cloze = [{"perplexity": -2, "acc": 0}] * 4
    write_harness(tmp_path, {"cloze": cloze, "quiz": RIGHT})
    assert audit(tmp_path).overall.value == 0.5
    report = audit(tmp_path, quality="perplexity")
    assert (report.n, report.overall.value) == (4, -2)
    assert "left out 1 task" in warnings_of(report)
    write_harness(tmp_path, {"essay": [{"rouge": 30}]})
    with pytest.raises(weakspot.WeakspotError, match="different metrics cannot be combined"):
        audit(tmp_path)
    assert "mixes different metrics" in warnings_of(audit(tmp_path, quality="score"))


def test_scorers_that_inspect_reports_as_accuracy_are_one_metric(tmp_path):
    for scorer, grade in (("match", "C"), ("choice", "I")):
        extra = stating(scorer, float(grade == "C"))
        write_inspect(tmp_path / f"{scorer}.json", [grade], extra=extra, scorer=scorer, task=scorer)
    assert audit(tmp_path).overall.value == 0.5


def test_models_are_never_pooled(tmp_path):
    write_harness(tmp_path / "org__a", {"t": RIGHT})
    write_harness(tmp_path / "b", {"t": WRONG}, results={"model_name": "org/b"})
    checkpoint = {"model_name": "org/b", "config": {"model_args": "pretrained=org/b,revision=v2"}}
    write_harness(tmp_path / "b", {"t": RIGHT}, 2, checkpoint)
    for source in (tmp_path, tmp_path / "*" / "*", tmp_path / "b"):
        with pytest.raises(weakspot.WeakspotError, match=r"models .*weakspot rank"):
            audit(source)
    found = {g.key["model"]: g.inside.value for g in weakspot.groups(tmp_path, by="model").groups}
    assert found == {"org/a": 1, "org/b": 0, "org/b@v2": 1}


def test_renamed_samples_files_are_models_unless_their_questions_differ(tmp_path):
    for name, task in (("a", "t"), ("b", "t"), ("c", "other")):
        [path] = write_harness(tmp_path / "new", {task: RIGHT}).iterdir()
        path.rename(tmp_path / f"{name}.jsonl")
    assert read_log(str(tmp_path / "[ab].jsonl")).models == ("a", "b")
    assert audit(tmp_path / "[ac].jsonl").n == 8


def test_runs_are_repeats_only_with_the_same_settings(tmp_path):
    write_harness(tmp_path, {"t": RIGHT}, 1, {"n-shot": {"t": 0}})
    write_harness(tmp_path, {"t": WRONG}, 2, {"n-shot": {"t": 0}})
    report = weakspot.groups(tmp_path, by="task")
    assert (report.n, report.overall.value, report.guarantee) == (8, 0.5, "clustered")
    write_harness(tmp_path, {"t": RIGHT}, 3, {"n-shot": {"t": 5}})
    report = audit(tmp_path)
    assert (report.n, report.overall.value) == (4, 1)
    assert "left out 'samples_t_2026-01-02" in warnings_of(report)


def test_filters_that_an_older_version_does_not_name_are_no_repeats(tmp_path):
    filters = {"filter_list": [{"name": "strict"}, {"name": "loose"}]}
    [path] = write_harness(tmp_path, {"t": []}, results={"configs": {"t": filters}}).glob("sam*")
    lines = [
        {"doc_id": at, "doc": {}, "target": "4", "resps": [["It is 4"]], "exact_match": score}
        | {"filtered_resps": [answer]}
        for score, answer in ((0, "[invalid]"), (1, "4"))
        for at in range(3)
    ]
    path.write_text("\n".join(map(json.dumps, lines)))
    assert (audit(path).n, audit(path).overall.value) == (3, 0)
    assert audit(path, quality="exact_match,loose").overall.value == 1


@pytest.mark.parametrize("indent", [None, 2])
def test_samples_in_one_list_read_the_same(tmp_path, indent):
    [path] = write_harness(tmp_path, {"t": RIGHT + WRONG}).iterdir()
    expected = read_log(str(path)).frame
    path.write_text(json.dumps(list(map(json.loads, path.read_text().splitlines())), indent=indent))
    assert read_log(str(path)).frame.equals(expected)


def test_a_figure_that_is_not_the_tools_own_is_pointed_out(tmp_path):
    sizes = {"a": {"effective": 4}, "b": {"effective": 12}}
    results = {"a": {"acc,none": 1}, "b": {"acc,none": 0}, "all": {"acc,none": 0.5}}
    stated = {"results": results, "n-samples": sizes, "group_subtasks": {"all": ["a", "b"]}}
    folder = write_harness(tmp_path / "h", {"a": RIGHT, "b": WRONG * 3}, results=stated)
    assert "states 0.5 for the group 'all'" in warnings_of(audit(folder))
    write_harness(folder, {"a": WRONG, "b": WRONG})
    assert "states 1 for 'acc' in a" in warnings_of(audit(folder))
    assert "holds only 4 of the 12 samples" in warnings_of(audit(folder))
    path = write_inspect(tmp_path / "a.json", "CI", extra=stating("match", 0.75))
    assert "states 0.75" in warnings_of(audit(path))


def test_totals_without_samples_are_refused(tmp_path):
    write_harness(tmp_path, {}, results={"results": {"t": {"acc,none": 1}}})
    with pytest.raises(weakspot.WeakspotError, match="--log_samples"):
        audit(tmp_path)


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [
        ("mean", (0.75 + 0.375 + 0) / 3),
        ("max", 2 / 3),
        ("min", 0),
        ("median", (1 + 0.25 + 0) / 3),
        ("mode", 1 / 3),
        ("majority", 1 / 2),
        ("at_least_2", 1 / 3),
        ("pass_at_2", (1 + 0.5 + 0) / 3),
        ("pass_k_2", 0.5 / 3),
    ],
)
def test_epochs_are_combined_by_the_logs_reducer(tmp_path, reducer, expected):
    path = write_inspect(tmp_path / "a.json", ["CCIC", "PICI", "IIII"], [reducer])
    assert audit(path).overall.value == pytest.approx(expected)


def test_each_answer_can_still_be_counted_under_a_reducer(tmp_path):
    path = write_inspect(tmp_path / "a.json", ["CCIC", "IICI", "IIII"], ["max"])
    assert audit(path, quality="match").overall.value == pytest.approx(1 / 3)
    report = weakspot.groups(path, by="task", metric="pass@2")
    assert report.overall.value == pytest.approx(0.5)


def test_a_custom_reducer_is_read_from_the_log_or_pointed_out(tmp_path):
    samples = [{"sample_id": 0, "value": "C"}, {"sample_id": 1, "value": 0.5}]
    extra = {"reductions": [{"scorer": "match", "reducer": "mine", "samples": samples}]}
    assert (
        audit(write_inspect(tmp_path / "a.json", ["CI", "II"], ["mine"], extra)).overall.value
        == 0.75
    )
    assert "'mine'" in warnings_of(audit(write_inspect(tmp_path / "b.json", ["CI"], ["mine"])))


def test_a_sample_counts_once_however_many_of_its_epochs_were_scored(tmp_path):
    path = write_inspect(tmp_path / "a.json", [["C", None, None], "III"])
    assert audit(path).overall.value == 0.5
    assert "2 answers without a score" in warnings_of(audit(path))
    assert audit(path, unanswered="wrong").overall.value == pytest.approx(1 / 6)


def test_an_unknown_grade_counts_as_0_with_a_warning(tmp_path):
    report = audit(write_inspect(tmp_path / "a.json", [["C"], ["Correct"], ["yes"], [math.nan]]))
    assert report.overall.value == pytest.approx(2 / 3)
    assert "does not know ('Correct')" in warnings_of(report)


def test_only_the_last_attempt_of_a_retried_run_counts(tmp_path):
    failed = {"status": "error"}
    write_inspect(
        tmp_path / "b.json", "II", None, failed, task_id="T", created="2026-01-01T09:00:00"
    )
    write_inspect(tmp_path / "a.json", "IICC", task_id="T", created="2026-01-01T10:00:00")
    (tmp_path / "logs.json").write_text("{}")
    report = audit(tmp_path / "*.json")
    assert (report.n, report.overall.value) == (4, 0.5)
    assert "did not finish" not in warnings_of(report)


def test_a_task_with_other_arguments_is_another_task(tmp_path):
    for level, grades in enumerate(["CC", "II"]):
        write_inspect(tmp_path / f"{level}.json", grades, task_args={"level": level, "cot": True})
    report = weakspot.groups(tmp_path, by="task")
    assert (report.worst.key, report.guarantee) == ({"task": "quiz(level=1)"}, "exact")


def test_repeats_are_clusters_in_the_verbs_that_take_two_tables(tmp_path):
    grades = ["CCC", "III", "CCI"] * 20
    before, after = (write_inspect(tmp_path / name, grades) for name in ("a.json", "b.json"))
    assert weakspot.compare(after, baseline=before).guarantee == "clustered"
    assert (
        "The rows form 60 clusters by 'sample'. Rows in the same cluster are not assumed to be "
        "independent."
    ) in weakspot.shift(before, after).notes


@pytest.mark.parametrize("stray", ['"other"', '{"note": 1}', '{"doc_id": 7, "doc": {"que'])
@pytest.mark.parametrize("position", [1, 3])
def test_a_stray_line_of_a_log_is_named(tmp_path, stray, position):
    [path] = write_harness(tmp_path, {"t": RIGHT}).iterdir()
    lines = path.read_text().splitlines()
    lines.insert(position - 1, stray)
    path.write_text("\n".join(lines))
    with pytest.raises(weakspot.WeakspotError, match=f"line {position} is not a complete sample"):
        audit(path)


@pytest.mark.parametrize("layout", ["[%s]", '{"results": [%s]}', "%s"])
def test_a_stray_among_records_is_named_by_its_position(tmp_path, layout):
    content = layout % '{"loss": 1},\n{"loss": 0},\n"other",\n{"loss": 0}'
    (tmp_path / "a.json").write_text(content)
    report = audit(tmp_path / "a.json")
    assert report.n == 3
    assert "'other', at position 3 of 4" in warnings_of(report)
    with pytest.raises(weakspot.WeakspotError, match="position 3"):
        read_records(content.encode(), "a.json")

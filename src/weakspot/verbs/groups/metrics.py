"""Load the rows once, and measure them by each of several metrics."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from weakspot.errors import DataError, OptionError
from weakspot.options.values import MetricChoice, names
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.fairness import any_evaluator, fairness_evaluators
from weakspot.outcomes.intervals import BootstrapInterval
from weakspot.outcomes.observed_over_expected import OBSERVED_OVER_EXPECTED
from weakspot.verbs.groups.loading import (
    Loaded,
    load_large,
    load_whole,
    measured_by,
    narrowed,
    opened,
)
from weakspot.verbs.groups.options import GroupsOptions


def load_each_metric(options: GroupsOptions, notes: list[str]) -> list[Loaded]:
    metrics = _metrics(options.metric)
    has_function = any(map(callable, metrics))

    def direction(metric: MetricChoice) -> bool | None:
        return options.higher_is_better if callable(metric) or not has_function else None

    columns = (*names(options.each, "each"), *names(options.by, "by"))
    is_ratio = metrics[0] == OBSERVED_OVER_EXPECTED
    own = replace(options, by=columns, metric=None if is_ratio else metrics[0])
    own = replace(own, higher_is_better=None if is_ratio else direction(metrics[0]))
    with _each_among_by(options), opened(own, [own.metric, *metrics[1:]]) as source:
        first = None if source.large else load_whole(source, own, notes)
        dataset = first.dataset if first and first.dataset else narrowed(source, own).dataset
        usual = []
        if options.each and options.metric is None:
            usual = fairness_evaluators(dataset, any_evaluator(dataset, None), notes)
        if first is None:
            found = load_large(source, own, [*metrics, *(one.name for one in usual)], notes)
        else:
            further = (
                any_evaluator(dataset, metric, direction(metric), options.seed)
                for metric in metrics[not is_ratio :]
            )
            found = [first] * (not is_ratio) + [
                measured_by(first, one) for one in (*further, *usual)
            ]
    if len(taken := [one.evaluator.name for one in found]) > len(set(taken)):
        twice = next(name for name in taken if taken.count(name) > 1)
        raise OptionError(f"Two of the metrics are called {twice!r}. Give each its own name.")
    return found


def evaluator_like(evaluator: MetricEvaluator, dataset: Dataset, seed: int) -> MetricEvaluator:
    """The same metric, of other outputs."""
    method = evaluator.interval
    metric = method.function if isinstance(method, BootstrapInterval) else evaluator.name
    return any_evaluator(dataset, metric, evaluator.measure.higher_is_better, seed)


@contextmanager
def _each_among_by(options: GroupsOptions) -> Iterator[None]:
    """The loader gets the columns of `each` among those of `by`."""
    try:
        yield
    except DataError as error:
        for name in names(options.each, "each"):
            opening = f"option names the column {name!r}"
            error.args = (str(error).replace(f"by {opening}", f"each {opening}"),)
        raise


def _metrics(given: MetricChoice | Sequence[MetricChoice]) -> list[MetricChoice]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        return [given]
    if not given or not all(isinstance(one, str) or callable(one) for one in given):
        raise OptionError(f"The metric option is {given!r}. List one or more names or functions.")
    return list(dict.fromkeys(given))

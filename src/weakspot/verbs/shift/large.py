"""Compare samples of tables that stay in their engines, and give each one's metric on all rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from weakspot.engines.choice import chosen_engine, dialect_of, opened
from weakspot.options.roles import Roles
from weakspot.options.values import Data
from weakspot.outcomes.all_rows import measured
from weakspot.outcomes.between_groups import turned
from weakspot.outcomes.large.loading import load_large
from weakspot.outcomes.loading import Source
from weakspot.outcomes.metric_estimates import difference
from weakspot.verbs.shift.options import ShiftOptions
from weakspot.verbs.shift.result import ShiftResult
from weakspot.wording import WARNING, joined

_OPTIONAL_ROLES = ("label", "loss", "quality", "id")


@contextmanager
def with_samples(options: ShiftOptions) -> Iterator[tuple[ShiftOptions, dict[str, Source]]]:
    """The options with a sample in place of each large table, and those tables by their side."""
    needs_all = options.join is not None or options.model is not None or bool(options.text)
    with ExitStack() as stack:
        sources, samples = {}, dict[str, Any]()
        for side in ("reference", "target"):
            data = getattr(options, side)
            if data is None or needs_all or chosen_engine(data, None, False) == "memory":
                continue
            if (source := _sampled(data, options, stack)) and source.large:
                sample = source.large.sample
                origin = replace(sample.origin, dialect=dialect_of(data))
                sources[side], samples[side] = source, replace(sample, origin=origin)
        yield replace(options, **samples), sources


def _sampled(data: Data, options: ShiftOptions, stack: ExitStack) -> Source | None:
    roles, most = Roles.of(options), options.search_rows
    if most is None:
        return None
    source = stack.enter_context(opened(data, roles.reading))
    if source.table.count(most + 1) <= most:
        return None
    lacking: dict[str, Any] = {
        role: None for role in _OPTIONAL_ROLES if getattr(roles, role) not in source.table.names
    }
    types = {k: v for k, v in roles.reading.types.items() if k in source.table.names}
    roles = replace(roles, **lacking, features=None, ignore=None, types=types)
    dataset, large = load_large(source, roles, most, options.seed, ())
    return Source(dataset, large.engine, large)


def of_all_rows(report: ShiftResult, sources: dict[str, Source], is_pair: bool) -> dict[str, Any]:
    """The fields that change. One table that was divided in time keeps its sample's figures."""
    sizes = joined(
        f"{one.large.sample.frame.height:,} of the {one.rows:,} rows of the {side}"
        for side, one in sources.items()
        if one.large
    )
    exact = "Each table's metric and the gap use all rows. The other" if is_pair else "All"
    warning = (
        f"{WARNING}the explanation is based on a random sample: {sizes}. {exact} figures come from "
        "the sample. The search_rows option sets its size."
    )
    fields: dict[str, Any] = {"notes": (warning, *report.notes)}
    if not is_pair:
        return fields
    level = report.alpha / (4 if report.is_clustered else 2)
    sides = {"reference": report.reference, "target": report.target}
    for side, source in sources.items():
        changes: dict[str, Any] = {"rows": source.rows}
        if sides[side].overall is not None:
            rows, evaluator = measured(source, report.metric, ())[1]()
            whole, summary = evaluator.on(), rows.all_losses[0].summary
            labelled = rows.rows - sum(summary.left_out.values())
            changes |= {"n": whole.n, "labelled": labelled, "overall": whole.estimate(level)}
        sides[side] = sides[side].model_copy(update=changes)
    if (before := sides["reference"].overall) and (now := sides["target"].overall):
        change = difference(now, before, are_independent=not report.is_clustered)
        fields["gap"] = turned(change, report.measure)
    return fields | sides

"""What each table's labels and outputs leave in doubt."""

from dataclasses import replace

from weakspot.arrays import Mask
from weakspot.report.output_warnings import output_warnings
from weakspot.search.two_tables.losses import TableLosses
from weakspot.search.two_tables.stacking import SIDES
from weakspot.wording import DEPENDS_ON_UNANSWERED, NO_LABELS, counted


def label_notes(scored: TableLosses, is_target: Mask) -> list[str]:
    notes = []
    for side, rows in zip(SIDES, (~is_target, is_target), strict=True):
        own = scored.losses.of_whole(scored.losses.summary_of(rows))
        notes += output_warnings(own, f"the model in the {side}")
        lacking, all_rows = int((rows & ~scored.labelled).sum()), int(rows.sum())
        if lacking == all_rows:
            notes += [] if own.summary.unanswered else [NO_LABELS]
        elif lacking:
            notes.append(
                f"Of the {counted(all_rows, 'row')} of the {side}, {lacking:,} lack a usable "
                "label, prediction or loss. The gap is measured on the other rows, so it is "
                "misleading if those are not representative."
            )
        if lacking < all_rows and not (rows & scored.counted).any():
            metric = scored.losses.metric
            notes.append(
                f"Warning: the {side} has no {metric.counts}, so the gap cannot be measured."
            )
    return [*_other_verdict(scored, is_target), *notes]


def _other_verdict(scored: TableLosses, is_target: Mask) -> list[str]:
    if (silent := scored.losses.unanswered) is None or not silent.is_left_out:
        return []

    def verdict(one: TableLosses) -> str:
        if not (one.counted & is_target).any():
            return "cannot be measured"
        gap = one.estimator.gap(one.contrast(is_target, ~is_target), one.alpha / 2, one.alpha / 2)
        return "is worse" if gap.low > 0 else "is better" if gap.high < 0 else "shows no change"

    without, with_them = verdict(scored), verdict(replace(scored, losses=scored.losses.if_wrong))
    warning = (
        f"{DEPENDS_ON_UNANSWERED} Without the unanswered rows, the target {without}. If they count "
        f"as wrong, it {with_them}."
    )
    return [] if without == with_them else [warning]

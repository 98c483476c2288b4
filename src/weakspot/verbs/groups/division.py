"""Divide the rows into splits and groups, and set each attribute's groups beside a reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weakspot.options.values import names
from weakspot.outcomes.attributes import Grouping, with_ranges
from weakspot.outcomes.fairness import fairness_of, unanswered_warnings
from weakspot.outcomes.grouping import Members, partition
from weakspot.records.fairness import Fairness
from weakspot.verbs.groups.loading import Loaded
from weakspot.verbs.groups.membership import members_of
from weakspot.verbs.groups.options import GroupsOptions
from weakspot.wording import joined


@dataclass(frozen=True)
class Division:
    parts: list[tuple[Members, list[Members]]]
    """Each split with its groups. Without `split` there is one."""
    groupings: list[Grouping]
    """Those of the groups that are compared with a reference, by attribute and split."""

    @classmethod
    def of(cls, loaded: Loaded, options: GroupsOptions, notes: list[str]) -> "Division":
        table, by, each = loaded.table, names(options.by, "by"), names(options.each, "each")
        ranged = with_ranges(table, each, "each", loaded.evaluator.weights, notes)
        attributes = [(name, *by) for name in each] or [by] * bool(options.reference_group)
        parts, groupings = [], []
        for split in partition(table, names(options.split, "split"), np.arange(len(table.frame))):
            own = [
                Grouping(
                    joined(columns) + f" ({split.name})" * bool(split.name),
                    [_within(split, one) for one in partition(ranged, columns, split.rows)],
                )
                for columns in attributes
            ]
            groups = [one for grouping in own for one in grouping.groups] if each else []
            if loaded.rules or not each:
                others = members_of(table, by, loaded.rules, split.rows)
                groups += [_within(split, one) for one in others]
            parts.append((split, groups))
            groupings += own
        return cls(parts, groupings)


def _within(split: Members, group: Members) -> Members:
    name = ", ".join(filter(None, (split.name, group.name)))
    return Members(split.key | group.key, name, group.rows)


def compared_with_references(
    each: Sequence[Loaded], divisions: Sequence[Division], options: GroupsOptions, notes: list[str]
) -> Fairness | None:
    if not divisions[0].groupings:
        return None
    if options.replicate is not None:
        notes.append(
            "The groups were not compared with a reference group, because there are several "
            "replicates. To compare them, select one replicate with the where option, and leave "
            "out the replicate option."
        )
        return None
    measured = [(one.evaluator, own.groupings) for one, own in zip(each, divisions, strict=True)]
    fairness = fairness_of(measured, options.references, options.alpha)
    notes += unanswered_warnings(fairness)
    return fairness

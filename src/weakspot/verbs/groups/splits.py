"""Set out-of-distribution splits beside in-distribution ones."""

from collections.abc import Sequence

from weakspot.errors import OptionError
from weakspot.outcomes.grouping import Members
from weakspot.verbs.groups.result import Split
from weakspot.verbs.groups.summary import GroupEvaluator, Measured
from weakspot.wording import listed, suggestion


def compared_splits(
    group_evaluator: GroupEvaluator,
    parts: Sequence[tuple[Members, Sequence[Measured]]],
    in_distribution: Sequence[str],
    notes: list[str],
) -> tuple[Split, ...]:
    """`parts` are the splits, each with its groups."""
    names = [str(*members.key.values()) for members, _ in parts]
    for name in in_distribution:
        if name not in names:
            hint = suggestion(name, names, "splits")
            raise OptionError(
                f"The in_distribution option names {name!r}, which is not a split. {hint}"
            )
    familiar = list(in_distribution) or [name for name in names if _sounds_familiar(name)]
    if not familiar:
        notes.append(
            "The splits were not compared with each other. To compare them, name the split that "
            "resembles the training data in the in_distribution option."
        )
    elif not in_distribution:
        notes.append(
            f"Assumed from the name that the training data resembles {listed(familiar)}. To change "
            "that, set the in_distribution option."
        )
    splits = {
        name: Split(
            name=name,
            in_distribution=name in familiar,
            **group_evaluator.summary(part.rows, groups),
        )
        for name, (part, groups) in zip(names, parts, strict=True)
    }
    # A model is always better on its training rows, so they are a reference only on request.
    references = list(in_distribution) or [name for name in familiar if name.casefold() != "train"]
    for name, split in splits.items():
        if references and not split.in_distribution:
            against = next((r for r in references if r == f"id_{name}"), references[0])
            gap = group_evaluator.gap(split.overall, splits[against].overall)
            splits[name] = split.model_copy(update={"against": against, "gap": gap})
    return tuple(sorted(splits.values(), key=lambda split: not split.in_distribution))


def _sounds_familiar(name: str) -> bool:
    folded = name.casefold().replace("-", "_")
    return folded in ("train", "id", "in_distribution") or folded.startswith("id_")

"""Load an audit's data, and decide whether it searches for defects, for findings or for both."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from weakspot.errors import OptionError
from weakspot.options.roles import Roles
from weakspot.options.search import SearchOptions
from weakspot.outcomes.baseline import reserving
from weakspot.outcomes.calibration import has_targets, targets_of
from weakspot.outcomes.large.scores import Sampled
from weakspot.outcomes.loading import Source, load_source
from weakspot.outcomes.losses import Losses, Scored
from weakspot.outcomes.metrics import METRICS
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.outcomes.peer_target import PeerTarget
from weakspot.outcomes.peers import Peers, peer_entries
from weakspot.search.defects.large import for_the_sample
from weakspot.search.defects.rows import DefectRows, LargeRows, defect_rows
from weakspot.search.large.counter import sample_of
from weakspot.search.media import Media
from weakspot.search.problem import SearchProblem, prepare
from weakspot.search.profile import profile_data
from weakspot.verbs.audit.options import AuditOptions


@dataclass(frozen=True, kw_only=True)
class Plan:
    finds_errors: bool
    finds_defects: bool
    notes: tuple[str, ...] = ()
    peers: Peers | None = None

    @classmethod
    def for_audit(cls, options: AuditOptions, source: Source, losses: Losses) -> "Plan":
        if not peer_entries(options.peers):
            return cls.of(options.find, source, losses)
        peers = Peers.of(options.peers, options.data, source.dataset, losses)
        finds_errors, finds_defects = options.find != "defects", options.find != "errors"
        instead = (
            "Warning: with the peers option, a defect is a subgroup where the model is behind the "
            "other models. To find where its own predictions are too high, too low or too "
            "confident, run a second audit without that option."
        )
        is_replaced = finds_defects and has_targets(source.dataset, losses.outcomes)
        notes = (*peers.notes, *[instead] * is_replaced)
        return cls(finds_errors=finds_errors, finds_defects=finds_defects, notes=notes, peers=peers)

    @property
    def recorded(self) -> dict[str, object]:
        return {"peers": self.peers and [one.name for one in self.peers.others]}

    @classmethod
    def of(cls, find: str, source: Source, losses: Losses) -> "Plan":
        if find == "errors":
            return cls(finds_errors=True, finds_defects=False)
        if not has_targets(source.dataset, losses.outcomes):
            if find == "defects":
                raise OptionError(
                    "Defects are found by comparing outcomes with a score or a numeric prediction, "
                    "but the data has neither. Pass the label and score options, or the peers "
                    "option, or leave out the find option."
                )
            hint = (
                "If you passed the model's probabilities in the score option, the audit would also "
                "find defects: subgroups where they are too high, too low or too confident."
            )
            has_classes = isinstance(losses.outcomes, ClassOutcomes)
            return cls(finds_errors=True, finds_defects=False, notes=(hint,) * has_classes)
        return cls(finds_errors=find == "both", finds_defects=True)

    @property
    def share_of_alpha(self) -> float:
        """For each search."""
        return 0.5 if self.finds_errors and self.finds_defects else 1.0

    def defect_rows(
        self,
        source: Source,
        rows: Scored,
        problem: SearchProblem | None,
        options: SearchOptions,
        media: Media,
    ) -> DefectRows | None:
        """`problem` has the rows that the metric counts, and serves if they are all."""
        if not self.finds_defects:
            return None
        whole, dataset = rows, rows.dataset
        metric, outcomes, peers = whole.losses.metric, whole.losses.outcomes, None
        if self.peers:
            peers = PeerTarget.of(self.peers, whole.losses, dataset)
            targets, known = [peers.target], peers.known
        else:
            assert outcomes is not None
            targets, known = targets_of(dataset, outcomes)
        if problem and problem.is_sample_uniform and np.array_equal(known, whole.counted):
            problem = replace(problem, counter=sample_of(problem.counter))
        else:
            values = whole.losses.values
            if outcomes is not None and not peers:
                metric = METRICS["error_rate" if targets[0].is_event else "absolute_error"]
                values = metric.losses(outcomes)
            losses = Losses(metric, np.where(known, values, np.nan), outcomes)
            whole = Scored(dataset, [losses])
            problem = prepare(whole, dataset, metric, profile_data(source, whole), options, media)
        if isinstance(rows, Sampled):
            problem = replace(problem, options=for_the_sample(options, rows.large.large.share))
        found = defect_rows(replace(problem, share_of_alpha=self.share_of_alpha), whole, targets)
        if isinstance(rows, Sampled):
            return replace(found, large=LargeRows(rows.large, options))
        return replace(found, peers=peers, notes=[*found.notes, *peers.notes]) if peers else found


@contextmanager
def audited(options: AuditOptions, media: Media) -> Iterator[Source]:
    special = {
        "the peers option": (peers := peer_entries(options.peers)),
        "the image option": media.images,
        "the embedding option": media.embeddings,
    }
    roles = reserving(Roles.of(options), (one for one in peers if isinstance(one, str)))
    size, seed = options.search_rows, options.seed
    with load_source(
        options.data, roles, options.metric, options.engine, special, search_rows=size, seed=seed
    ) as source:
        table, item = source.dataset.table, source.dataset.roles.id
        if peers and item and source.dataset.cluster is None:
            is_repeated = table.column(item, "id").drop_nulls().is_duplicated().any()
            source = source.in_clusters(item) if is_repeated else source
        yield replace(source, dataset=media.apart_from(source.dataset))

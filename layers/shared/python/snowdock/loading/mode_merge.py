"""Mode `merge`: every file with something new loads, and `merge.py` decides key by key which row stands."""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from snowdock.loading.decision import UNCHANGED, Decision, behind
from snowdock.loading.history import FileVersion, History, by_order, neighbours
from snowdock.loading.model import FileStatus, Outcome, StagedFile
from snowdock.loading.order import bounded, dated_ahead, later_dated
from snowdock.loading.rules import LoadRules


def decide_merge(
    files: Sequence[StagedFile], settled: Mapping[str, Outcome], history: History, rules: LoadRules
) -> Decision:
    """A file is unchanged only if it has the same name and the same bytes, which is how `merge.py` compares them."""

    def bound(order: str) -> str:
        return bounded(order, rules.days_ahead)

    decision = Decision()
    versions: dict[str, list[FileVersion]] = defaultdict(list)
    for version in sorted(history.of_names(), key=by_order):
        versions[version.file].append(version)
    blocked_names: dict[str, Outcome] = {}
    for source, staged in sorted(files, key=lambda file: bound(file[0].order)):
        earlier = versions[source.file]
        question = None if source.accepted else dated_ahead(source.order, rules.days_ahead)
        repeats = any(v.sha256 == source.sha256 and not v.is_duplicate for v in neighbours(earlier, source.order))
        if outcome := settled.get(source.load_id):
            if not outcome.status.is_final and outcome != question:
                blocked_names.setdefault(source.file, behind(outcome))
        elif source.file in blocked_names:
            decision.outcomes[source.load_id] = blocked_names[source.file]
        elif question and not repeats:
            decision.outcomes[source.load_id] = question
        else:
            if repeats and not source.force:
                decision.outcomes[source.load_id] = UNCHANGED
            else:
                decision.add_load(source, staged)
            insort(earlier, FileVersion.of(source, staged, FileStatus.LOADED), key=by_order)

    decision.newest = max([history.state.newest, *(source.order for source, _ in decision.loads)], key=bound)
    for source, staged in decision.loads:
        if staged.rows and not source.force and (key := later_dated(bound(source.order), bound(decision.newest))):
            unless = f", unless {rules.order_by} says otherwise" if rules.order_by else ""
            notice = f"It came last, but {key} has a later date, so its values stand where both have a key{unless}."
            outcome = decision.outcomes[source.load_id]
            decision.outcomes[source.load_id] = replace(outcome, notices=(*outcome.notices, notice))
    return decision

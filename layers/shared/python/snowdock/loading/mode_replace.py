"""Mode `replace`: the newest delivery that can load replaces the table, and all older files are superseded."""

from __future__ import annotations

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from snowdock.loading.decision import DONE_STATUSES, UNCHANGED, Decision, empty_export, held_for
from snowdock.loading.model import Outcome, Source, StagedFile
from snowdock.loading.order import bounded, dated_ahead, passed_over
from snowdock.loading.rules import LoadRules
from snowdock.loading.table_state import TableState

EMPTY_EXPORT = empty_export("replace it would empty the table")


def file_set_digest(sources: Sequence[Source]) -> str:
    """A digest of the files' names and contents, in any order. It is stored in the audit table."""
    return hashlib.sha256(ascii(sorted((source.file, source.sha256) for source in sources)).encode()).hexdigest()


@dataclass(frozen=True)
class _Export:
    """A delivery, or a file that has none: what would be the whole table."""

    files: list[StagedFile]
    """The last version of each name, oldest first."""

    @property
    def sources(self) -> list[Source]:
        return [source for source, _ in self.files]

    @property
    def order(self) -> str:
        return self.files[-1][0].order

    @property
    def chosen(self) -> bool:
        return any(source.chosen for source in self.sources)

    @property
    def started_at(self) -> datetime:
        return max(source.started_at for source in self.sources)


def decide_replace(
    files: Sequence[StagedFile], settled: Mapping[str, Outcome], state: TableState, rules: LoadRules
) -> Decision:
    """Lets the exports take the table in turn, as if each had come alone, and loads only the last to take it.

    An export takes the table if nothing keeps it from loading, and it is the newest so far, or a person chose it, or it
    is what the table holds anyway.
    """

    def bound(order: str) -> str:
        return bounded(order, rules.days_ahead)

    winner, newest, held = None, state.newest, state.replaced_with
    stopped: list[tuple[_Export, dict[str, Outcome]]] = []
    for export in _in_turn(files, settled, rules):
        digest = file_set_digest(export.sources)
        if obstacles := _obstacles(export, settled, rules, in_table=digest == state.replaced_with):
            stopped.append((export, obstacles))
        elif export.chosen or bound(export.order) >= bound(newest):
            winner, newest, held = export, export.order, digest
        elif digest == held and not winner:
            winner = export

    decision = Decision(newest=newest)
    decision.outcomes = {source.load_id: passed_over(bound(source.order), bound(newest)) for source, _ in files}
    for export, obstacles in stopped:
        if export.chosen or bound(export.order) >= bound(newest):
            decision.outcomes |= obstacles
    if winner and held == state.replaced_with and not any(source.force or source.chosen for source in winner.sources):
        decision.outcomes |= {source.load_id: UNCHANGED for source in winner.sources}
    elif winner:
        # Siblings that an earlier load has audited are copied again, so that the table gets the whole delivery.
        for source, staged in winner.files:
            decision.add_load(source, staged)
    return decision


def _in_turn(files: Sequence[StagedFile], settled: Mapping[str, Outcome], rules: LoadRules) -> list[_Export]:
    """The exports that have a file to decide, oldest first. A person's choice comes after all that had arrived."""
    deliveries: dict[str, dict[str, StagedFile]] = defaultdict(dict)
    for source, staged in sorted(files, key=lambda file: bounded(file[0].order, rules.days_ahead))[::-1]:
        deliveries[source.delivery or source.load_id].setdefault(source.file, (source, staged))
    exports = [_Export(list(delivery.values())[::-1]) for delivery in deliveries.values()][::-1]
    exports = [export for export in exports if any(source.load_id not in settled for source in export.sources)]
    choices = sorted(export.started_at for export in exports if export.chosen)
    return sorted(exports, key=lambda export: (bisect_right(choices, export.started_at), not export.chosen))


def _obstacles(
    export: _Export, settled: Mapping[str, Outcome], rules: LoadRules, *, in_table: bool
) -> dict[str, Outcome]:
    """If the export cannot load whole, the outcome of each of its files."""
    blockers: dict[Source, Outcome] = {}
    for source in export.sources:
        if outcome := settled.get(source.load_id):
            if outcome.status not in DONE_STATUSES:
                blockers[source] = outcome
        elif not (source.accepted or export.chosen or in_table) and (
            question := dated_ahead(source.order, rules.days_ahead)
        ):
            blockers[source] = question
    if blockers:
        held = held_for(next(iter(blockers)).file)
        return {source.load_id: blockers.get(source, held) for source in export.sources}
    is_unchanged = in_table and not any(source.force for source in export.sources)
    if rules.allow_empty or is_unchanged or any(staged.rows for _, staged in export.files):
        return {}
    return {source.load_id: EMPTY_EXPORT for source in export.sources}

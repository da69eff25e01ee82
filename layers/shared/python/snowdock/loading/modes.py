"""Decides which of a batch's files load, from the table's mode and history. Nothing here writes to the warehouse.

A *version* is one arrival of a file name. Files can load in another order than they were sent in, so "older" and
"newer" always refer to `Source.order`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from snowdock.loading.decision import DONE_STATUSES, UNCHANGED, Decision, held_for
from snowdock.loading.history import History
from snowdock.loading.mode_merge import decide_merge
from snowdock.loading.mode_per_file import decide_per_file, overwrites
from snowdock.loading.mode_replace import decide_replace, file_set_digest
from snowdock.loading.model import FileStatus, Outcome, StagedFile
from snowdock.loading.rules import LoadRules

__all__ = ["DONE_STATUSES", "UNCHANGED", "Decision", "decide", "file_set_digest", "held_siblings", "overwritten_files"]


def decide(files: Sequence[StagedFile], settled: Mapping[str, Outcome], history: History, rules: LoadRules) -> Decision:
    """Gives an outcome to each of `files`, which must be sorted oldest first.

    The files in `settled` keep the outcome that they have there.
    """
    if rules.mode == "replace":
        decision = decide_replace(files, settled, history.state, rules)
    elif rules.mode == "merge":
        decision = decide_merge(files, settled, history, rules)
    else:
        decision = decide_per_file(files, settled, history, rules)
    decision.outcomes |= settled
    return decision


def held_siblings(files: Sequence[StagedFile], outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """A delivery loads whole or not at all: if one of its files cannot load, its siblings are held.

    Returns a HELD outcome for each file that would otherwise have loaded.
    """
    blockers = {
        source.delivery: source.file
        for source, _ in files
        if source.delivery and outcomes[source.load_id].status not in DONE_STATUSES
    }
    return {
        source.load_id: held_for(blockers[source.delivery])
        for source, _ in files
        if source.delivery in blockers and outcomes[source.load_id].status is FileStatus.LOADED
    }


def overwritten_files(decision: Decision, rules: LoadRules) -> list[str]:
    """The values of `_source_file` whose rows are deleted before the new rows are copied."""
    return [source.file for source, _ in decision.loads if overwrites(source, rules)] + decision.former_names

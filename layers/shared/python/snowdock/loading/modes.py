"""Decides which of a batch's files load, from the table's mode and history. Nothing here touches the warehouse.

A *version* is one arrival of a file name. Files can load in another order than they were sent in, so "older" and
"newer" always refer to `Source.order`.
"""

from __future__ import annotations

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from snowdock.loading.history import FileVersion, History
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, Staged, StagedFile
from snowdock.loading.rules import LoadRules

DONE_STATUSES = (FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.DUPLICATE, FileStatus.SUPERSEDED)
"""The file is loaded, or does not need to be."""
UNCHANGED = Outcome(FileStatus.UNCHANGED)
BEHIND_EARLIER_VERSION = Outcome(
    FileStatus.HELD, reason=ReasonCode.BEHIND_EARLIER_VERSION, cause="an earlier version of the file must load first"
)
NEWER_VERSION = Outcome(
    FileStatus.SUPERSEDED, reason=ReasonCode.NEWER_VERSION, cause="another version of the file is newer"
)
NEWER_FILE = Outcome(FileStatus.SUPERSEDED, reason=ReasonCode.NEWER_FILE, cause="another file is newer")
MODE_NEEDED = Outcome(
    FileStatus.WAITING,
    reason=ReasonCode.MODE_NEEDED,
    cause="this name has been loaded before, with other content",
    fix="Set the mode: append if the file holds new rows, or replace-file if it corrects the earlier ones.",
)
EMPTY_EXPORT = Outcome(
    FileStatus.REFUSED,
    reason=ReasonCode.EMPTY_EXPORT,
    cause="the file has no rows that can load, and under replace it would empty the table",
    fix="If that is intended, set allow_empty.",
)


@dataclass
class Decision:
    """What one attempt at a load will do."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    loads: list[StagedFile] = field(default_factory=list)
    """The files whose rows are to be copied, oldest first."""
    reloaded: list[str] = field(default_factory=list)
    """Under `append`, the load ids whose rows are deleted because a forced file loads them again."""
    newest: str = ""
    """The value of `TableState.newest` after this load."""

    def add_load(self, source: Source, staged: Staged, *notices: str) -> None:
        rejected = staged.rejects.rows if staged.rejects else 0
        self.outcomes[source.load_id] = Outcome(
            FileStatus.LOADED, staged.rows, rejected, notices=staged.notices + notices
        )
        self.loads.append((source, staged))
        self.newest = max(self.newest, source.order)


def decide(files: Sequence[StagedFile], settled: Mapping[str, Outcome], history: History, rules: LoadRules) -> Decision:
    """Gives an outcome to each of `files`, which must be sorted oldest first.

    The files in `settled` keep the outcome that they have there.
    """
    if rules.mode == "replace":
        decision = _decide_replace(files, settled, history, rules)
    else:
        decision = _decide_each_file(files, settled, history, rules)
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


def held_for(file: str) -> Outcome:
    """The outcome of a file that is held because `file`, of the same delivery, cannot load."""
    return Outcome(FileStatus.HELD, reason=ReasonCode.DELIVERY_BLOCKED, cause=f"its delivery waits for {file}")


def file_set_digest(sources: Sequence[Source]) -> str:
    """A digest of the files' names and contents, in any order. It is stored in the audit table."""
    return hashlib.sha256(ascii(sorted((source.file, source.sha256) for source in sources)).encode()).hexdigest()


def is_unchanged(source: Source, versions: Sequence[FileVersion], rules: LoadRules) -> bool:
    """Whether the file repeats a version of its name, and so has nothing new to load. A forced file never does.

    Under `replace-file`, it is compared with the newest version, since the table has only that one's rows. Otherwise it
    is compared with the version just before it and, if it is loading late, with the one just after it. So the contents
    A, A load once, but A, B, A load three times.
    """
    at = bisect_right(versions, source.order, key=lambda version: version.order)
    neighbours = versions[-1:] if rules.mode == "replace-file" else versions[max(at - 1, 0) : at + 1]
    return not source.force and any(version.sha256 == source.sha256 for version in neighbours)


def _decide_each_file(
    files: Sequence[StagedFile], settled: Mapping[str, Outcome], history: History, rules: LoadRules
) -> Decision:
    """Every mode but `replace`: decides the files oldest first, as if each had been loaded before the next arrived.

    The first rule that matches a file applies:

    1. If it is settled already, it keeps that outcome.
    2. If an earlier version of its name in this batch cannot load yet, it must wait too.
    3. If it repeats a version of its name, it is unchanged.
    4. If it would overwrite the rows of a newer version, it is superseded.
    5. If no mode is set and its name has loaded rows before, it waits for a mode, unless it is forced.
    6. Under `duplicates: skip`, if another name has loaded the same content, it is a duplicate, unless it is forced.
    7. Otherwise it loads.
    """
    decision = Decision(newest=history.state.newest)
    versions = defaultdict(list, {name: list(earlier) for name, earlier in history.versions.items()})
    names_by_content = defaultdict(set, {sha: set(names) for sha, names in history.names_by_content.items()})
    names_with_rows = set(history.names_with_rows)
    blocked_names: dict[str, Outcome] = {}
    for source, staged in files:
        earlier = versions[source.file]
        same_content_as = min(names_by_content[source.sha256] - {source.file}, default="") if rules.appends else ""
        outcome: Outcome | None = None
        if source.load_id in settled:
            outcome = settled[source.load_id]
            if outcome.status.is_final:
                continue
        elif source.file in blocked_names:
            outcome = blocked_names[source.file]
        elif is_unchanged(source, earlier, rules):
            outcome = UNCHANGED
        elif _overwrites(source, rules) and earlier and not _is_current(source, earlier[-1]):
            outcome = NEWER_VERSION
        elif rules.mode is None and source.file in names_with_rows and not source.force:
            outcome = MODE_NEEDED
        elif same_content_as and rules.duplicates == "skip" and not source.force:
            outcome = Outcome(
                FileStatus.DUPLICATE,
                reason=ReasonCode.KNOWN_CONTENT,
                cause=f"it has the same content as {same_content_as}",
            )

        if outcome:
            decision.outcomes[source.load_id] = outcome
        else:
            notices = []
            if same_content_as and not source.force:
                notices.append(
                    f"It has the same content as {same_content_as}, so those rows are now in the table again."
                )
            decision.add_load(source, staged, *notices)
            if source.force and rules.mode == "append":
                # Only the last load of this content is replaced. The name's other versions keep their rows.
                decision.reloaded += [v.load_id for v in earlier if v.loaded and v.sha256 == source.sha256][-1:]
            if staged.rows:
                names_with_rows.add(source.file)
                names_by_content[source.sha256].add(source.file)

        # Record the file for the later versions of its name in this batch.
        if outcome and not outcome.status.is_final:
            blocked_names.setdefault(
                source.file, outcome if outcome.status is FileStatus.WAITING else BEHIND_EARLIER_VERSION
            )
        elif not outcome or outcome.status is not FileStatus.SUPERSEDED:
            earlier.append(FileVersion(source.order, source.sha256, source.load_id, loaded=not outcome))
            earlier.sort(key=lambda version: version.order)
    _drop_overwritten(decision, rules)
    return decision


def _overwrites(source: Source, rules: LoadRules) -> bool:
    """Whether the file replaces all earlier rows from its name: under `replace-file`, or if forced with no mode."""
    return rules.mode == "replace-file" or (rules.mode is None and source.force)


def overwritten_files(decision: Decision, rules: LoadRules) -> list[str]:
    return [source.file for source, _ in decision.loads if _overwrites(source, rules)]


def _is_current(source: Source, newest: FileVersion) -> bool:
    """Whether the file may overwrite the newest version of its name: it is no older, or has the same content."""
    return source.order >= newest.order or source.sha256 == newest.sha256


def _drop_overwritten(decision: Decision, rules: LoadRules) -> None:
    """Marks a file as superseded, instead of loading it, if a later file of the batch would delete its rows."""
    kept, overwritten = [], set()
    for source, staged in reversed(decision.loads):
        if source.file in overwritten or source.load_id in decision.reloaded:
            decision.outcomes[source.load_id] = NEWER_VERSION
        else:
            kept.append((source, staged))
        if _overwrites(source, rules):
            overwritten.add(source.file)
    decision.loads = kept[::-1]


def _decide_replace(
    files: Sequence[StagedFile], settled: Mapping[str, Outcome], history: History, rules: LoadRules
) -> Decision:
    """Mode `replace`: the newest delivery that can load replaces the table, and all older files are superseded.

    A file without a delivery counts as a delivery of one. They are tried newest first, and the first match applies:

    1. If all of its files are settled already, try the next.
    2. If it is older than what the table holds, and has other files or contents, it is superseded.
    3. If the table holds exactly its files, and none is forced, it is unchanged.
    4. If it has no rows, and `allow_empty` is not set, it is refused. Try the next.
    5. Otherwise it loads.
    """
    decision = Decision(newest=history.state.newest)
    deliveries: dict[str, dict[str, StagedFile]] = defaultdict(dict)
    for source, staged in reversed(files):
        decision.outcomes[source.load_id] = NEWER_FILE  # unless the loop below gives it another outcome
        deliveries[source.delivery or source.load_id].setdefault(source.file, (source, staged))
    for delivery in deliveries.values():
        # Siblings that an earlier load has audited are copied again, so that the table gets the whole delivery.
        delivery_files = list(delivery.values())[::-1]
        sources = [source for source, _ in delivery_files]
        if all(source.load_id in settled for source in sources):
            continue
        in_table = file_set_digest(sources) == history.state.replaced_with
        if sources[-1].order < history.state.newest and not in_table:
            break
        if in_table and not any(source.force for source in sources):
            decision.outcomes |= {source.load_id: UNCHANGED for source in sources}
            decision.newest = max(decision.newest, sources[-1].order)
        elif not (rules.allow_empty or any(staged.rows for _, staged in delivery_files)):
            decision.outcomes |= {source.load_id: EMPTY_EXPORT for source in sources}
            continue
        else:
            for source, staged in delivery_files:
                decision.add_load(source, staged)
        break
    return decision

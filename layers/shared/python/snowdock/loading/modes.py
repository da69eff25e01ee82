"""Decides, from a table's history and its mode, which of a batch's files load. Nothing here touches the warehouse."""

from __future__ import annotations

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from snowdock.loading.history import History, Version
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, Staged, StagedFile
from snowdock.loading.rules import LoadRules

DONE = (FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.DUPLICATE, FileStatus.SUPERSEDED)
UNCHANGED = Outcome(FileStatus.UNCHANGED)
BEHIND_A_VERSION = Outcome(
    FileStatus.HELD, reason=ReasonCode.BEHIND_EARLIER_VERSION, cause="an earlier version of the file must load first"
)
NEWER_VERSION = Outcome(
    FileStatus.SUPERSEDED, reason=ReasonCode.NEWER_VERSION, cause="another version of the file is newer"
)
NEWER_FILE = Outcome(FileStatus.SUPERSEDED, reason=ReasonCode.NEWER_FILE, cause="another file is newer")
NEEDS_A_MODE = Outcome(
    FileStatus.WAITING,
    reason=ReasonCode.MODE_NEEDED,
    cause="this name has been loaded before, with other content",
    fix="Set the mode: append if the file holds new rows, or replace-file if it corrects the earlier ones.",
)
EMPTY_EXPORT = Outcome(
    FileStatus.REFUSED,
    reason=ReasonCode.EMPTY_EXPORT,
    cause="the file has no rows that can load, and under replace it would empty the table",
    fix="If that is meant, set allow_empty.",
)


@dataclass
class Decision:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    loads: list[StagedFile] = field(default_factory=list)
    """The files whose rows are to be copied, oldest first."""
    reloaded: list[str] = field(default_factory=list)
    """The load ids whose rows forced files take the place of, under append."""
    newest: str = ""
    """The greatest order that the table stands for afterwards."""

    def load(self, source: Source, staged: Staged, *notices: str) -> None:
        rejected = staged.rejects.rows if staged.rejects else 0
        self.outcomes[source.load_id] = Outcome(
            FileStatus.LOADED, staged.rows, rejected, notices=staged.notices + notices
        )
        self.loads.append((source, staged))
        self.newest = max(self.newest, source.order)


def decide(files: Sequence[StagedFile], known: Mapping[str, Outcome], history: History, rules: LoadRules) -> Decision:
    """Gives each of `files`, which come oldest first, an outcome. Those in `known` have one already."""
    decision = (_replace if rules.mode == "replace" else _add)(files, known, history, rules)
    decision.outcomes |= known
    return decision


def held_mates(files: Sequence[StagedFile], outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """The files that could load, but whose delivery cannot."""
    stopped = {
        source.delivery: source.file
        for source, _ in files
        if source.delivery and outcomes[source.load_id].status not in DONE
    }
    return {
        source.load_id: held_for(stopped[source.delivery])
        for source, _ in files
        if source.delivery in stopped and outcomes[source.load_id].status is FileStatus.LOADED
    }


def held_for(file: str) -> Outcome:
    """For a file that could load, if it were not for this other file of its delivery."""
    return Outcome(FileStatus.HELD, reason=ReasonCode.DELIVERY_BLOCKED, cause=f"its delivery waits for {file}")


def contents(sources: Sequence[Source]) -> str:
    """A digest of which files these are."""
    return hashlib.sha256(ascii(sorted((source.file, source.sha256) for source in sources)).encode()).hexdigest()


def is_unchanged(source: Source, versions: Sequence[Version], rules: LoadRules) -> bool:
    """Whether the content is that of the name's arrival just before, or, for one that comes late, just after."""
    at = bisect_right(versions, source.order, key=lambda version: version.order)
    neighbours = versions[-1:] if rules.mode == "replace-file" else versions[max(at - 1, 0) : at + 1]
    return not source.force and any(version.sha256 == source.sha256 for version in neighbours)


def _add(files: Sequence[StagedFile], known: Mapping[str, Outcome], history: History, rules: LoadRules) -> Decision:
    """Every mode but replace takes the files one by one, as if each had been loaded before the next came."""
    decision = Decision(newest=history.state.newest)
    versions = defaultdict(list, {name: list(earlier) for name, earlier in history.versions.items()})
    names_by_content = defaultdict(set, {sha: set(names) for sha, names in history.names_by_content.items()})
    names_with_rows = set(history.names_with_rows)
    behind: dict[str, Outcome] = {}
    for source, staged in files:
        earlier = versions[source.file]
        twin = min(names_by_content[source.sha256] - {source.file}, default="") if rules.appends else ""
        outcome: Outcome | None = None
        if source.load_id in known:
            outcome = known[source.load_id]
            if outcome.status.is_final:
                continue
        elif source.file in behind:
            outcome = behind[source.file]
        elif is_unchanged(source, earlier, rules):
            outcome = UNCHANGED
        elif _overwrites(source, rules) and earlier and not _is_current(source, earlier[-1]):
            outcome = NEWER_VERSION
        elif rules.mode is None and source.file in names_with_rows and not source.force:
            outcome = NEEDS_A_MODE
        elif twin and rules.duplicates == "skip" and not source.force:
            outcome = Outcome(
                FileStatus.DUPLICATE, reason=ReasonCode.KNOWN_CONTENT, cause=f"it has the same content as {twin}"
            )

        if outcome:
            decision.outcomes[source.load_id] = outcome
        else:
            notice = f"It has the same content as {twin}, so those rows are now in the table again."
            decision.load(source, staged, *([notice] if twin and not source.force else []))
            if source.force and rules.mode == "append":
                decision.reloaded += [v.load_id for v in earlier if v.loaded and v.sha256 == source.sha256][-1:]
            if staged.rows:
                names_with_rows.add(source.file)
                names_by_content[source.sha256].add(source.file)
        if outcome and not outcome.status.is_final:
            behind.setdefault(source.file, outcome if outcome.status is FileStatus.WAITING else BEHIND_A_VERSION)
        elif not outcome or outcome.status is not FileStatus.SUPERSEDED:
            earlier.append(Version(source.order, source.sha256, source.load_id, loaded=not outcome))
            earlier.sort(key=lambda version: version.order)
    _drop_overwritten(decision, rules)
    return decision


def _overwrites(source: Source, rules: LoadRules) -> bool:
    """Whether the file takes the place of all earlier rows from its name."""
    return rules.mode == "replace-file" or (rules.mode is None and source.force)


def overwritten_names(loads: Sequence[StagedFile], rules: LoadRules) -> list[str]:
    return [source.file for source, _ in loads if _overwrites(source, rules)]


def _is_current(source: Source, newest: Version) -> bool:
    return source.order >= newest.order or source.sha256 == newest.sha256


def _drop_overwritten(decision: Decision, rules: LoadRules) -> None:
    """Rows that a later file of the same batch would delete are never copied."""
    kept, overwritten = [], set()
    for source, staged in reversed(decision.loads):
        if source.file in overwritten or source.load_id in decision.reloaded:
            decision.outcomes[source.load_id] = NEWER_VERSION
        else:
            kept.append((source, staged))
        if _overwrites(source, rules):
            overwritten.add(source.file)
    decision.loads = kept[::-1]


def _replace(files: Sequence[StagedFile], known: Mapping[str, Outcome], history: History, rules: LoadRules) -> Decision:
    """The newest file or delivery that can load takes the table's place."""
    decision = Decision(newest=history.state.newest)
    deliveries: dict[str, dict[str, StagedFile]] = defaultdict(dict)
    for source, staged in reversed(files):
        decision.outcomes[source.load_id] = NEWER_FILE
        deliveries[source.delivery or source.load_id].setdefault(source.file, (source, staged))
    for delivery in deliveries.values():
        # Mates that an earlier try recorded are copied again: the table must end up with the whole delivery.
        members = list(delivery.values())[::-1]
        sources = [source for source, _ in members]
        if all(source.load_id in known for source in sources):
            continue
        in_table = contents(sources) == history.state.holds
        if sources[-1].order < history.state.newest and not in_table:
            break
        if in_table and not any(source.force for source in sources):
            decision.outcomes |= {source.load_id: UNCHANGED for source in sources}
            decision.newest = max(decision.newest, sources[-1].order)
        elif not (rules.allow_empty or any(staged.rows for _, staged in members)):
            decision.outcomes |= {source.load_id: EMPTY_EXPORT for source in sources}
            continue
        else:
            for source, staged in members:
                decision.load(source, staged)
        break
    return decision

"""What a load has decided to do, and the outcomes that several modes give."""

from __future__ import annotations

from dataclasses import dataclass, field

from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, Staged, StagedFile
from snowdock.reading.result import count_bad_rows

DONE_STATUSES = (FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.DUPLICATE, FileStatus.SUPERSEDED)
"""The file is loaded, or does not need to be."""
UNCHANGED = Outcome(FileStatus.UNCHANGED)
BEHIND_EARLIER_VERSION = Outcome(
    FileStatus.HELD, reason=ReasonCode.BEHIND_EARLIER_VERSION, cause="an earlier version of the file must load first"
)


@dataclass
class Decision:
    """What one attempt at a load will do."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    loads: list[StagedFile] = field(default_factory=list)
    """The files whose rows are to be copied, oldest first."""
    reloaded: list[str] = field(default_factory=list)
    """Under `append`, the load ids whose rows are deleted because a forced file loads them again."""
    former_names: list[str] = field(default_factory=list)
    """The names under which the table has rows that are to be replaced or withdrawn."""
    newest: str = ""
    """The value of `TableState.newest` after this load."""

    def add_load(self, source: Source, staged: Staged, *notices: str) -> None:
        rejected = count_bad_rows(staged.rejects.rows, staged.decisions) if staged.rejects else 0
        self.outcomes[source.load_id] = Outcome(
            FileStatus.LOADED, staged.rows, rejected, notices=staged.notices + notices
        )
        self.loads.append((source, staged))


def held_for(file: str) -> Outcome:
    """The outcome of a file that is held because `file`, of the same delivery, cannot load."""
    return Outcome(FileStatus.HELD, reason=ReasonCode.DELIVERY_BLOCKED, cause=f"its delivery waits for {file}")


def behind(earlier: Outcome) -> Outcome:
    """The outcome of a file whose earlier version cannot load yet. If that waits for a person, so does this one."""
    return earlier if earlier.status is FileStatus.WAITING else BEHIND_EARLIER_VERSION


def empty_export(effect: str) -> Outcome:
    return Outcome(
        FileStatus.REFUSED,
        reason=ReasonCode.EMPTY_EXPORT,
        cause=f"the file has no rows that can load, and under {effect}",
        fix="If that is intended, set allow_empty.",
    )

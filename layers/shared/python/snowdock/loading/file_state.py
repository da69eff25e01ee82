"""The states that a file goes through on its way into a table, and the moves between them.

An arrival from S3, a local file and a copied database table all go through these.
"""

from __future__ import annotations

from enum import StrEnum

from snowdock.loading.model import FileStatus, Outcome, Source, Staged
from snowdock.states import checked_move


class FileState(StrEnum):
    UNREAD = "unread"
    STAGED = "staged"
    """It has been read, and its rows are in the stage."""
    BLOCKED = "blocked"
    """It is staged, but cannot load until a person acts or another file loads."""
    DECIDED = "decided"
    """It is known that it will not load, but it has no audit row yet."""
    AUDITED = "audited"
    """Its final outcome is committed to the audit table, with its rows if it loaded."""
    CLOSED = "closed"
    """It has been archived, announced and passed to its jobs. Only arrivals from S3 need this."""


FILE_MOVES = {
    FileState.UNREAD: {FileState.STAGED, FileState.DECIDED},
    # A staged file goes back to UNREAD if its table has changed since it was read.
    FileState.STAGED: {FileState.AUDITED, FileState.BLOCKED, FileState.DECIDED, FileState.UNREAD},
    FileState.BLOCKED: {FileState.AUDITED, FileState.BLOCKED, FileState.DECIDED, FileState.UNREAD},
    FileState.DECIDED: {FileState.AUDITED},
    FileState.AUDITED: {FileState.CLOSED},
    FileState.CLOSED: set[FileState](),
}


class FileProgress:
    """A mixin that keeps a file's state and these fields in step. Change them only through its methods."""

    state: FileState
    staged: Staged | None
    """Set while its parts are in the stage."""
    blocked_by: Outcome | None
    """Set while it is BLOCKED."""
    outcome: Outcome | None
    """Set from DECIDED or AUDITED on."""

    @property
    def source(self) -> Source:
        raise NotImplementedError

    @property
    def is_unread(self) -> bool:
        return self.state is FileState.UNREAD

    @property
    def is_audited(self) -> bool:
        return self.state in (FileState.AUDITED, FileState.CLOSED)

    @property
    def is_bad(self) -> bool:
        """It was refused, or it failed."""
        return self.outcome is not None and self.outcome.status.is_bad

    def move_to(self, state: FileState) -> None:
        self.state, self.blocked_by = checked_move(FILE_MOVES, self.state, state), None

    def mark_staged(self, staged: Staged) -> None:
        self.move_to(FileState.STAGED)
        self.staged = staged

    def mark_unread(self) -> None:
        self.move_to(FileState.UNREAD)
        self.staged = None

    def mark_blocked(self, blocked_by: Outcome) -> None:
        self.move_to(FileState.BLOCKED)
        self.blocked_by = blocked_by

    def mark_decided(self, outcome: Outcome) -> None:
        """Any parts stay in the stage until the load that writes its audit row."""
        self.move_to(FileState.DECIDED)
        self.outcome = outcome

    def record_load(self, outcome: Outcome) -> None:
        """Moves on according to what a load made of the file."""
        if outcome.status is FileStatus.READ_AGAIN:
            self.mark_unread()
        elif not outcome.status.is_final:
            self.mark_blocked(outcome)
        else:
            self.move_to(FileState.AUDITED)
            self.outcome, self.staged = outcome, None

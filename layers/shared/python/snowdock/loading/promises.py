"""Holds each file to what earlier files promised, such as a trailer, however the files were batched.

The reader checks a file against the promises that it is given, and reports them among the file's learned hints. A file
that was read before a promise was known is read again.
"""

from __future__ import annotations

from collections.abc import Sequence

from snowdock.columns import LearnedHints
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, StagedFile, by_delivery
from snowdock.reading.hint_keys import promises

READ_AGAIN = Outcome(
    FileStatus.READ_AGAIN,
    reason=ReasonCode.TABLE_CHANGED,
    cause="another file has shown that the sender writes a trailer",
)


def check_promises(learned: LearnedHints, files: Sequence[StagedFile]) -> tuple[dict[str, Outcome], dict[str, str]]:
    """The outcomes of the files to read again, by load id, and the hints they need. `files` are oldest first."""
    promised, unchecked = promises(learned), {}
    needed: dict[str, str] = {}
    for delivery in by_delivery(file for file in files if not file[0].withdraws):
        # A delivery is one export, so what any of its parts promises holds for those before it too.
        for _, staged in delivery:
            promised = promises(staged.learned_hints) | promised
        for source, staged in delivery:
            if any(staged.learned_hints.get(key) not in (value, "") for key, value in promised.items()):
                unchecked[source.load_id], needed = READ_AGAIN, needed or promised
    return unchecked, needed

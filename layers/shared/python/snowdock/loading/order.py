"""Which of two files is newer. An order is text: `DAY UPLOAD_TIME KEY NUMBER`, as `Arrival.order` writes it.

DAY comes from the file's path, so a sender's typo can put it months ahead. Orders are therefore compared only once
they are bounded by the clock. The audit table stores them unbounded, so that today's `days_ahead` always applies.
"""

from __future__ import annotations

import re
from datetime import date

from snowdock.loading.model import FileStatus, Outcome, ReasonCode

FEED_ORDER = re.compile(r"(?P<day>\d{4}-\d\d-\d\d) (?P<sent>\d{4}-\d\d-\d\dT\S+) (?P<key>.*) \d+", re.DOTALL)
"""The orders of local files and of copied tables have other forms, with no date from a path."""


def day_of(order: str) -> str:
    return order[:10]


def days_ahead_of_upload(order: str) -> int:
    found = FEED_ORDER.fullmatch(order)
    return (date.fromisoformat(found["day"]) - date.fromisoformat(found["sent"][:10])).days if found else 0


def bounded(order: str, days_ahead: int) -> str:
    """A file that is dated too far ahead counts as a file of the day on which it was uploaded."""
    return order[11:21] + order[10:] if days_ahead_of_upload(order) > days_ahead else order


def later_dated(order: str, winner: str) -> str:
    """The key of the file with the order `winner`, if it is newer by its date alone: the other file came last."""
    ours, theirs = FEED_ORDER.fullmatch(order), FEED_ORDER.fullmatch(winner)
    if ours and theirs and ours["sent"] >= theirs["sent"] and ours["day"] < theirs["day"]:
        return theirs["key"]
    return ""


def passed_over(order: str, winner: str) -> Outcome:
    """The outcome of a file that does not replace its table, because the file with the order `winner` is newer.

    If it was uploaded last all the same, its sender may have meant it to be the table, so a notice names the winner.
    """
    key = later_dated(order, winner)
    notices = (f"It came last, but the table holds {key}, which has a later date.",) if key else ()
    return Outcome(FileStatus.SUPERSEDED, reason=ReasonCode.NEWER_FILE, cause="another file is newer", notices=notices)


def dated_ahead(order: str, days_ahead: int) -> Outcome | None:
    """The outcome of a file that is dated too far ahead to load without a person's word. None for any other file."""
    if (days := days_ahead_of_upload(order)) <= days_ahead:
        return None
    return Outcome(
        FileStatus.WAITING,
        reason=ReasonCode.DATED_AHEAD,
        cause=f"it is dated {day_of(order)}, which is {days:,} day{'' if days == 1 else 's'} after it was uploaded",
        fix=f"If the date is a mistake, ask the sender for it under the right one. If not, set days_ahead to {days}.",
    )

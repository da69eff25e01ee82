"""What is stored about a file: its latest upload, and a record for each of its arrivals. These never expire.

An arrival's states, and the moves between them, are in `loading/file_state.py`.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime

from snowdock.digest import digest
from snowdock.ledger.ledger import Change, Ledger, Record
from snowdock.ledger.store import Address
from snowdock.loading.file_state import FileProgress, FileState
from snowdock.loading.model import Outcome, ReasonCode, Source, Staged, TableName
from snowdock.s3_object import S3Object

LEFT_OUT_REASONS = {
    ReasonCode.REPLACED_BEFORE_RELEASE,
    ReasonCode.DELETED_BEFORE_RELEASE,
    ReasonCode.DELIVERY_ABANDONED,
    ReasonCode.DELIVERY_DISCARDED,
}


class LatestUpload(Record):
    """The upload that snowdock last saw at an S3 key. Comparing S3 with it tells whether the key has a new upload."""

    file: str
    """The s3:// URL. For a trigger or manifest, its owner's name comes first, since it can have several owners."""
    arrival_count: int = 0
    upload: S3Object | None = None
    etags: tuple[str, ...] = ()
    """Those of recent uploads. An event with any other ETag is about an upload that snowdock never saw."""

    def address(self) -> Address:
        return _file_partition(self.file), "head"

    def matches(self, found: S3Object) -> bool:
        return self.upload is not None and self.upload.signature == found.signature


class Arrival(FileProgress, Record):
    """One upload of a file, from when snowdock first sees it until it has been loaded, refused or skipped.

    While it is open it is stored with its feed's other open arrivals. Closing moves it to its file's own partition.
    """

    load_id: str
    feed: str
    table: TableName
    key: str
    file: str
    """The s3:// URL."""
    number: int
    """Counts the arrivals of this file, from 1."""
    content: S3Object
    """Where the bytes are: at the key itself or, when a file is loaded again, at its archived copy."""
    day: date | None = None
    """The date in its path."""
    sent_at: datetime
    """Its time in S3, but never before that of the key's previous upload."""
    arrived_at: datetime
    """When snowdock recorded it."""
    force: bool = False
    """Load it even if it is unchanged, in place of its earlier rows."""
    chosen: bool = False
    """A person forced it by name. Under `replace` it takes the table, even from a newer file."""
    accepted: bool = False
    """A person has said that it is to load, although it is dated far ahead or its content is known."""
    is_reload: bool = False
    """It is not a new upload, but an earlier one that is loaded once more."""
    is_sibling: bool = False
    """It is reloaded only because `replace` needs the whole export again, when another part has changed."""
    withdraws: bool = False
    """It has no rows, and stands for files that their sender has deleted. Loading it removes their rows."""
    skips_handshake: bool = False
    """It does not wait for a delivery: it has nothing to load, or its delivery has gone on without it."""
    any_case: bool = False
    """Its feed's path spells its name out, so that name in another letter case is the same file."""

    state: FileState = FileState.UNREAD
    staged: Staged | None = None
    blocked_by: Outcome | None = None
    blocked_settings_digest: str = ""
    """A digest of the feed's settings and the table's columns when it was blocked. Until one of them changes, trying
    again would only wake the warehouse."""
    asked: bool = False
    """Slack has been asked whether it is to load."""
    outcome: Outcome | None = None

    # Set by the inspector.
    reads: int = 0
    unfinished_reads: int = 0
    """Reads in a row that began and did not end. A file that keeps killing the inspector is given up."""
    claimed_until: datetime | None = None
    """An inspector may be reading the file until then."""
    last_error: str = ""
    unreadable: bool = False
    """S3 refused to hand it over. It stays unread, and each sweep tries again."""
    read_at: datetime | None = None
    read_options: str = ""
    """A digest of the options that it was read with, or "" if they are not known."""
    sha256: str = ""
    md5: str = ""
    """Only for a feed with a manifest, which may give MD5 checksums."""
    encoding: str | None = None

    # Set by the handshake.
    delivery: str = ""
    round: int = 0
    release_token: str = ""
    """The file may load only while its delivery has the same token, so one write releases thousands of files."""
    released_at: datetime | None = None
    required: bool = False
    """The rest of its delivery must not load without it."""

    # Set by the loader.
    moved_to: str = ""
    """The key of its archived copy."""
    closed_at: datetime | None = None

    def address(self) -> Address:
        if self.state is FileState.CLOSED:
            return _file_partition(self.file), f"arrival#{self.number:08}"
        return f"open#{self.feed}", f"{_open_prefix(self.table, self.file)}{self.number:08}"

    def history_address(self) -> Address | None:
        if self.state is FileState.CLOSED:
            return _history_partition(self.feed), f"{self.arrived_at.isoformat()}#{self.load_id}"
        return None

    @property
    def breaks_delivery(self) -> bool:
        """It was refused, or failed, after its delivery was released.

        It is kept open, so that the rest of its delivery is not loaded without it.
        """
        return self.required and self.is_bad

    @property
    def is_stuck(self) -> bool:
        """It has no rows to give, unless it is sent again or a person acts."""
        return self.is_bad or (self.unreadable and self.is_unread)

    @property
    def was_left_out(self) -> bool:
        """Its sender deleted or replaced it before its delivery was complete, or a person discarded it."""
        return self.outcome is not None and self.outcome.reason in LEFT_OUT_REASONS

    @property
    def is_delivered(self) -> bool:
        """It counts as one of its delivery's files, for events and jobs."""
        return not (self.is_bad or self.was_left_out or self.withdraws)

    @property
    def order(self) -> str:
        """Sorts files from the oldest to the newest. The audit table stores it, so its form must not change."""
        return f"{self.day or self.sent_at.date()} {self.sent_at:%Y-%m-%dT%H:%M:%S} {self.key} {self.number:08}"

    @property
    def source(self) -> Source:
        # If one trigger releases files of two dates, they are two exports, and a question about one holds only that.
        delivery = f"{self.release_token} {self.day or ''}".strip() if self.required else ""
        return Source(
            self.load_id,
            self.feed,
            self.file,
            self.sha256,
            self.order,
            self.arrived_at,
            delivery,
            force=self.force,
            chosen=self.chosen,
            accepted=self.accepted,
            withdraws=self.withdraws,
            any_case=self.any_case,
            dated=self.day is not None,
            sent_with=self.release_token,
        )

    def closing(self, now: datetime) -> Change:
        """The change that moves it out of its feed's open arrivals."""
        closed = self.model_copy(update={"closed_at": now, "revision": ""})
        closed.move_to(FileState.CLOSED)
        copies = [closed, DeliveryMember(**dict(closed))] if self.delivery and not self.skips_handshake else [closed]
        return Change(save=copies, delete=[self])


class DeliveryMember(Arrival):
    """A second copy of a closed arrival, stored under its delivery so that one query finds the files of a round."""

    keyed_by_round: bool = True

    def address(self) -> Address:
        prefix = _round_prefix(self.round) if self.keyed_by_round else ""
        return _members_partition(self.feed, self.delivery), prefix + self.load_id

    def history_address(self) -> None:
        return None


def file_url(bucket: str, key: str) -> str:
    return f"s3://{bucket}/{key}"


def open_arrivals(ledger: Ledger, feed: str, table: TableName | None = None, file: str | None = None) -> list[Arrival]:
    """Oldest first."""
    found = ledger.all(Arrival, f"open#{feed}", _open_prefix(table, file) if table else "")
    return sorted(found, key=lambda arrival: arrival.order)


def closed_arrivals(ledger: Ledger, file: str) -> list[Arrival]:
    return ledger.all(Arrival, _file_partition(file), "arrival#")


def arrival_history(ledger: Ledger, feed: str, since: str, until: str) -> Iterator[Arrival]:
    """A feed's closed arrivals, newest first, between two ISO times of arrival."""
    return ledger.history(Arrival, _history_partition(feed), since, until)


def delivery_members(ledger: Ledger, feed: str, delivery: str) -> list[Arrival]:
    """The closed arrivals of every round of a delivery."""
    return list(ledger.all(DeliveryMember, _members_partition(feed, delivery)))


def round_members(ledger: Ledger, feed: str, delivery: str, round_number: int, unkeyed_rounds: int) -> list[Arrival]:
    """The closed arrivals of one round. Those of the first `unkeyed_rounds` may have no round in their keys."""
    prefix = _round_prefix(round_number) if round_number > unkeyed_rounds else ""
    members = ledger.all(DeliveryMember, _members_partition(feed, delivery), prefix)
    return [member for member in members if member.round == round_number]


def _file_partition(file: str) -> str:
    return f"file#{digest(file)}"


def _history_partition(feed: str) -> str:
    return f"feed#{feed}"


def _members_partition(feed: str, delivery: str) -> str:
    return f"members#{feed}#{digest(delivery)}"


def _round_prefix(round_number: int) -> str:
    return f"round#{round_number}#"


def _open_prefix(table: TableName, file: str | None) -> str:
    return f"{table}#{digest(file)}#" if file else f"{table}#"

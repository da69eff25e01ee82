"""Reads, stages and loads local files, as the inspector and the loader do with objects in S3."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from snowdock.columns import LOAD_ID, SOURCE_FILE, LearnedHints, TableSchema
from snowdock.errors import Refused, SnowdockError, Transient, UsageError
from snowdock.loading.audit import Identity, with_identity
from snowdock.loading.cycle import PutPart, load_staged, read_and_stage
from snowdock.loading.decision import UNCHANGED, held_for
from snowdock.loading.file_reader import read_for_table
from snowdock.loading.file_state import FileProgress, FileState
from snowdock.loading.history import VersionReader
from snowdock.loading.load import load_batch
from snowdock.loading.model import FileStatus, Outcome, Source, Staged, TableName
from snowdock.loading.rules import LoadRules
from snowdock.loading.staging import put_part, unstage
from snowdock.loading.table import Table
from snowdock.loading.table_schema import describe_schema
from snowdock.loading.table_state import AuditHead, read_head
from snowdock.loading.text_conversion import may_be_converted
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.options import ReadOptions
from snowdock.reading.result import ReadResult

SMALL_FILE_BYTES, MAX_READERS = 1_000_000, 4
MIN_GROUP_FILES, MAX_GROUP_FILES, MAX_GROUP_BYTES = 8, 250, 16_000_000

ProgressCallback = Callable[[int, int], None]
"""Called with the number of files read so far, and the number to read."""


def owned_by_feed_error(feed: str, table: TableName) -> SnowdockError:
    return SnowdockError(
        f"The feed {feed} writes {table}, and a table can have only one writer."
        " Put the file in the feed's folder, or load it into another table."
    )


@dataclass(eq=False)
class _LocalFile(FileProgress):
    path: Path
    unhashed: Source
    """Its source without the checksum. Reading needs no more, so a file can be hashed while it is read."""
    size_and_mtime: tuple[int, int]
    """Its size and modification time before it was hashed."""
    sha256: Future[str]
    state: FileState = FileState.UNREAD
    staged: Staged | None = None
    blocked_by: Outcome | None = None
    outcome: Outcome | None = None

    @cached_property
    def source(self) -> Source:
        return replace(self.unhashed, sha256=self.sha256.result())

    @property
    def size(self) -> int:
        return self.size_and_mtime[0]

    def is_unmodified(self) -> bool:
        """Waits for the checksum, then checks that the file has not been modified since before it was hashed."""
        self.sha256.result()
        return _size_and_mtime(self.path) == self.size_and_mtime


def _size_and_mtime(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class LocalLoad:
    warehouse: Warehouse
    table: TableName
    options: ReadOptions
    rules: LoadRules
    scratch: Path
    progress: ProgressCallback

    def run(self, paths: Sequence[Path], *, force: bool, together: bool) -> list[tuple[Source, Outcome]]:
        if self.rules.mode == "replace" and self.rules.duplicates == "skip":
            raise UsageError("duplicates: skip applies to mode replace only in a feed.")
        table = self.warehouse.describe(self.table)
        head = read_head(self.warehouse, table)
        if head.state.feed:
            raise owned_by_feed_error(head.state.feed, self.table)
        delivery = uuid.uuid4().hex if together else ""
        # The order uses the load number, not the time, so that a wrong clock cannot make an earlier load look newer.
        # The leading tab makes these files older than any file that a feed loads later.
        orders = (f"\t{head.load_number + 1:012}.{position:09}" for position in range(len(paths)))
        files: list[_LocalFile] = []
        hasher = ThreadPoolExecutor(1)
        try:
            files += [
                _local_file(path, order, delivery, force, hasher) for path, order in zip(paths, orders, strict=True)
            ]
            self._skip_unchanged(table, head, files)
            outcomes = self._load_in_rounds(files, head.state.learned_hints)
        finally:
            hasher.shutdown(cancel_futures=True)
            self._unstage([file.staged for file in files if file.staged])
        return [(file.source, outcomes[file.source.load_id]) for file in files]

    def _skip_unchanged(self, table: Table, head: AuditHead, files: Sequence[_LocalFile]) -> None:
        """A file with the same bytes as at its last load need not even be read."""
        sources = [file.unhashed for file in files if not file.unhashed.force and self.rules.mode != "replace"]
        versions = VersionReader.of_table(self.warehouse, table, head.state, sources).of_names()
        latest = {version.file: version for version in sorted(versions, key=lambda version: version.order)}
        # One is read all the same if the options may give a text column a type, which only the reader can tell.
        for file in files[:-1] if may_be_converted(table, head.state.learned_hints, self.options) else files:
            last = latest.get(file.unhashed.file)
            if last and not last.is_duplicate and last.sha256 == file.source.sha256:
                file.mark_decided(with_identity(UNCHANGED, Identity(last.identity.unpacked_sha256)))

    def _load_in_rounds(self, files: Sequence[_LocalFile], learned_hints: LearnedHints) -> dict[str, Outcome]:
        """Gives each file's outcome, by load id.

        When one file changes the table in a way that affects how others are read, they come back from the load unread,
        and another round reads them again.
        """
        outcomes: dict[str, Outcome] = {}
        load, last_round = partial(load_batch, self.warehouse, self.table, rules=self.rules), None
        while any(file.state in (FileState.UNREAD, FileState.DECIDED) for file in files):
            unread = [file for file in files if file.is_unread]
            table_schema = describe_schema(self.warehouse, self.table, learned_hints)
            if last_round == (table_schema, unread):
                raise Transient(outcomes[unread[0].source.load_id].message)
            last_round = table_schema, unread
            self._read_all(unread, table_schema)

            batch = [file for file in files if not (file.is_audited or _waits_for_a_person(file))]
            if blocker := next(filter(_blocks_its_delivery, batch), None):
                outcomes |= {file.source.load_id: held_for(blocker.source.file) for file in batch if not file.outcome}
                batch = [file for file in batch if file.outcome]
            loaded = load_staged(batch, load)
            self._unstage(loaded.to_unstage)
            outcomes |= loaded.outcomes
            learned_hints = loaded.learned_hints
            if any(map(_blocks_its_delivery, batch)):
                break
        return outcomes

    def _unstage(self, staged: Sequence[Staged]) -> None:
        with suppress(SnowdockError):  # a part that is left behind must not turn a committed load into a failure
            unstage(self.warehouse, staged)

    def _read_all(self, files: Sequence[_LocalFile], table_schema: TableSchema) -> None:
        # A large file keeps every core busy by itself, and reading it in this thread lets Ctrl-C stop it.
        in_parallel = len(files) > 1 and all(file.size < SMALL_FILE_BYTES for file in files)
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_READERS))
        try:
            done = 0
            self.progress(done, len(files))
            if in_parallel:
                for count in pool.map(partial(self._read_group, table_schema=table_schema), _groups(files)):
                    done += count
                    self.progress(done, len(files))
            rest, read = [file for file in files if file.is_unread], partial(self._read, table_schema=table_schema)
            for _ in pool.map(read, rest) if in_parallel else map(read, rest):
                done += 1
                self.progress(done, len(files))
        finally:
            pool.shutdown(cancel_futures=True)

    def _read_group(self, files: Sequence[_LocalFile], table_schema: TableSchema) -> int:
        """Reads the first file alone, and then in one pass all the others that have the same layout.

        Returns how many files were read. The caller reads the rest one by one.
        """
        from snowdock.reading.small_files import join

        self._read(files[0], table_schema)
        first = files[0].staged
        if not (first and first.encoding == "utf-8" and not first.rejects):
            return 1
        if first.decisions.get("header_lines") != [1] or "containers" in first.decisions or self.options.widths:
            return 1
        with TemporaryDirectory(dir=self.scratch) as out:
            joined = join([file.path for file in files], Path(out), self.options, table_schema, self.rules.key_columns)
            if joined and _read_signature(joined.reading) == _read_signature(first):
                lineage = {f.path: {SOURCE_FILE: f.unhashed.file, LOAD_ID: f.unhashed.load_id} for f in files}
                parts = joined.split(lineage, Path(out))
                for file in files[1:]:
                    if file.path in parts and file.is_unmodified():
                        part = put_part(self.warehouse, parts[file.path], rows_before=0)
                        file.mark_staged(replace(first, parts=(part,)))
        return sum(not file.is_unread for file in files)

    def _read(self, file: _LocalFile, table_schema: TableSchema) -> None:
        with TemporaryDirectory(dir=self.scratch) as out:

            def read(_put: PutPart) -> ReadResult:
                reading = read_for_table(file.unhashed, file.path, Path(out), self.options, self.rules, table_schema)
                if not file.is_unmodified():
                    raise Refused("the file changed while it was read", fix="Load it again once it is complete.")
                return reading

            read_and_stage(file, self.warehouse, table_schema, read, frozen=self.options.schema == "frozen")


def _waits_for_a_person(file: _LocalFile) -> bool:
    return file.blocked_by is not None and file.blocked_by.status is FileStatus.WAITING


def _blocks_its_delivery(file: _LocalFile) -> bool:
    """With `together`, no file loads once one of them cannot."""
    return bool(file.unhashed.delivery) and (file.is_bad or _waits_for_a_person(file))


def _groups(files: Sequence[_LocalFile]) -> Iterator[Sequence[_LocalFile]]:
    """Splits small files into groups to read in one pass. A last group of under MIN_GROUP_FILES is left out."""
    size = min(MAX_GROUP_FILES, MAX_GROUP_BYTES // max(1, *(file.size for file in files)))
    return (files[start : start + size] for start in range(0, len(files) - MIN_GROUP_FILES + 1, size))


def _read_signature(read: ReadResult | Staged) -> object:
    """What must be equal for two reads to have treated their files in the same way."""
    return read.columns, read.decisions, read.notices, read.learned_hints


def _local_file(path: Path, order: str, delivery: str, force: bool, hasher: Executor) -> _LocalFile:
    name = os.fsencode(path).decode(errors="backslashreplace")
    source = Source(uuid.uuid4().hex, "", name, "", order, datetime.now(UTC), delivery, force)
    return _LocalFile(path, source, _size_and_mtime(path), hasher.submit(_sha256, path))


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

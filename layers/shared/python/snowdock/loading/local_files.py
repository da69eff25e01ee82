"""Takes local files through reading, staging and loading, as the deployed functions take objects from S3."""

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
from snowdock.errors import Refused, SnowdockError, Transient
from snowdock.loading.history import Head, read_head, read_history
from snowdock.loading.load import load_batch
from snowdock.loading.model import Batch, Outcome, Source, Staged, Status, TableName
from snowdock.loading.modes import UNCHANGED, is_unchanged
from snowdock.loading.rules import LoadRules
from snowdock.loading.shapes import describe_schema
from snowdock.loading.staging import prepare, put_part, unstage
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.options import ReadOptions
from snowdock.reading.result import Reading

SMALL_BYTES, MOST_READERS = 1_000_000, 4
FEWEST_ALIKE, MOST_ALIKE, MOST_ALIKE_BYTES = 8, 250, 16_000_000

Progress = Callable[[int, int], None]
"""Is told how many files have been read, and of how many."""


def feed_owns(feed: str, table: TableName) -> SnowdockError:
    return SnowdockError(
        f"The feed {feed} writes {table}, and a table can have only one writer."
        " Put the file in the feed's folder, or load it into another table."
    )


@dataclass(frozen=True)
class _File:
    path: Path
    unhashed: Source
    """All that reading needs, so that a file with a new name is hashed while it is read."""
    stamp: tuple[int, int]
    """Its size and time before it was hashed."""
    sha256: Future[str]

    @cached_property
    def source(self) -> Source:
        return replace(self.unhashed, sha256=self.sha256.result())

    @property
    def load_id(self) -> str:
        return self.unhashed.load_id

    def is_as_hashed(self) -> bool:
        self.sha256.result()
        return _stamp(self.path) == self.stamp


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class LocalLoad:
    warehouse: Warehouse
    table: TableName
    options: ReadOptions
    rules: LoadRules
    scratch: Path
    progress: Progress

    def run(self, paths: Sequence[Path], *, force: bool, together: bool) -> list[tuple[Source, Outcome]]:
        table = self.warehouse.describe(self.table)
        head = read_head(self.warehouse, table)
        if head.state.feed:
            raise feed_owns(head.state.feed, self.table)
        delivery = uuid.uuid4().hex if together else ""
        # Counted, not timed, so that no clock can make an earlier load the newer. Any feed's file sorts after these.
        orders = (f"\t{head.load_number + 1:012}.{position:09}" for position in range(len(paths)))
        staged: dict[str, Staged] = {}
        hasher = ThreadPoolExecutor(1)
        try:
            files = [_identify(path, order, delivery, force, hasher) for path, order in zip(paths, orders, strict=True)]
            outcomes = self._unchanged(table, head, files)
            self._load_in_rounds(files, outcomes, staged, head.state.memory)
        finally:
            hasher.shutdown(cancel_futures=True)
            with suppress(SnowdockError):
                unstage(self.warehouse, staged.values())
        return [(file.source, outcomes[file.load_id]) for file in files]

    def _unchanged(self, table: Table, head: Head, files: Sequence[_File]) -> dict[str, Outcome]:
        """The files that need not even be read."""
        sources = [] if self.rules.mode == "replace" else [file.unhashed for file in files]
        versions = read_history(self.warehouse, table, head.state, sources).versions
        known = (file.source for file in files if file.unhashed.file in versions)
        return {s.load_id: UNCHANGED for s in known if is_unchanged(s, versions[s.file], self.rules)}

    def _load_in_rounds(
        self, files: Sequence[_File], outcomes: dict[str, Outcome], staged: dict[str, Staged], memory: LearnedHints
    ) -> None:
        """A round ends with the files that an earlier one of them changed the table for; the next reads them again."""
        unread = [file for file in files if file.load_id not in outcomes]
        settled = [(file.source, UNCHANGED) for file in files if file.load_id in outcomes]
        held: list[Source] = []
        last_round = None
        while unread or settled:
            table_schema = describe_schema(self.warehouse, self.table, memory)
            if last_round == (table_schema, unread):
                raise Transient(outcomes[unread[0].load_id].message)
            last_round, ready = (table_schema, unread), held
            unstage(self.warehouse, [staged.pop(f.load_id) for f in unread if f.load_id in staged])
            for file, read in zip(unread, self._read_all(unread, table_schema), strict=True):
                if isinstance(read, Staged):
                    staged[file.load_id] = read
                    ready.append(file.source)
                else:
                    settled.append((file.source, read))
            if stopped := [source for source, outcome in settled if source.delivery and outcome is not UNCHANGED]:
                waits = Outcome(Status.HELD, cause=f"its delivery waits for {stopped[0].file}")
                outcomes |= {source.load_id: waits for source in ready}
                ready = []
            batch = Batch(tuple((source, staged[source.load_id]) for source in ready), tuple(settled))
            result = load_batch(self.warehouse, self.table, batch, self.rules)
            outcomes |= result.outcomes
            memory, settled = result.memory, []
            unread = [file for file in files if outcomes[file.load_id].status is Status.READ_AGAIN]
            held = [source for source in ready if outcomes[source.load_id].status is Status.HELD]
            if any(s.delivery and outcomes[s.load_id].status in (Status.REFUSED, Status.WAITING) for s in ready):
                return

    def _read_all(self, files: Sequence[_File], table_schema: TableSchema) -> list[Staged | Outcome]:
        # A large file keeps every core busy by itself, and reading it in this thread lets Ctrl-C stop it.
        side_by_side = len(files) > 1 and all(file.stamp[0] < SMALL_BYTES for file in files)
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_READERS))
        try:
            self.progress(0, len(files))
            done: dict[Path, Staged | Outcome] = {}
            for some in (
                pool.map(partial(self._read_alike, table_schema=table_schema), _groups(files)) if side_by_side else ()
            ):
                done |= some
                self.progress(len(done), len(files))
            rest, read = (
                [file for file in files if file.path not in done],
                partial(self._read, table_schema=table_schema),
            )
            for file, result in zip(rest, pool.map(read, rest) if side_by_side else map(read, rest), strict=True):
                done[file.path] = result
                self.progress(len(done), len(files))
            return [done[file.path] for file in files]
        finally:
            pool.shutdown(cancel_futures=True)

    def _read_alike(self, files: Sequence[_File], table_schema: TableSchema) -> dict[Path, Staged | Outcome]:
        """The first file, and those of the others that can be read with it."""
        from snowdock.reading.alike import join

        first = self._read(files[0], table_schema)
        done = {files[0].path: first}
        if not (isinstance(first, Staged) and first.encoding == "utf-8" and not first.rejects):
            return done
        if first.decisions.get("header_lines") != [1] or "containers" in first.decisions or self.options.widths:
            return done
        with TemporaryDirectory(dir=self.scratch) as out:
            joined = join([file.path for file in files], Path(out), self.options, table_schema, self.rules.key_columns)
            if joined and _decided(joined.reading) == _decided(first):
                lineage = {file.path: {SOURCE_FILE: file.unhashed.file, LOAD_ID: file.load_id} for file in files}
                parts = joined.split(lineage, Path(out))
                for file in files:
                    if file.path in parts and file.is_as_hashed():
                        done[file.path] = replace(first, parts=(put_part(self.warehouse, parts[file.path], 0),))
        return done

    def _read(self, file: _File, table_schema: TableSchema) -> Staged | Outcome:
        try:
            with TemporaryDirectory(dir=self.scratch) as out:
                staged = prepare(
                    self.warehouse, file.unhashed, file.path, Path(out), self.options, self.rules, table_schema
                )
            if file.is_as_hashed():
                return staged
            unstage(self.warehouse, [staged])
            cause, fix = "the file changed while it was read", "Load it again once it is complete."
        except Refused as refusal:
            cause, fix = refusal.located_cause, refusal.fix
        return Outcome(Status.REFUSED, cause=cause, fix=fix, component="inspector")


def _groups(files: Sequence[_File]) -> Iterator[Sequence[_File]]:
    size = min(MOST_ALIKE, MOST_ALIKE_BYTES // max(1, *(file.stamp[0] for file in files)))
    return (files[start : start + size] for start in range(0, len(files) - FEWEST_ALIKE + 1, size))


def _decided(read: Reading | Staged) -> object:
    learned_hints = read.learned_hints if isinstance(read, Reading) else read.memory
    return read.columns, read.decisions, read.notices, learned_hints


def _identify(path: Path, order: str, delivery: str, force: bool, hasher: Executor) -> _File:
    name = os.fsencode(path).decode(errors="backslashreplace")
    source = Source(uuid.uuid4().hex, "", name, "", order, datetime.now(UTC), delivery, force)
    return _File(path, source, _stamp(path), hasher.submit(_sha256, path))


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

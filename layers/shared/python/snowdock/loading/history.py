"""Reads the audit table. It is the authority on what is loaded, because its rows commit with the loaded rows."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import zip_longest

from snowdock.loading.audit import (
    AUDIT,
    ORIGINAL_KEY_SQL,
    OUTCOME_COLUMNS,
    UNPACKED_SQL,
    Identity,
    name_key,
    outcome_from_row,
)
from snowdock.loading.dialect import statement_chunks
from snowdock.loading.model import FileStatus, Outcome, Source, Staged, StagedFile
from snowdock.loading.order import day_of
from snowdock.loading.table import Table
from snowdock.loading.table_state import TableState, audit_filter
from snowdock.loading.warehouse import Warehouse

MAX_NAMESAKES = 20
"""A sender can repeat one content under thousands of names, so only this many of the latest are fetched."""
_IS_VERSION = (
    "(status IN ('loaded', 'unchanged', 'duplicate')"
    """ OR (status = 'superseded' AND decisions LIKE '%"earlier_rows": "overwritten"%'))"""
)


@dataclass(frozen=True)
class FileVersion:
    """An arrival of a file name that was loaded, or skipped because its content was already loaded."""

    file: str
    order: str
    sha256: str
    """Empty for a withdrawal."""
    load_id: str
    status: FileStatus
    rows: int
    identity: Identity
    load_number: int = 0
    table_id: str = ""

    @classmethod
    def of(cls, source: Source, staged: Staged, status: FileStatus) -> FileVersion:
        identity = Identity(staged.unpacked_sha256)
        return cls(source.file, source.order, source.sha256, source.load_id, status, staged.rows, identity)

    @cached_property
    def checksums(self) -> set[str]:
        """An audit row need not have the unpacked checksum, so either of the two shows that content is the same."""
        return {self.sha256, self.identity.unpacked_sha256} - {""}

    @property
    def is_duplicate(self) -> bool:
        return self.status is FileStatus.DUPLICATE

    @property
    def is_withdrawal(self) -> bool:
        return self.status is FileStatus.LOADED and not self.sha256

    def has_content_of(self, other: FileVersion) -> bool:
        return not self.checksums.isdisjoint(other.checksums)


def by_order(version: FileVersion) -> str:
    return version.order


def neighbours(versions: Sequence[FileVersion], order: str) -> Sequence[FileVersion]:
    """The version just before `order` and, for a file that is loading late, the one just after it.

    Only these can make a file unchanged. So the contents A, A load once, but A, B, A load three times.
    """
    at = bisect_right(versions, order, key=by_order)
    return versions[max(at - 1, 0) : at + 1]


@dataclass(frozen=True)
class History:
    """What the audit table says about a batch's files, in the order of loading.

    Each part is read when it is first asked for, so that a mode pays only for what it uses.
    """

    state: TableState
    of_names: Callable[[], list[FileVersion]] = list
    """The versions of the batch's names, since the table was last replaced."""
    related: Callable[[], list[FileVersion]] = list
    """Those, and the versions of other names that have had the same content or count as the same file."""
    before_drop: Callable[[], list[FileVersion]] = list
    """The same, from the last table of this name that has been dropped."""


def read_outcomes(warehouse: Warehouse, load_ids: Iterable[str]) -> dict[str, Outcome]:
    """The latest audited outcome of each of these arrivals, even if their table has been dropped since."""
    select = f"SELECT load_id, {OUTCOME_COLUMNS} FROM {warehouse.sql.table(AUDIT)}"
    return {
        row["load_id"]: outcome_from_row(row)
        for ids in warehouse.sql.in_lists(load_ids)
        for row in warehouse.execute(f"{select} WHERE load_id IN {ids} ORDER BY load_number")
    }


def read_history(warehouse: Warehouse, table: Table, state: TableState, files: Sequence[StagedFile]) -> History:
    """Finds the earlier arrivals that had the same name, or the same content, as one of these files."""
    sql, sources = warehouse.sql, [source for source, _ in files]
    checksums = {checksum for source, staged in files for checksum in (source.sha256, staged.unpacked_sha256)} - {""}
    reader = VersionReader.of_table(warehouse, table, state, sources)

    @cache
    def before_drop() -> list[FileVersion]:
        dropped = f"table_name = {sql.text(str(table.name))} AND table_id <> {sql.text(table.id)}"
        versions = VersionReader(warehouse, dropped, sources).related(checksums)
        return [version for version in versions if version.table_id == versions[-1].table_id]

    @cache
    def related() -> list[FileVersion]:
        versions = reader.related(checksums)
        known = {version.file for version in versions}
        # A forced file that is new to the table may be one file with other names, as only a dropped table shows.
        may_be_dropped = any(source.force and source.file not in known for source in sources)
        others = _names_in(before_drop() if may_be_dropped else []) - known - {source.file for source in sources}
        return reader.related(checksums, others) if others else versions

    return History(state, cache(reader.of_names), related, before_drop)


@dataclass(frozen=True)
class VersionReader:
    warehouse: Warehouse
    condition: str
    """Which audit rows count. Empty if none do."""
    sources: Sequence[Source]

    @classmethod
    def of_table(
        cls, warehouse: Warehouse, table: Table, state: TableState, sources: Sequence[Source]
    ) -> VersionReader:
        condition = f"{audit_filter(warehouse.sql, table)} AND load_number >= {state.replaced_in}"
        return cls(warehouse, condition if table.columns else "", sources)

    def of_names(self) -> list[FileVersion]:
        return _in_load_order(self._named({source.file for source in self.sources}))

    def related(self, checksums: set[str], other_names: Iterable[str] = ()) -> list[FileVersion]:
        """Follows contents to the names that loaded them, and duplicates to their originals and back.

        Most batches have neither, and take one round.
        """
        found: list[FileVersion] = []
        names, seen = {*other_names, *(source.file for source in self.sources)}, set[str]()
        while names or checksums:
            seen |= names | checksums
            new = [*self._named(names), *self._linked(checksums, names)]
            found += new
            names = _names_in(new) - seen
            # A duplicate's audit row need not name its original.
            checksums = {v.sha256 for v in new if v.is_duplicate and not v.identity.original} - seen
        return _in_load_order(found)

    def _named(self, names: set[str]) -> Iterator[FileVersion]:
        """A name that is sent every minute has a long history, so of its old versions only each kind's last is read."""
        if not names:
            return
        sql = self.warehouse.sql
        recent = f"file_order >= {sql.text(min('' if source.force else source.order for source in self.sources))}"
        kind = """status, rows_loaded > 0, sha256 = '', decisions LIKE '%"earlier_rows": "replaced"%'"""
        last = f"PARTITION BY table_id, file, {kind}, {recent} ORDER BY file_order DESC, load_number DESC"
        form = "LOWER({})" if any(source.any_case for source in self.sources) else "{}"
        for chunk in statement_chunks(form.format(sql.text(name)) for name in sorted(names)):
            named = f"{form.format('file')} IN ({', '.join(chunk)})"
            yield from self._select(named, f"{recent} OR ROW_NUMBER() OVER ({last}) = 1")

    def _linked(self, checksums: set[str], names: set[str]) -> Iterator[FileVersion]:
        """The latest loads of these contents, overall and under the batch's dates, and these names' duplicates."""
        sql, nothing = self.warehouse.sql, "('-')"
        days = next(sql.in_lists(day_of(source.order) for source in self.sources if source.dated), nothing)
        lists = zip_longest(sql.in_lists(checksums), sql.in_lists(map(name_key, names)), fillvalue=nothing)
        for contents, keys in lists:
            is_linked = f"{ORIGINAL_KEY_SQL} IN {keys}"
            has_content = f"rows_loaded > 0 AND (sha256 IN {contents} OR {UNPACKED_SQL} IN {contents})"
            group = f"CASE WHEN {is_linked} THEN {ORIGINAL_KEY_SQL} ELSE COALESCE({UNPACKED_SQL}, sha256) END"
            latest = f"PARTITION BY {group}, status, LEFT(file_order, 10) IN {days} ORDER BY load_number DESC"
            yield from self._select(
                f"({is_linked} OR ({has_content}))", f"ROW_NUMBER() OVER ({latest}, file_order DESC) <= {MAX_NAMESAKES}"
            )

    def _select(self, where: str, qualify: str) -> Iterator[FileVersion]:
        if not self.condition:
            return
        for row in self.warehouse.execute(
            "SELECT file, file_order, sha256, load_id, status, rows_loaded, decisions, load_number, table_id"
            f" FROM {self.warehouse.sql.table(AUDIT)} WHERE {self.condition} AND {_IS_VERSION} AND {where}"
            f" QUALIFY {qualify}"
        ):
            yield FileVersion(
                file=row["file"],
                order=row["file_order"],
                sha256=row["sha256"],
                load_id=row["load_id"],
                status=FileStatus(row["status"]),
                rows=int(row["rows_loaded"]),
                identity=Identity.from_decisions(json.loads(row["decisions"] or "{}")),
                load_number=int(row["load_number"]),
                table_id=row["table_id"],
            )


def _names_in(versions: Iterable[FileVersion]) -> set[str]:
    return {name for version in versions for name in (version.file, version.identity.original) if name}


def _in_load_order(versions: Iterable[FileVersion]) -> list[FileVersion]:
    return sorted(set(versions), key=lambda v: (v.load_number, not v.is_withdrawal, v.order, v.load_id))

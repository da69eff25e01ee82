"""Loads a batch of staged files into one table: decide, alter, then commit rows and audit together."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from snowdock.errors import SetupFault, Transient
from snowdock.loading import audit
from snowdock.loading.dialect import Value
from snowdock.loading.history import read_history, read_outcomes
from snowdock.loading.lost_rows import lost_rows_notices
from snowdock.loading.merge_order import with_column_list
from snowdock.loading.missing_columns import note_missing_columns
from snowdock.loading.model import Batch, BatchResult, FileStatus, Outcome, ReasonCode, Source, StagedFile, TableName
from snowdock.loading.modes import Decision, decide, file_set_digest, held_siblings, overwritten_files
from snowdock.loading.notations import NotationCheck, check_notations
from snowdock.loading.promises import check_promises
from snowdock.loading.rules import LoadRules
from snowdock.loading.schema_apply import apply_schema, change_notices
from snowdock.loading.schema_plan import plan_schema
from snowdock.loading.table import StoredColumn
from snowdock.loading.table_state import TableState, read_head
from snowdock.loading.text_columns import check_text_columns, converted_digits, text_of_unknown_origin
from snowdock.loading.text_conversion import convert_text_columns, is_set_by_user
from snowdock.loading.warehouse import BadData, Overtaken, PartMissing, Warehouse
from snowdock.loading.writing import RowWriter
from snowdock.reading.types.text_state import TEXT_READ_AS

MAX_BAD_FILE_SEARCHES = 8
"""A search of a thousand files takes ten trial loads. After this many searches, the rest wait for the next load."""
OVERTAKEN_PAUSES = (0, 0, 0.1, 0.1, 0.2, 0.2, 0.5, 0.5, 1, 1, 2, 4)
"""The seconds before each attempt. They give a session time to see the commit that overtook it."""


def _utc_now() -> datetime:
    return datetime.now(UTC)


def load_batch(
    warehouse: Warehouse, table: TableName, batch: Batch, rules: LoadRules, *, now: Callable[[], datetime] = _utc_now
) -> BatchResult:
    """Gives each file an outcome. Loading the same batch again changes nothing.

    If another writer gets to the table first, everything is decided again from what that writer left.
    On Transient or SetupFault, either everything or nothing was committed, and the next attempt finds out which.
    """
    for pause in OVERTAKEN_PAUSES:
        time.sleep(pause)
        with suppress(Overtaken):
            return _Load(warehouse, table, batch, rules, now).run()
    raise Transient(f"Other loads kept writing {table}, so this one wrote nothing. Try again once they have ended.")


def _add_notices(
    outcomes: dict[str, Outcome], notices: Iterable[tuple[str, str]], *, column_changes: bool = False
) -> None:
    for load_id, notice in notices:
        old = outcomes[load_id]
        changes = (*old.column_changes, notice) if column_changes else old.column_changes
        outcomes[load_id] = replace(old, notices=(*old.notices, notice), column_changes=changes)


class _Load:
    def __init__(
        self, warehouse: Warehouse, table: TableName, batch: Batch, rules: LoadRules, now: Callable[[], datetime]
    ) -> None:
        self.warehouse, self.rules, self.now = warehouse, rules, now
        self.files = sorted(batch.staged, key=lambda file: (file[0].order, file[0].load_id))
        self.sources = [source for source, _ in (*self.files, *batch.decided)]
        self.lock = warehouse.table_lock(table)
        self.table = warehouse.describe(table)
        self.head = read_head(warehouse, self.table)
        self.unknown_text = text_of_unknown_origin(warehouse, self.table, self.head.state)
        self.load_number = self.head.load_number + 1
        self.recorded = read_outcomes(warehouse, (source.load_id for source in self.sources))
        self.final = {load_id: outcome for load_id, outcome in self.recorded.items() if outcome.status.is_final}
        for source, outcome in batch.decided:
            # An audit row may have no reason code, so prefer the caller's copy of the same outcome.
            if source.load_id in self.final and self.final[source.load_id].status is outcome.status:
                self.final[source.load_id] = outcome
        self.history = read_history(warehouse, self.table, self.head.state, self.files)
        self.settled = {source.load_id: outcome for source, outcome in batch.decided} | self.final
        """By load id, the outcomes that this load will not reconsider. Each round that does not commit adds some."""
        self.planned: set[str] = set()
        """The load ids of the files that the table has been altered for."""
        self.first_needed_by: dict[str, str] = {}
        self.blocked: dict[StoredColumn, Outcome] = {}
        self.hints_for_next_read: dict[str, str] = {}
        self.searches = 0

    def run(self) -> BatchResult:
        # When one file turns out not to load, everything is decided again. Its siblings and its later versions may
        # have to be held, and under `replace` an older file may load instead.
        while True:
            decision = decide(self.files, self.settled, self.history, self.rules)
            if siblings := held_siblings(self.files, decision.outcomes):
                # Settle the waiting files too. One may be a later version of a held sibling, and the next round would
                # then report it as held behind that sibling, hiding the reason why the delivery waits.
                self.settled |= siblings | {
                    key: o for key, o in decision.outcomes.items() if o.status is FileStatus.WAITING
                }
                continue
            if rejected := self._prepare_table(decision):
                self.settled |= rejected
                continue
            try:
                return self._write(decision, commit=True)
            except PartMissing as error:
                self.settled |= self._find_missing_parts(decision.loads, error)
            except BadData as error:
                self.settled |= self._find_bad_file(decision, error)

    def _prepare_table(self, decision: Decision) -> dict[str, Outcome]:
        """Alters the table for the files that can load into it, and returns the outcomes of those that cannot.

        The table is altered even for a file that is then held for a sibling. When the sibling is read again, it is read
        against the new columns, so the two files come to agree on their types.
        """
        loads, checked = decision.loads, self._check_hints(decision)
        rejected = checked.rejected
        if refused := {load_id: outcome for load_id, outcome in rejected.items() if outcome.status.is_final}:
            return refused  # before its siblings can have stored text converted by a notation that is in dispute
        passed = [file for file in loads if file[0].load_id not in rejected]
        converting = passed if loads else self._unchanged_with_new_types(decision)
        converted = convert_text_columns(self.warehouse, self.table, converting, self.rules, self.lock)
        if converted.table != self.table:
            # Any file may have been staged as text, or in another notation than the stored text has shown.
            self.table, self.planned = converted.table, set()
            return self._prepare_table(decision)
        rejected |= converted.rejected
        new = [file for file in passed if file[0].load_id not in self.planned and file[0].load_id not in rejected]
        while True:
            plan = plan_schema(self.warehouse.sql, self.table, new, self.rules, self.blocked)
            if not (blocked := apply_schema(self.warehouse, self.table, plan.table, self.lock)):
                break
            self.blocked |= blocked
        self.table, self.first_needed_by = plan.table, plan.first_needed_by | self.first_needed_by
        self.planned |= {source.load_id for source, _ in new} - plan.rejected.keys()
        if rejected := rejected | plan.rejected:
            self.hints_for_next_read = checked.for_next_read | self.hints_for_next_read | converted.for_next_read
        return rejected

    def _unchanged_with_new_types(self, decision: Decision) -> list[StagedFile]:
        return [
            (source, staged)
            for source, staged in self.files
            if source.load_id not in self.settled
            and decision.outcomes[source.load_id].status is FileStatus.UNCHANGED
            and is_set_by_user(staged, self.head.state.learned_hints)
        ]

    def _write(self, decision: Decision, *, commit: bool) -> BatchResult:
        outcomes, ended_at = decision.outcomes | self.final, self.now()
        new = [file for file in decision.loads if file[0].load_id not in self.final]
        state, missing = note_missing_columns(self.table, self.head.state, new)
        state = self._state_after(state, decision)
        result = BatchResult(outcomes, {**state.learned_hints, **self.hints_for_next_read})
        if not (unaudited := [source for source in self.sources if self._needs_audit_row(source, outcomes)]):
            return result
        unchanged = [source for source in unaudited if outcomes[source.load_id].status is FileStatus.UNCHANGED]
        _add_notices(
            outcomes,
            [*self._change_notices(new or self._unchanged_with_new_types(decision)), *missing.items()],
            column_changes=True,
        )
        lost = lost_rows_notices(self.warehouse, self.table, self.head.state, unchanged, self.rules)
        _add_notices(outcomes, lost.items())

        writer = RowWriter(self.warehouse, self.table, self.rules, self.head, ended_at)
        writes_rows = decision.loads and self.table.columns  # a withdrawal may find no table
        if writes_rows:
            writer.prepare(decision.loads, unchanged)
        with self.warehouse.transaction(commit=commit):
            self.lock.take()
            if writes_rows:
                _add_notices(outcomes, writer.write(decision).items())
                writer.write_rejects(new)
            for statement in self._audit_inserts(unaudited, outcomes, state, ended_at):
                self.warehouse.execute(statement)
        return result

    def _check_hints(self, decision: Decision) -> NotationCheck:
        """Holds each file to what the table and the other files have shown, which its reader may not have known."""
        learned, loads = {**self.table.converted_notations, **self.head.state.learned_hints}, decision.loads
        removed = None if self.rules.mode == "replace" else overwritten_files(decision, self.rules)
        notations, text = (
            check_notations(learned, loads, removed),
            check_text_columns(self.table, self.head.state, loads, self.unknown_text),
        )
        unchecked, promised = check_promises(learned, loads)
        return NotationCheck(
            {key: value for key, value in notations.hints.items() if not key.startswith(TEXT_READ_AS)} | text.hints,
            unchecked | text.rejected | notations.rejected,
            promised | text.for_next_read | notations.for_next_read,
        )

    def _state_after(self, state: TableState, decision: Decision) -> TableState:
        state = replace(state, newest=decision.newest)
        replaces, sources = self.rules.mode == "replace", [source for source, _ in decision.loads]
        # Only some files announce a change of columns, so the others must leave it to be announced.
        if not all(source.withdraws for source in sources) or (
            not sources and self._unchanged_with_new_types(decision)
        ):
            hints = self._check_hints(decision).hints | converted_digits(self.table, state)
            columns = {column.name: str(column.type) for column in self.table.data_columns}
            state = replace(state, columns=columns, learned_hints=hints)
        elif sources:
            state = replace(state, learned_hints=self._check_hints(decision).hints)
        if not sources:
            return state
        return replace(
            state,
            replaced_in=self.load_number if replaces else state.replaced_in,
            replaced_with=file_set_digest(sources) if replaces else "",
            feed=sources[-1].feed,
        )

    def _change_notices(self, files: Sequence[StagedFile]) -> Iterator[tuple[str, str]]:
        """A notice of each column change, with the load id of the file that needed it, or else of the first file."""
        if loaded := [source.load_id for source, _ in files if not source.withdraws]:
            state = self.head.state
            for column, notice in change_notices(self.table, state.columns, state.learned_hints).items():
                yield self.first_needed_by[column] if self.first_needed_by.get(column) in loaded else loaded[0], notice

    def _needs_audit_row(self, source: Source, outcomes: dict[str, Outcome]) -> bool:
        """A waiting file gets a row only once."""
        status, recorded = outcomes[source.load_id].status, self.recorded.get(source.load_id)
        return status not in (FileStatus.READ_AGAIN, FileStatus.HELD) and not (recorded and recorded.status is status)

    def _audit_inserts(
        self, sources: Sequence[Source], outcomes: dict[str, Outcome], state: TableState, ended_at: datetime
    ) -> list[str]:
        """The INSERTs for these files' audit and error rows."""
        sql, staged = self.warehouse.sql, {source.load_id: staged for source, staged in self.files}
        if self.rules.mode == "merge":
            staged = {load_id: with_column_list(file) for load_id, file in staged.items()}
        load: dict[str, Value] = {
            "table_name": str(self.table.name),
            "table_id": self.table.id,
            "load_number": self.load_number,
        }
        rows, errors = [], []
        for source in sources:
            outcome = outcomes[source.load_id]
            rows.append(audit.audit_row(source, staged.get(source.load_id), outcome, ended_at) | load)
            if outcome.status.needs_a_person:
                errors.append(audit.file_error(source, outcome, ended_at))
        if state != self.head.state:
            rows[-1]["table_state"] = state.as_json()
        return [*sql.insert(audit.own_table(sql, audit.AUDIT), rows), *audit.insert_errors(sql, errors)]

    def _find_missing_parts(self, loads: Sequence[StagedFile], error: PartMissing) -> dict[str, Outcome]:
        """Sends the files whose parts are gone back to be read again, or all files if none can be identified."""
        present = self.warehouse.staged_parts().keys()
        gone = [source for source, staged in loads if not present >= set(staged.part_names)]
        outcome = Outcome(
            FileStatus.READ_AGAIN, reason=ReasonCode.PART_MISSING, cause=f"a staged part could not be read: {error}"
        )
        return {source.load_id: outcome for source in gone or [source for source, _ in loads]}

    def _find_bad_file(self, decision: Decision, error: BadData) -> dict[str, Outcome]:
        """Refuses the first file with a value that the warehouse rejects, found by bisecting with trial loads."""
        if not decision.loads:
            raise SetupFault(f"The audit table rejected a row. {error}") from error
        self.searches += 1
        if self.searches > MAX_BAD_FILE_SEARCHES:
            later = Outcome(
                FileStatus.READ_AGAIN,
                reason=ReasonCode.TOO_MANY_REJECTED_FILES,
                cause="the warehouse rejected many files of its batch",
            )
            return {source.load_id: later for source, _ in decision.loads}

        def fails_through(index: int) -> bool:
            nonlocal error
            try:
                self._write(replace(decision, loads=decision.loads[: index + 1]), commit=False)
            except BadData as failure:
                error = failure
                return True
            except PartMissing:
                pass
            return False

        source, _ = decision.loads[bisect_left(range(len(decision.loads) - 1), True, key=fails_through)]
        cause = f"{self.table.name} rejected one of its values: {error}"
        return {
            source.load_id: Outcome(
                FileStatus.REFUSED,
                reason=ReasonCode.VALUE_REJECTED,
                cause=cause,
                fix="Correct the file, or the table's column.",
            )
        }

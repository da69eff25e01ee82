"""Gives a text column the type that a file or a declaration has settled, if every value that it holds fits.

The values and the type change in one DDL statement, which also records the notation in the column's comment. So a crash
leaves the column either as it was, or converted and bound to that notation.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from snowdock.columns import MAX_DIGITS, Column, ColumnType, Kind, LearnedHints
from snowdock.loading.model import Outcome, Staged, StagedFile
from snowdock.loading.rules import LoadRules
from snowdock.loading.schema_apply import holding_unchanged, waiting_outcome
from snowdock.loading.schema_plan import READ_AGAIN, widened
from snowdock.loading.table import StoredColumn, Table, converted_comment
from snowdock.loading.warehouse import ChangeBlocked, TableLock, Warehouse
from snowdock.reading import hint_keys
from snowdock.reading.names import find_column
from snowdock.reading.options import ReadOptions, option
from snowdock.reading.types.notation import either_setting, option_for, reported_notations
from snowdock.reading.types.text_state import BLOCKED, FINAL, UNFIT, TextReport, text_reports
from snowdock.words import counted

MAX_SHAPES = 600
"""Dates and numbers are written in fewer ways. Any more count as not fitting, which keeps the SQL under 1 MB."""


@dataclass
class Conversions:
    table: Table
    """The table as it now is."""
    rejected: dict[str, Outcome] = field(default_factory=dict)
    for_next_read: dict[str, str] = field(default_factory=dict)


class _Request(NamedTuple):
    column: Column
    report: TextReport
    is_asked_for: bool
    """A declaration or an option calls for it."""
    load_ids: list[str]


class _Conversion(NamedTuple):
    column: StoredColumn
    value: str
    """SQL for its new value."""


def convert_text_columns(
    warehouse: Warehouse, table: Table, files: Sequence[StagedFile], rules: LoadRules, lock: TableLock
) -> Conversions:
    """Converts all of the columns that the files call for, or else none. Runs no statement if they call for none."""
    result = Conversions(table)
    if not (requests := _requests(table, files)):
        return result
    keys = {find_column(key, table.columns) for key in rules.key_columns}
    with holding_unchanged(warehouse, table, lock):
        conversions: list[_Conversion] = []
        for name, request in requests.items():
            try:
                conversions.append(_Converter(warehouse, table, request, is_key=name in keys).plan())
            except ChangeBlocked as blocked:
                outcome = waiting_outcome(table, blocked.columns[0], blocked)
                if not request.column.declared:
                    outcome, result.for_next_read[hint_keys.text_state(name)] = READ_AGAIN, UNFIT
                result.rejected |= dict.fromkeys(request.load_ids, outcome)
        if result.rejected:
            return result
        columns = [conversion.column for conversion in conversions]
        try:
            warehouse.retype(table, columns, {column.name: value for column, value in conversions})
        except ChangeBlocked as blocked:
            blocked.fix = (
                f"To keep it as text, declare it so with {option('columns')}. Otherwise, {_lower(blocked.fix)}"
            )
            for column in blocked.columns:
                request, outcome = requests[column.name], waiting_outcome(table, column, blocked)
                if not request.is_asked_for:
                    outcome, result.for_next_read[hint_keys.text_state(column.name)] = READ_AGAIN, BLOCKED
                result.rejected |= dict.fromkeys(request.load_ids, outcome)
            return result
    return Conversions(table.with_columns(columns))


def is_set_by_user(staged: Staged, learned: LearnedHints) -> bool:
    """Whether the file calls for conversions, and only for such as an option or a declaration settles.

    Those are made even for a file that is loaded already, since loading it again is how a user would ask for them.
    """
    notations, declared = reported_notations(staged.learned_hints), {c.name for c in staged.columns if c.declared}
    wanted = {name: report for name, report in text_reports(staged.learned_hints).items() if not report.state}
    return bool(wanted) and all(
        name in declared
        or (
            name in notations
            and notations[name].basis == "option"
            and report.given == learned.get(hint_keys.text_state(name), "")
        )
        for name, report in wanted.items()
    )


def may_be_converted(table: Table, learned: LearnedHints, options: ReadOptions) -> bool:
    """Whether these options could give one of the table's text columns a type."""
    text = [] if table.user_made else [c.name for c in table.data_columns if c.type.kind is Kind.TEXT]
    if any(find_column(name, text) and d.type.kind is not Kind.TEXT for name, d in options.declared.items()):
        return True
    has_setting = options.date_order or options.decimal_mark
    return bool(has_setting) and any(learned.get(hint_keys.text_state(name)) != FINAL for name in text)


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _requests(table: Table, files: Sequence[StagedFile]) -> dict[str, _Request]:
    """By column, what the oldest file asks for, and all of the files that ask."""
    text = set() if table.user_made else {c.name for c in table.data_columns if c.type.kind is Kind.TEXT}
    requests: dict[str, _Request] = {}
    for source, staged in files:
        reports = text_reports(staged.learned_hints) if staged.parts and text else {}
        for column in staged.columns:
            if column.name in text and (report := reports.get(column.name)) and not report.state:
                notation = reported_notations(staged.learned_hints).get(column.name)
                request = _Request(column, report, column.declared or bool(notation and notation.basis == "option"), [])
                requests.setdefault(column.name, request).load_ids.append(source.load_id)
    return requests


class _Converter:
    def __init__(self, warehouse: Warehouse, table: Table, request: _Request, *, is_key: bool) -> None:
        from snowdock.reading.types import stored_text  # imports DuckDB, which most loads have no use for

        self.warehouse, self.sql, self.is_key = warehouse, warehouse.sql, is_key
        self.column, self.report, self.old = request.column, request.report, table.columns[request.column.name]
        self.rows, stored = self.sql.table(table.name), self.sql.quote(self.old.stored_name)
        # Snowflake cannot TRANSLATE text that has a collation.
        self.text = text = f"COLLATE({stored}, '')" if " COLLATE" in self.old.sql_type else stored
        query = f"SELECT DISTINCT {stored_text.shape_sql(text)} AS shape FROM {self.rows} WHERE LENGTH({text}) < 100"
        self.shapes = [row["shape"] for row in warehouse.execute(f"{query} ORDER BY shape LIMIT {MAX_SHAPES}")]
        nulls = ", ".join(map(self.sql.text, (*filter(stored_text.means_null, self.shapes), *self.report.null_values)))
        self.has_value = f"{text} NOT IN ({nulls})" if nulls else f"{text} IS NOT NULL"
        self.reader = stored_text.StoredText(
            text, self.sql.text, self.column.type, self.column.declared, self.report.date_format
        )

    def plan(self) -> _Conversion:
        """Checks every stored value. Raises ChangeBlocked if some do not fit."""
        notation = self._notation()
        text, needed = self.reader.normalised(self.shapes, notation)
        new = replace(self._new_column(needed), comment=converted_comment(self.old.comment, notation))
        value = self.sql.try_cast(f"CASE WHEN {self.has_value} THEN {text} END", new)
        needs_value = f"{self.text} IS NOT NULL" if self.is_key or self.old.not_null else self.has_value
        merged = "COUNT(DISTINCT was) - COUNT(DISTINCT becomes)" if self.is_key else "0"
        [counts] = self.warehouse.execute(
            f"SELECT COUNT(*) - COUNT(becomes) AS unfit, {merged} AS merged"
            f" FROM (SELECT {self.text} AS was, {value} AS becomes FROM {self.rows} WHERE {needs_value}) AS converted"
        )
        if counts["unfit"] or counts["merged"]:
            cause = f"its text in {counted(int(counts['unfit']), 'row')} does not fit that type"
            raise ChangeBlocked(
                cause if counts["unfit"] else "some merge keys that now differ would become the same",
                "Nothing was changed. Correct those rows, or declare a type and format that suit them too.",
                [new],
            )
        return _Conversion(new, value)

    def _notation(self) -> str:
        """The settled one, or else the one that reads the most stored values. Empty if it makes no difference."""
        kind, reader = self.column.type.kind, self.reader
        is_number = kind in (Kind.NUMBER, Kind.FLOAT)
        if kind is Kind.NUMBER:
            # That 1.239 is too long for the declared scale does not show that it is 1239.
            reader = replace(reader, type=ColumnType(Kind.NUMBER, MAX_DIGITS, MAX_DIGITS // 2))
        notations = (".", ",") if is_number else ("dmy", "mdy")
        one, other = (reader.normalised(self.shapes, notation)[0] for notation in notations)
        if one == other:
            return ""
        if self.report.notation:
            return self.report.notation
        if not is_number:
            one, other = (self.sql.try_cast(text, self._new_column([])) for text in (one, other))
        misses = []
        for value in (one, other):
            query = f"SELECT COUNT(*) - COUNT({value}) AS unread FROM {self.rows} WHERE {self.has_value}"
            misses.append(self.warehouse.execute(query)[0]["unread"])
        if any(misses):
            return notations[misses.index(min(misses))]
        if is_number and self.report.may_take_point and "," not in "".join(self.shapes):
            return "."
        if self.warehouse.execute(f"SELECT 1 FROM {self.rows} WHERE {one} <> {other} LIMIT 1"):
            fix = f"Set {either_setting(option_for(notations[0]))}."
            raise ChangeBlocked("the values that it holds can be read in two ways", fix, [self._new_column([])])
        return ""

    def _new_column(self, needed: Sequence[ColumnType]) -> StoredColumn:
        def wider(held: ColumnType, other: ColumnType) -> ColumnType:
            return widened(held, Column("", other), reader_saw_type=False) or held

        made = self.sql.column(self.column.name, reduce(wider, needed, self.column.type), exact=self.column.declared)
        return replace(self.old, sql_type=made.sql_type, type=made.type)

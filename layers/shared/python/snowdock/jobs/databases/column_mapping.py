"""Maps each column of a source query to a column of the target table, and refuses one whose values would change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from snowdock.columns import MAX_DIGITS, Column, ColumnType, Kind, LearnedHints, TableSchema
from snowdock.errors import Refused
from snowdock.jobs.databases.database import ANY_NUMBER, SourceColumn
from snowdock.loading.rules import LoadRules
from snowdock.reading.limits import MAX_COLUMNS
from snowdock.reading.names import find_column, name_columns

MICROSECONDS = 6
TIMES = (Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)
WIDENINGS = {(Kind.DATE, Kind.TIMESTAMP)}


@dataclass(frozen=True)
class ColumnMapping:
    source: SourceColumn
    column: Column
    """Its type is ANY_NUMBER until the values have been seen."""
    max_decimals: int | None = None
    """Set where the table keeps fewer digits after the point than the source could have. Snowflake would round."""

    @property
    def is_unsized_number(self) -> bool:
        """Whether it is a number whose size must be measured from its values."""
        return self.column.type == ANY_NUMBER

    @property
    def stays_text(self) -> bool:
        """No single Parquet type is sure to hold every part's values, so the warehouse casts their text."""
        return self.is_unsized_number or (self.column.type.kind in TIMES and self.column.type.scale > MICROSECONDS)

    def sized(self, whole: int, decimals: int) -> Column:
        """The column, given the most digits that were seen on each side of the point."""
        if whole + decimals > MAX_DIGITS or decimals == MAX_DIGITS:
            raise Refused(
                f"its values need {whole} digits before the point and {decimals} after, and Snowflake holds"
                f" {MAX_DIGITS} in all",
                column=self.source.name,
                fix="Round it, or cast it to text, in a query.",
            )
        return replace(self.column, type=ColumnType(Kind.NUMBER, max(whole + decimals, 1), decimals))


def map_columns(
    sources: Sequence[SourceColumn], table_schema: TableSchema, rules: LoadRules
) -> tuple[list[ColumnMapping], LearnedHints]:
    """Gives a mapping for each source column, and the learned hints about their names to save for the table."""
    if not 0 < len(sources) <= MAX_COLUMNS:
        raise Refused(f"it has {len(sources):,} columns", fix=f"Select between 1 and {MAX_COLUMNS:,} in a query.")
    names, learned_hints = name_columns([source.name for source in sources], table_schema)
    keys = {_find(key, names) for key in rules.key_columns}
    if rules.order_by:
        _find(rules.order_by, names)
    existing = {column.name: column for column in table_schema.columns}
    if existing and not existing.keys() & set(names):
        raise Refused("it has no column in common with the table", fix="Check table and into, or drop the table.")
    mappings = [
        _map_column(f, name, existing.get(name), table_schema, name in keys)
        for f, name in zip(sources, names, strict=True)
    ]
    return mappings, learned_hints


def _find(name: str, names: list[str]) -> str:
    if found := find_column(name, names):
        return found
    fix = f"Correct key or order_by. Its columns are: {', '.join(names[:20])}."
    raise Refused(f'it has no column "{name}" to merge by', fix=fix)


def _map_column(
    source: SourceColumn, name: str, existing: Column | None, table_schema: TableSchema, is_key: bool
) -> ColumnMapping:
    new = source.type
    # NUMERIC(12,2) stays NUMBER(12,2). Whole numbers get Snowflake's usual integer.
    column = Column(
        name, new, is_key or bool(existing and existing.required), declared=new.kind is Kind.NUMBER and new.scale > 0
    )
    if existing is None and table_schema.user_made:
        fix = "Add it to the table, or leave it out with a query."
        raise Refused("the table, which snowdock did not make, has no such column", column=source.name, fix=fix)
    if existing is None or (old := existing.type).kind is Kind.UNTYPED:
        return ColumnMapping(source, column)
    if old.kind is new.kind:
        rounds = table_schema.user_made and (new == ANY_NUMBER or new.scale > old.scale)
        return ColumnMapping(source, column, old.scale if rounds else None)
    if old.kind is Kind.TEXT and new.kind is not Kind.BINARY:
        return ColumnMapping(source, replace(column, type=ColumnType(Kind.TEXT), declared=False))
    if (new.kind, old.kind) in WIDENINGS or ((old.kind, new.kind) in WIDENINGS and not table_schema.user_made):
        return ColumnMapping(source, column)
    raise Refused(
        f"the source has {new.kind.value} values, and the table's column is {old}",
        column=source.name,
        fix="Cast it in a query, or change the table's column.",
    )

"""Gives each of a query's fields its column in the table, and refuses any that the table would bend."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from snowdock.columns import MAX_DIGITS, Column, ColumnType, Kind, LearnedHints, TableSchema
from snowdock.errors import Refused
from snowdock.jobs.databases.database import ANY_NUMBER, Field
from snowdock.loading.rules import LoadRules
from snowdock.reading.limits import MAX_COLUMNS
from snowdock.reading.names import find_column, name_columns

MICROSECONDS = 6
TIMES = (Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)
WIDENINGS = {(Kind.DATE, Kind.TIMESTAMP)}


@dataclass(frozen=True)
class Match:
    field: Field
    column: Column
    """Its type is ANY_NUMBER until the values have been seen."""
    most_decimals: int | None = None
    """Set where the table keeps fewer digits after the point than the source could have. Snowflake would round."""

    @property
    def open_ended(self) -> bool:
        return self.column.type == ANY_NUMBER

    @property
    def stays_text(self) -> bool:
        """No one Parquet type is sure to hold every part's values, so the warehouse casts their text."""
        return self.open_ended or (self.column.type.kind in TIMES and self.column.type.scale > MICROSECONDS)

    def sized(self, whole: int, decimals: int) -> Column:
        """The column, given the most digits that were seen on each side of the point."""
        if whole + decimals > MAX_DIGITS or decimals == MAX_DIGITS:
            raise Refused(
                f"its values need {whole} digits before the point and {decimals} after, and Snowflake holds"
                f" {MAX_DIGITS} in all",
                column=self.field.name,
                fix="Round it, or cast it to text, in a query.",
            )
        return replace(self.column, type=ColumnType(Kind.NUMBER, max(whole + decimals, 1), decimals))


def match(fields: Sequence[Field], table_schema: TableSchema, rules: LoadRules) -> tuple[list[Match], LearnedHints]:
    """Also gives what the table must remember of the names."""
    if not 0 < len(fields) <= MAX_COLUMNS:
        raise Refused(f"it has {len(fields):,} columns", fix=f"Select between 1 and {MAX_COLUMNS:,} in a query.")
    names, learned_hints = name_columns([field.name for field in fields], table_schema)
    keys = {_find(key, names) for key in rules.key_columns}
    if rules.order_by:
        _find(rules.order_by, names)
    held = {column.name: column for column in table_schema.columns}
    if held and not held.keys() & set(names):
        raise Refused("it has no column in common with the table", fix="Check table and into, or drop the table.")
    matches = [
        _match(f, name, held.get(name), table_schema, name in keys) for f, name in zip(fields, names, strict=True)
    ]
    return matches, learned_hints


def _find(name: str, names: list[str]) -> str:
    if found := find_column(name, names):
        return found
    fix = f"Correct key or order_by. Its columns are: {', '.join(names[:20])}."
    raise Refused(f'it has no column "{name}" to merge by', fix=fix)


def _match(field: Field, name: str, held: Column | None, table_schema: TableSchema, is_key: bool) -> Match:
    new = field.type
    # NUMERIC(12,2) stays NUMBER(12,2). Whole numbers get Snowflake's usual integer.
    column = Column(
        name, new, is_key or bool(held and held.required), declared=new.kind is Kind.NUMBER and new.scale > 0
    )
    if held is None and table_schema.user_made:
        fix = "Add it to the table, or leave it out with a query."
        raise Refused("the table, which snowdock did not make, has no such column", column=field.name, fix=fix)
    if held is None or (old := held.type).kind is Kind.UNTYPED:
        return Match(field, column)
    if old.kind is new.kind:
        rounds = table_schema.user_made and (new == ANY_NUMBER or new.scale > old.scale)
        return Match(field, column, old.scale if rounds else None)
    if old.kind is Kind.TEXT and new.kind is not Kind.BINARY:
        return Match(field, replace(column, type=ColumnType(Kind.TEXT), declared=False))
    if (new.kind, old.kind) in WIDENINGS or ((old.kind, new.kind) in WIDENINGS and not table_schema.user_made):
        return Match(field, column)
    raise Refused(
        f"the source has {new.kind.value} values, and the table's column is {old}",
        column=field.name,
        fix="Cast it in a query, or change the table's column.",
    )

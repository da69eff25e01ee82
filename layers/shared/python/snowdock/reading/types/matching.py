"""Matches the file's fields to the table's columns, and gathers what is already known about each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from snowdock.columns import Column, ColumnType, Kind
from snowdock.errors import Refused
from snowdock.reading import hint_keys
from snowdock.reading.context import ReadContext
from snowdock.reading.grid import Grid, check_width
from snowdock.reading.names import find_column, loose_name, name_columns
from snowdock.reading.options import option
from snowdock.reading.types import dates, numbers
from snowdock.reading.types.cast_plan import TEXT, ColumnHints
from snowdock.reading.types.output_columns import OutputColumn


def match_columns(grids: Sequence[Grid], required: Sequence[str], context: ReadContext) -> list[OutputColumn]:
    """Returns a column for each distinct column name in the grids, with its first cast plan."""
    columns: dict[str, OutputColumn] = {}
    for grid in grids:
        names = _column_names(grid, context)
        if columns and names and not columns.keys() & set(names):
            where = grid.member or grid.decisions.get("sheet")
            fix = f"Choose what to load with {option('members' if grid.member else 'sheet')}."
            raise Refused(f"{where!r} shares no column with the others", fix=fix)
        if 0 < len(columns.keys() & set(names)) * 2 < len(names) and grid.member:
            context.notices.append(
                f"{grid.member[-80:]!r} shares under half of its columns with the other members, and was loaded with "
                f"them. To load only some members, set {option('members')}."
            )
        for index, (name, item) in enumerate(zip(names, grid.fields, strict=True)):
            column = columns.setdefault(name, OutputColumn(name, item.header))
            column.indexes[grid] = index
            nulls = context.options.null_values
            column.samples |= dict.fromkeys(value for value in item.samples if value.strip(" ") not in nulls)
    check_width(len(columns))
    known = {column.name: column for column in context.table_schema.columns}
    for column in columns.values():
        _set_hints(column, known.get(column.name), context)
    _apply_declarations(columns, context)
    _mark_required(columns, required, context)
    for column in columns.values():
        column.choose_plan()
        _warn_of_late_option(column, context)
    _flag_ambiguous_points(list(columns.values()), grids)
    return list(columns.values())


def _column_names(grid: Grid, context: ReadContext) -> list[str]:
    headers = [item.header for item in grid.fields]
    names, learned = name_columns(
        headers,
        replace(context.table_schema, learned_hints={**context.table_schema.learned_hints, **context.learned_hints}),
    )
    context.learned_hints |= learned
    return names


def _set_hints(column: OutputColumn, known: Column | None, context: ReadContext) -> None:
    options, table_schema, name = context.options, context.table_schema, column.name
    learned = table_schema.learned_hints
    known_type: ColumnType | None = known.type if known and known.type.kind is not Kind.UNTYPED else None
    column.lost_null_words = known_type is None and hint_keys.null_words(name) in learned
    if known_type is None and options.types == "text" and column.header.strip():
        known_type = TEXT
    column.required = bool(known and known.required)
    # A file with a different separator was saved by a different program, which may use a different decimal mark.
    separators = column.separators_hint
    same_separator = learned.get(hint_keys.decimal_mark_separator(name), separators) == separators
    learned_mark = learned.get(hint_keys.decimal_mark(name)) if same_separator else None
    column.hints = ColumnHints(
        type=known_type,
        type_is_fixed=table_schema.user_made and known_type is not None,
        date_order=options.date_order or learned.get(hint_keys.date_order(name)),
        date_separators=None if options.date_order else learned.get(hint_keys.date_separators(name)),
        date_order_is_certain=options.date_order is not None,
        decimal_mark=options.decimal_mark or learned_mark,
        separators_differ=len(column.separators) > 1,
        decimal_mark_is_certain=options.decimal_mark is not None,
    )


def _warn_of_late_option(column: OutputColumn, context: ReadContext) -> None:
    """Warns that `date_order` or `decimal_mark` has no effect on a column that was already loaded as text."""
    values = [value for value in column.samples if value]
    if column.hints.type != TEXT or column.hints.type_is_fixed or context.options.types == "text" or not values:
        return
    for name, ambiguous in (("date_order", dates.AMBIGUOUS), ("decimal_mark", numbers.AMBIGUOUS)):
        if getattr(context.options, name) and all(re.fullmatch(ambiguous, value) for value in values):
            context.notices.append(
                f'The column "{column.name}" is text already, so {option(name)} does not change it. '
                "To give it a type, drop the table and load its files again."
            )


def _apply_declarations(columns: dict[str, OutputColumn], context: ReadContext) -> None:
    for given_name, declared in context.options.declared.items():
        if name := find_column(given_name, columns):
            column = columns[name]
            column.hints = replace(
                column.hints, type=declared.type, type_is_fixed=True, date_format=declared.date_format
            )
            column.declared = True
        elif columns and not find_column(given_name, (column.name for column in context.table_schema.columns)):
            context.notices.append(
                f"The column {given_name!r} is declared in {option('columns')}, but the file lacks it."
            )


def _mark_required(columns: dict[str, OutputColumn], required: Sequence[str], context: ReadContext) -> None:
    for given_name in (*required, *(column.name for column in context.table_schema.columns if column.required)):
        name = find_column(given_name, columns)
        if name and len(columns[name].indexes) == max(len(column.indexes) for column in columns.values()):
            columns[name].required = True
        elif columns:
            fix = f"The file's columns are: {_listed(list(columns))}. Correct the file or the name."
            raise Refused(f'the file has no column "{given_name}", which every row needs', fix=fix)


def _flag_ambiguous_points(columns: list[OutputColumn], grids: Sequence[Grid]) -> None:
    """Treats `1.250` as ambiguous in every column if the file may use decimal commas.

    It may if some column has them, or if the separator is a semicolon and no column proves a decimal point.
    """
    marks = {column.plan.proven_decimal_mark or column.hints.decimal_mark for column in columns}
    if "," in marks or ("." not in marks and any(grid.comma_may_be_decimal for grid in grids)):
        for column in columns:
            column.hints = replace(column.hints, point_is_ambiguous=True)
            if any("." in sample for sample in column.samples):
                column.choose_plan()


def check_against_table(columns: Sequence[OutputColumn], context: ReadContext) -> None:
    """Refuses a file that shares no column with the table, or that has a column which the table may not gain."""
    known = [column.name for column in context.table_schema.columns]
    names = [column.name for column in columns if not column.is_padding]
    unknown = [name for name in names if name not in known]
    if not known or not unknown:
        return
    if len(unknown) == len(names):
        raise Refused(
            f"the file shares no column with its table, which has {_listed(known)}",
            fix=f"Load it into another table. If it has no header, name its columns with {option('names')}.",
        )
    if context.table_schema.user_made or context.options.schema == "frozen":
        similar = [name for name in known if name not in names and loose_name(name)[:3] == loose_name(unknown[0])[:3]]
        fix = (
            "Add it to the table, then load the file again."
            if context.table_schema.user_made
            else f"Remove {option('schema', 'frozen')} to add it."
        )
        suggestion = f' The table has "{similar[0]}".' if similar else ""
        raise Refused(f'the table has no column "{unknown[0]}"', fix=fix + suggestion)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")

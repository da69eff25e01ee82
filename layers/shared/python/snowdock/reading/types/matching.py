"""Matches the file's fields to the table's columns, and gathers what is already known about each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from snowdock.columns import Column, ColumnType, Kind
from snowdock.errors import Refused
from snowdock.reading import hint_keys
from snowdock.reading.context import ReadContext
from snowdock.reading.grid import Grid, check_width
from snowdock.reading.names import find_column, loose_name, name_columns
from snowdock.reading.options import option
from snowdock.reading.types.cast_plan import HELD_AS_NANOSECONDS, TEXT, ColumnHints
from snowdock.reading.types.notation import KnownNotation, Option
from snowdock.reading.types.output_columns import OutputColumn
from snowdock.reading.types.text_state import TextReport, stand_ins


def match_columns(grids: Sequence[Grid], required: Sequence[str], context: ReadContext) -> list[OutputColumn]:
    """Returns a column for each distinct column name in the grids, with its first cast plan.

    The `required` columns are the merge key.
    """
    columns: dict[str, OutputColumn] = {}
    for grid in grids:
        names = _column_names(grid, context)
        if columns and names and not columns.keys() & set(names):
            where = grid.member or grid.decisions.get("sheet")
            fix = f"Choose what to load with {option('members' if grid.member else 'sheet')}."
            raise Refused(f"{where!r} shares no column with the others", fix=fix)
        if 0 < len(columns.keys() & set(names)) * 2 < len(names) and grid.member and not context.options.members:
            fix = f"Choose what to load with {option('members')}. To load them together, set {option('members', '*')}."
            raise Refused(f"{grid.member[-80:]!r} shares under half of its columns with the other members", fix=fix)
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
        _open_stored_text(column, context)
        column.choose_plan()
    _share_decimal_marks(list(columns.values()), grids)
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
    if known_type and known_type.kind is Kind.TEXT and not table_schema.user_made:
        column.stored_text = TextReport(learned.get(hint_keys.text_state(name), ""), null_values=options.null_values)
    if options.types == "text" and column.header.strip():
        known_type, column.text_is_chosen = known_type or TEXT, True
    column.required = bool(known and known.required)

    def known_notation(option: Option, setting: str | None) -> KnownNotation:
        remembered = KnownNotation.of(option, name, learned)
        return replace(remembered, setting=setting or "", load_decides=table_schema.load_follows)

    column.hints = ColumnHints(
        type=known_type,
        type_is_fixed=table_schema.user_made and known_type is not None,
        digits=learned.get(hint_keys.digits(name), ""),
        held_as_nanoseconds=HELD_AS_NANOSECONDS + name in learned,
        date_order=known_notation("date_order", options.date_order),
        decimal_mark=known_notation("decimal_mark", options.decimal_mark),
        separators=frozenset(str(grid.decisions.get("separator")) for grid in column.indexes),
    )


def _open_stored_text(column: OutputColumn, context: ReadContext) -> None:
    """Has a type inferred for a column that is text in the table, if it may be text only for want of evidence."""
    if not column.stored_text:
        return
    state, hints, options = column.stored_text.given, column.hints, context.options
    if not state and (hints.is_key or not column.text_is_chosen):
        # An earlier release kept `="00417"` as written, and new rows must match the stored ones.
        hints = replace(hints, unwraps=False)
    may_change = stand_ins(state) if state else options.date_order or options.decimal_mark
    if may_change and not (hints.declared or column.text_is_chosen):
        hints = replace(hints, type=None, stand_ins=stand_ins(state))
    column.hints = hints


def _apply_declarations(columns: dict[str, OutputColumn], context: ReadContext) -> None:
    for given_name, declared in context.options.declared.items():
        if name := find_column(given_name, columns):
            column, hints = columns[name], columns[name].hints
            column.text_is_chosen = declared.type.kind is Kind.TEXT
            column.hints = replace(
                hints,
                type=_within(declared.type, hints.type) if hints.type and hints.type_is_fixed else declared.type,
                type_is_fixed=True,
                declared=not (hints.type_is_fixed and column.text_is_chosen),
                date_format=declared.date_format,
            )
        elif columns and not find_column(given_name, (column.name for column in context.table_schema.columns)):
            context.notices.append(
                f"The column {given_name!r} is declared in {option('columns')}, but the file lacks it."
            )


def _within(declared: ColumnType, users: ColumnType) -> ColumnType:
    """The type to check values against if the user's own column, which is never altered, differs from the declared."""
    if declared.kind is users.kind is Kind.NUMBER:
        scale = min(declared.scale, users.scale)
        return ColumnType(Kind.NUMBER, min(t.precision - t.scale for t in (declared, users)) + scale or 1, scale)
    would_round = users.kind in (Kind.NUMBER, Kind.FLOAT) or (users.kind, declared.kind) == (Kind.DATE, Kind.TIMESTAMP)
    return users if would_round or (users.kind is declared.kind and users.scale < declared.scale) else declared


def _mark_required(columns: dict[str, OutputColumn], keys: Sequence[str], context: ReadContext) -> None:
    for given_name in (*keys, *(column.name for column in context.table_schema.columns if column.required)):
        name = find_column(given_name, columns)
        if name and len(columns[name].indexes) == max(len(column.indexes) for column in columns.values()):
            column = columns[name]
            column.required, column.hints = (
                True,
                replace(column.hints, is_key=column.hints.is_key or given_name in keys),
            )
        elif columns:
            fix = f"The file's columns are: {_listed(list(columns))}. Correct the file or the name."
            raise Refused(f'the file has no column "{given_name}", which every row needs', fix=fix)


def _share_decimal_marks(columns: list[OutputColumn], grids: Sequence[Grid]) -> None:
    """Treats `1.250` as ambiguous in every column if the file may use decimal commas.

    It may if some column has them, or if the separator is a semicolon and no column proves a decimal point.
    """
    marks = {column.notation or _given_mark(column.hints) for column in columns}
    if "," in marks or ("." not in marks and any(grid.comma_may_be_decimal for grid in grids)):
        for column in columns:
            elsewhere = "," in marks and column.notation != ","
            column.hints = replace(column.hints, point_is_ambiguous=True, comma_is_decimal=elsewhere)
            if column.plan.notation or any("." in sample for sample in column.samples):
                column.choose_plan()


def _given_mark(hints: ColumnHints) -> str:
    mark = hints.decimal_mark
    return mark.setting or (mark.value if mark.vouches_for(mark.value, hints.separators) else "")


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

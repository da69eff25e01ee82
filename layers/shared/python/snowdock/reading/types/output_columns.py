"""Matches the file's fields to the table's columns, and keeps each column's evidence and plan."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from snowdock.columns import Column, ColumnType, Kind
from snowdock.errors import Refused
from snowdock.reading.context import Job
from snowdock.reading.grid import Cells, Grid, check_width
from snowdock.reading.names import find, loosely, name_columns
from snowdock.reading.options import option
from snowdock.reading.types import dates, numbers
from snowdock.reading.types.cast_plan import PADDING, TEXT, Plan, Want
from snowdock.reading.types.infer import propose


@dataclass
class Target:
    """One column of the result, which each of an archive's members may have at another position."""

    name: str
    header: str
    indexes: dict[Grid, int] = field(default_factory=dict)
    samples: dict[str, None] = field(default_factory=dict)
    want: Want = field(default_factory=Want)
    required: bool = False
    declared: bool = False
    plan: Plan = field(default_factory=lambda: Plan(TEXT))
    settled: bool = False
    lost_null_words: bool = False
    """Earlier files' words for null were loaded as null, and the column still has no type."""

    @property
    def column(self) -> Column:
        return Column(self.name, self.plan.type, declared=self.declared)

    @property
    def is_padding(self) -> bool:
        """A column with neither a name nor a value, as spreadsheets leave."""
        return not self.header.strip() and self.plan.type.kind is Kind.UNTYPED

    @property
    def separators(self) -> str:
        return " or ".join(sorted({str(grid.decisions.get("separator")) for grid in self.indexes}))

    @property
    def notation(self) -> str:
        return " ".join(self.plan.learnt[what] for what in ("order", "mark") if what in self.plan.learnt)

    @property
    def learned_hints(self) -> dict[str, str]:
        learnt = self.plan.learnt | ({"mark-separator": self.separators} if "mark" in self.plan.learnt else {})
        learnt |= {"null-words": "yes"} if self.plan.null_words else {}
        return {f"{what}:{self.name}": value for what, value in learnt.items()}

    @property
    def notices(self) -> list[str]:
        late = (
            "turns out to be text, but earlier files had only words such as NULL or n/a in it, which were loaded as "
            f"null. To keep those words, declare it text with {option('columns')} and load those files again"
        )
        notices = (self.plan.notice, late * (self.lost_null_words and self.plan.type.kind is Kind.TEXT))
        return [f'The column "{self.name}" {notice}.' for notice in notices if notice]

    def propose(self) -> None:
        fields = [grid.fields[index] for grid, index in self.indexes.items()]
        kinds = {item.cells for item in fields if item.samples or len(fields) == 1 or item.cells is Cells.NESTED}
        cells = kinds.pop() if len(kinds) == 1 else Cells.TEXT if kinds & {Cells.TEXT, Cells.NESTED} else Cells.UNKNOWN
        stored = {item.stored for item in fields}
        want = replace(self.want, by_program=cells is Cells.TYPED)
        if want.by_program:
            want = replace(want, mark=".", mark_is_certain=True)
        self.plan = propose(list(self.samples), cells, stored.pop() if len(stored) == 1 else None, want)

        if self.want.type is None and self._holds_day_numbers():
            notice = "is a number, but may hold a spreadsheet's dates as day counts. If so, ask for them as dates"
            self.plan = replace(self.plan, notice=notice)

    def _holds_day_numbers(self) -> bool:
        dated = self.plan.type.kind is Kind.NUMBER and {"date", "day"} & set(self.name.split("_"))
        return bool(dated) and all(re.fullmatch(r"([3-5]\d{4}(\.\d+)?)?", value) for value in self.samples)

    def reconsider(self, misfits: Sequence[str]) -> bool:
        """Takes in values that did not fit the plan, and says whether they changed it."""
        before = self.plan
        self.samples |= dict.fromkeys(misfits)
        if not self.settled:
            self.propose()
        present = [value for value in misfits if value.strip(PADDING)]
        if self.plan == before and present and self.want.type is None and not self.settled and not before.stored:
            # It is spelt like the others but is no value of their type, as 30 February is no date.
            self.plan, self.settled = Plan(TEXT, why=f"a value is not a valid {before.type}", example=present[0]), True
        return self.plan != before


def match_columns(grids: Sequence[Grid], required: Sequence[str], job: Job) -> list[Target]:
    targets: dict[str, Target] = {}
    for grid in grids:
        names = _names(grid, job)
        if targets and names and not targets.keys() & set(names):
            where = grid.member or grid.decisions.get("sheet")
            fix = f"Choose what to load with {option('members' if grid.member else 'sheet')}."
            raise Refused(f"{where!r} shares no column with the others", fix=fix)
        if 0 < len(targets.keys() & set(names)) * 2 < len(names) and grid.member:
            job.notices.append(
                f"{grid.member[-80:]!r} shares under half of its columns with the other members, and was loaded with "
                f"them. {option('members')} chooses what to load."
            )
        for index, (name, item) in enumerate(zip(names, grid.fields, strict=True)):
            target = targets.setdefault(name, Target(name, item.header))
            target.indexes[grid] = index
            nulls = job.options.null_values
            target.samples |= dict.fromkeys(value for value in item.samples if value.strip(" ") not in nulls)
    check_width(len(targets))
    known = {column.name: column for column in job.table_schema.columns}
    for target in targets.values():
        _set_want(target, known.get(target.name), job)
    _apply_declarations(targets, job)
    _require(targets, required, job)
    for target in targets.values():
        target.propose()
        _notice_late_option(target, job)
    _share_decimal_marks(list(targets.values()), grids)
    return list(targets.values())


def _names(grid: Grid, job: Job) -> list[str]:
    headers = [item.header for item in grid.fields]
    names, learnt = name_columns(
        headers, replace(job.table_schema, learned_hints={**job.table_schema.learned_hints, **job.learned_hints})
    )
    job.learned_hints |= learnt
    return names


def _set_want(target: Target, known: Column | None, job: Job) -> None:
    options, table_schema = job.options, job.table_schema
    wanted: ColumnType | None = known.type if known and known.type.kind is not Kind.UNTYPED else None
    target.lost_null_words = wanted is None and f"null-words:{target.name}" in table_schema.learned_hints
    if wanted is None and options.types == "text" and target.header.strip():
        wanted = TEXT
    target.required = bool(known and known.required)
    # A file with another separator was saved by another program, which may write numbers another way.
    moved = table_schema.learned_hints.get(f"mark-separator:{target.name}", target.separators) != target.separators
    remembered = table_schema.learned_hints.get(f"mark:{target.name}")
    target.want = Want(
        type=wanted,
        exact=table_schema.contract and wanted is not None,
        order=options.date_order or table_schema.learned_hints.get(f"order:{target.name}"),
        order_marks=None if options.date_order else table_schema.learned_hints.get(f"order-marks:{target.name}"),
        mark=options.decimal_mark or (None if moved else remembered),
        dialects_differ=" or " in target.separators,
        mark_is_certain=options.decimal_mark is not None,
    )


def _notice_late_option(target: Target, job: Job) -> None:
    """An option that settles a doubt cannot retype the rows that were loaded as text before it was set."""
    values = [value for value in target.samples if value]
    if target.want.type != TEXT or target.want.exact or job.options.types == "text" or not values:
        return
    for name, doubt in (("date_order", dates.IN_DOUBT), ("decimal_mark", numbers.IN_DOUBT)):
        if getattr(job.options, name) and all(re.fullmatch(doubt, value) for value in values):
            job.notices.append(
                f'The column "{target.name}" is text already, so {option(name)} does not change it. '
                "To give it a type, drop the table and load its files again."
            )


def _apply_declarations(targets: dict[str, Target], job: Job) -> None:
    for typed, declared in job.options.declared.items():
        if name := find(typed, targets):
            target = targets[name]
            target.want = replace(target.want, type=declared.type, exact=True, pattern=declared.pattern)
            target.declared = True
        elif targets and not find(typed, (column.name for column in job.table_schema.columns)):
            job.notices.append(f"The column {typed!r} is declared in {option('columns')}, but the file lacks it.")


def _require(targets: dict[str, Target], required: Sequence[str], job: Job) -> None:
    for typed in (*required, *(column.name for column in job.table_schema.columns if column.required)):
        name = find(typed, targets)
        if name and len(targets[name].indexes) == max(len(target.indexes) for target in targets.values()):
            targets[name].required = True
        elif targets:
            fix = f"The file's columns are: {_listed(list(targets))}. Correct the file or the name."
            raise Refused(f'the file has no column "{typed}", which every row needs', fix=fix)


def _share_decimal_marks(targets: list[Target], grids: Sequence[Grid]) -> None:
    """`1.250` is in doubt beside a column with decimal commas, or between semicolons with no decimal point in sight."""
    marks = {target.plan.learnt.get("mark") or target.want.mark for target in targets}
    if "," in marks or ("." not in marks and any(grid.comma_may_be_decimal for grid in grids)):
        for target in targets:
            target.want = replace(target.want, point_in_doubt=True)
            if any("." in sample for sample in target.samples):
                target.propose()


def check_against_table(targets: Sequence[Target], job: Job) -> None:
    """Refuses a file that belongs to another table, or has a column that this one may not gain."""
    known = [column.name for column in job.table_schema.columns]
    names = [target.name for target in targets if not target.is_padding]
    unknown = [name for name in names if name not in known]
    if not known or not unknown:
        return
    if len(unknown) == len(names):
        raise Refused(
            f"the file shares no column with its table, which has {_listed(known)}",
            fix=f"Load it into another table. If it has no header, name its columns with {option('names')}.",
        )
    if job.table_schema.contract or job.options.schema == "frozen":
        alike = [name for name in known if name not in names and loosely(name)[:3] == loosely(unknown[0])[:3]]
        fix = (
            "Add it to the table, then load the file again."
            if job.table_schema.contract
            else f"Remove {option('schema', 'frozen')} to add it."
        )
        hint = f' The table has "{alike[0]}".' if alike else ""
        raise Refused(f'the table has no column "{unknown[0]}"', fix=fix + hint)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")

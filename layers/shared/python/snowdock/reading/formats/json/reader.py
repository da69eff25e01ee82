"""JSON records as a grid: a column for each top-level key."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

import msgspec

from snowdock.columns import Kind
from snowdock.reading import limits
from snowdock.reading.context import BadRow, Job
from snowdock.reading.encoding.detect import Text
from snowdock.reading.formats.csv.dialect import SMALL
from snowdock.reading.formats.json.fast_path import regular_grid
from snowdock.reading.formats.json.parser import read_records
from snowdock.reading.grid import Cells, Field, Grid, check_width
from snowdock.reading.names import case_key, loosely
from snowdock.reading.options import option
from snowdock.reading.spool import SpooledGrid

_BATCH_ROWS, _SAMPLES = 2048, 50


def json_grid(text: Text, job: Job) -> Grid:
    if text.path.stat().st_size > SMALL:
        bare = replace(job, options=replace(job.options, records=None))
        if regular := regular_grid(text, job, lambda sample: _parse(replace(text, path=sample, start=0), bare)):
            return regular
    grid = _parse(text, job)
    job.discard(text.path)
    if len(grid.lines) == 1 and grid.wrappers and not job.options.records and not job.table_schema.columns:
        job.notices.append(
            f"The JSON is one object, so it is one row. If the rows are the objects under {grid.wrappers[0]!r}, "
            f"set {option('records')} to that key."
        )
    return grid


def _parse(text: Text, job: Job) -> _JsonGrid:
    grid = _JsonGrid(text, job, set(), set())
    if grid.apart & grid.joined:
        # Keys that had been taken as one column met in a later record.
        job.discard(grid.spool.path)
        grid = _JsonGrid(text, job, set(), grid.apart)
    if grid.late_nested:
        # The scalars before a column's first nested value were written bare, and must be JSON text too.
        job.discard(grid.spool.path)
        grid = _JsonGrid(text, job, grid.nested, grid.apart)
    return grid


class _JsonGrid(SpooledGrid):
    def __init__(self, text: Text, job: Job, nested: set[str], apart: set[str]) -> None:
        super().__init__(job)
        self.nested, self.late_nested = nested, False
        # In lower case: the keys whose spellings are different columns, and those whose spellings were made one.
        self.apart, self.joined = apart, set[str]()
        self._first_spellings: dict[str, str] = {}
        self.wrappers: list[str] = []
        self._indexes: dict[str, int] = {}
        self._kinds: dict[str, set[type]] = defaultdict(set)
        self._variants = {
            loosely(column.name) for column in job.table_schema.columns if column.type.kind is Kind.VARIANT
        }
        self._variants |= {
            loosely(name) for name, kind in job.options.declared.items() if kind.type.kind is Kind.VARIANT
        }
        self._read(text)
        for field in self.fields:
            field.cells = Cells.NESTED if field.header in self.nested else _cells(self._kinds[field.header])
        self.row_bytes = max(1, self.spool.size // max(1, len(self.lines)))

    def _set_aside(self, row: BadRow) -> None:
        self.bad_rows.append(row)
        self.job.tolerate(self.bad_rows)

    def _read(self, text: Text) -> None:
        batch: list[dict[str, Any]] = []
        size = blank = 0
        for record, line, length in read_records(text, self.job.options.records, self._set_aside):
            if not record:
                blank += 1
                continue
            batch.append(record)
            self.lines.append(line)
            size += length
            if size > limits.MB or len(batch) == _BATCH_ROWS:
                self._add(batch)
                batch, size = [], 0
        if batch:
            self._add(batch)
        self.decisions["skipped_rows"] = {"blank": blank} if blank else {}

    def _respellings(self, keys: Iterable[str], batch: list[dict[str, Any]]) -> dict[str, str]:
        """Keys that differ only in case take their first spelling, unless a record has, or once had, two of them."""
        firsts = {key: first for key in keys if (first := self._first_spellings.setdefault(key.lower(), key)) != key}
        learned_hints = {**self.job.table_schema.learned_hints, **self.job.learned_hints}
        self.apart |= {pair[0].lower() for pair in firsts.items() if learned_hints.keys() & map(case_key, pair)}
        if any(key.lower() not in self.apart for key in firsts):
            for together in set(map(tuple, batch)):
                self.apart |= {key for key, count in Counter(map(str.lower, together)).items() if count > 1}
        firsts = {key: first for key, first in firsts.items() if key.lower() not in self.apart}
        self.joined |= set(map(str.lower, firsts))
        return firsts

    def _add(self, batch: list[dict[str, Any]]) -> None:
        columns = {}
        keys = dict.fromkeys(chain.from_iterable(batch))
        if firsts := self._respellings(keys, batch):
            batch = [{firsts.get(key, key): value for key, value in record.items()} for record in batch]
            keys = dict.fromkeys(firsts.get(key, key) for key in keys)
        for key in keys:
            if key not in self._indexes:
                self._add_field(key, batch[0].get(key))
            values = self._as_text(key, list(map(dict.get, batch, repeat(key))))
            samples = self.fields[self._indexes[key]].samples
            if len(samples) < _SAMPLES and key not in self.nested:
                present = islice((value for value in values if value is not None), _SAMPLES)
                samples += (str(value).lower() if type(value) is bool else str(value) for value in present)
            columns[f"c{self._indexes[key]}"] = values
        self.spool.add(columns)

    def _add_field(self, key: str, first: object) -> None:
        self._indexes[key] = len(self.fields)
        self.fields.append(Field(key))
        check_width(len(self.fields), self.lines[-1])
        if self._variants and loosely(key) in self._variants:
            self.nested.add(key)
        self.wrappers += _paths_to_records(key[:100], first)

    def _as_text(self, key: str, values: list[Any]) -> list[Any]:
        """Whole numbers and booleans are left for DuckDB to spell."""
        kinds = set(map(type, values)) - {type(None)}
        if kinds & {dict, list} and key not in self.nested:
            self.late_nested |= bool(self._kinds[key])
            self.nested.add(key)
        self._kinds[key] |= kinds
        if key in self.nested:
            return [None if value is None else msgspec.json.encode(value).decode() for value in values]
        if msgspec.Raw in kinds:
            return [str(value, "ascii") if type(value) is msgspec.Raw else value for value in values]
        return values


def _paths_to_records(path: str, value: object) -> list[str]:
    if isinstance(value, dict):
        return [found for key, inner in value.items() for found in _paths_to_records(f"{path}.{key[:100]}", inner)][:1]
    return [path] if isinstance(value, list) and value and isinstance(value[0], dict) else []


def _cells(kinds: set[type]) -> Cells:
    if kinds == {str}:
        return Cells.STRINGS
    return Cells.TYPED if kinds == {bool} or kinds <= {int, msgspec.Raw} else Cells.TEXT

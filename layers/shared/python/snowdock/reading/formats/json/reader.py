"""Reads JSON records as a grid, with a column for each top-level key."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

import msgspec

from snowdock.columns import Kind
from snowdock.reading import limits
from snowdock.reading.context import BadRow, ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.formats.json.fast_path import fast_grid
from snowdock.reading.formats.json.parser import read_records
from snowdock.reading.formats.lines import SMALL_FILE_BYTES
from snowdock.reading.grid import Grid, GridField, ValueKind, check_width
from snowdock.reading.names import exact_header_key, loose_name
from snowdock.reading.options import option
from snowdock.reading.spool import SpooledGrid

_BATCH_ROWS, _SAMPLES = 2048, 50


def read_grids(text: Utf8Text, context: ReadContext) -> list[Grid]:
    if text.path.stat().st_size > SMALL_FILE_BYTES:
        without_key = replace(context, options=replace(context.options, records=None))
        if fast := fast_grid(text, context, lambda sample: _parse(replace(text, path=sample, start=0), without_key)):
            return [fast]
    grid = _parse(text, context)
    context.discard(text.path)
    if len(grid.lines) == 1 and grid.record_paths and not context.options.records and not context.table_schema.columns:
        context.notices.append(
            f"The JSON is one object, so it is one row. If the rows are the objects under {grid.record_paths[0]!r}, "
            f"set {option('records')} to that key."
        )
    return [grid]


def _parse(text: Utf8Text, context: ReadContext) -> _JsonGrid:
    grid = _JsonGrid(text, context, set(), set())
    if grid.case_distinct & grid.case_merged:
        # Keys that differ only in case were merged, and then a record had both. Parse again, keeping them apart.
        context.discard(grid.spool.path)
        grid = _JsonGrid(text, context, set(), grid.case_distinct)
    if grid.nested_too_late:
        # A column turned out to be nested after some scalars were written. Parse again, so that they are JSON text too.
        context.discard(grid.spool.path)
        grid = _JsonGrid(text, context, grid.nested, grid.case_distinct)
    return grid


class _JsonGrid(SpooledGrid):
    def __init__(self, text: Utf8Text, context: ReadContext, nested: set[str], case_distinct: set[str]) -> None:
        super().__init__(context)
        self.nested, self.nested_too_late = nested, False
        # Lower-cased keys: those whose case variants are separate columns, and those whose variants were merged.
        self.case_distinct, self.case_merged = case_distinct, set[str]()
        self._first_spellings: dict[str, str] = {}
        self.record_paths: list[str] = []
        self._indexes: dict[str, int] = {}
        self._kinds: dict[str, set[type]] = defaultdict(set)
        self._variants = {
            loose_name(column.name) for column in context.table_schema.columns if column.type.kind is Kind.VARIANT
        }
        self._variants |= {
            loose_name(name) for name, kind in context.options.declared.items() if kind.type.kind is Kind.VARIANT
        }
        self._read(text)
        for field in self.fields:
            field.value_kind = (
                ValueKind.NESTED if field.header in self.nested else _value_kind(self._kinds[field.header])
            )
        self.row_bytes = max(1, self.spool.size // max(1, len(self.lines)))

    def _set_aside(self, row: BadRow) -> None:
        self.bad_rows.append(row)
        self.context.check_bad_row_limit(self.bad_rows)

    def _read(self, text: Utf8Text) -> None:
        batch: list[dict[str, Any]] = []
        size = blank = 0
        for record, line, length in read_records(text, self.context.options.records, self._set_aside):
            if not record:
                blank += 1
                continue
            batch.append(record)
            self.lines.append(line)
            size += length
            if size > limits.MB or len(batch) == _BATCH_ROWS:
                self._add_batch(batch)
                batch, size = [], 0
        if batch:
            self._add_batch(batch)
        self.decisions["skipped_rows"] = {"blank": blank} if blank else {}

    def _case_merges(self, keys: Iterable[str], batch: list[dict[str, Any]]) -> dict[str, str]:
        """Maps each key to the first key that differs from it only in case, so that both go to one column.

        Keys stay separate if one record has both, in this file or in an earlier one.
        """
        merges = {key: first for key in keys if (first := self._first_spellings.setdefault(key.lower(), key)) != key}
        learned_hints = {**self.context.table_schema.learned_hints, **self.context.learned_hints}
        self.case_distinct |= {
            pair[0].lower() for pair in merges.items() if learned_hints.keys() & map(exact_header_key, pair)
        }
        if any(key.lower() not in self.case_distinct for key in merges):
            for together in set(map(tuple, batch)):
                self.case_distinct |= {key for key, count in Counter(map(str.lower, together)).items() if count > 1}
        merges = {key: first for key, first in merges.items() if key.lower() not in self.case_distinct}
        self.case_merged |= set(map(str.lower, merges))
        return merges

    def _add_batch(self, batch: list[dict[str, Any]]) -> None:
        columns = {}
        keys = dict.fromkeys(chain.from_iterable(batch))
        if merges := self._case_merges(keys, batch):
            batch = [{merges.get(key, key): value for key, value in record.items()} for record in batch]
            keys = dict.fromkeys(merges.get(key, key) for key in keys)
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
        self.fields.append(GridField(key))
        check_width(len(self.fields), self.lines[-1])
        if self._variants and loose_name(key) in self._variants:
            self.nested.add(key)
        self.record_paths += _paths_to_records(key[:100], first)

    def _as_text(self, key: str, values: list[Any]) -> list[Any]:
        """Converts nested values and decimals to text. Whole numbers and booleans are left for DuckDB to convert."""
        kinds = set(map(type, values)) - {type(None)}
        if kinds & {dict, list} and key not in self.nested:
            if self._kinds[key]:
                self.nested_too_late = True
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


def _value_kind(kinds: set[type]) -> ValueKind:
    if kinds == {str}:
        return ValueKind.STRINGS
    return ValueKind.TYPED if kinds == {bool} or kinds <= {int, msgspec.Raw} else ValueKind.TEXT

"""Lets DuckDB parse a large JSON file, if every record is built like the sample that Python has parsed.

A regular expression made from the sample accepts only the sample's keys and kinds of value, and no repeated key. So it
rules out whatever DuckDB would misread, except that DuckDB rounds numbers with a fraction. Those are extracted from the
record's text instead.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError
from itertools import chain, islice
from pathlib import Path
from typing import Any

import duckdb

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.engine import literal
from snowdock.reading.formats.json.parser import read_records
from snowdock.reading.formats.json.patterns import (
    SPACE,
    key_pattern,
    key_value_patterns,
    ordered_object_pattern,
    unordered_object_pattern,
)
from snowdock.reading.formats.json.record_texts import RecordTexts, record_texts
from snowdock.reading.grid import Grid, RowLocation, ValueKind

_SAMPLE_RECORDS, _MAX_ROUNDS, _MAX_SAMPLE_CHARS = 200, 4, 50_000


def fast_grid(text: Utf8Text, context: ReadContext, parse: Callable[[Path], Grid]) -> Grid | None:
    """Returns None if the records vary too much. `parse` is the Python reader, which is given only the sample."""
    if not (texts := record_texts(text, context)):
        return None
    grid = _fit_pattern(text, texts, context, parse)
    if not grid and texts.path != text.path:
        context.discard(texts.path)
    return grid


def _fit_pattern(
    text: Utf8Text, texts: RecordTexts, context: ReadContext, parse: Callable[[Path], Grid]
) -> Grid | None:
    """Adds records that do not match the pattern to the sample, until all match or the rounds run out."""
    sample = context.new_file()
    try:
        seen = _first_records(texts, "true", context)
        for _ in range(_MAX_ROUNDS):
            records = list(map(json.loads, seen))
            sample.write_text("\n".join(seen), encoding="utf-8")
            parsed = parse(sample)
            if parsed.bad_rows or not records or not all(isinstance(record, dict) and record for record in records):
                return None
            if len(parsed.fields) < len(set(chain.from_iterable(records))):
                return None  # Keys that differ only in case were merged, which only the Python reader can do.
            grid = _FastGrid(text, texts, parsed, seen, context)
            if not (unmatched := _first_records(texts, f"NOT ({grid.matches_pattern_sql})", context)):
                return grid
            if not set(unmatched).isdisjoint(seen):
                return None
            seen += unmatched
    except (Refused, ValueError, RecursionError, duckdb.InvalidInputException):
        pass  # The Python reader will read the whole file, and report any fault with its line.
    return None


def _first_records(texts: RecordTexts, condition: str, context: ReadContext) -> list[str]:
    """A very long record is truncated, so it fails to parse and the file is left to Python. It has few rows anyway."""
    records = f"SELECT left(record, {_MAX_SAMPLE_CHARS}) FROM {texts.sql}"
    query = f"{records} WHERE record <> '' AND {condition} LIMIT {_SAMPLE_RECORDS}"
    return [record for (record,) in context.db.execute(query).fetchall()]


class _FastGrid(Grid):
    def __init__(self, text: Utf8Text, texts: RecordTexts, parsed: Grid, seen: list[str], context: ReadContext) -> None:
        super().__init__(context)
        records, self._sample = list(map(json.loads, seen)), "\n".join(seen)
        self._all_keys = set(_all_keys_in(records))
        self.fields, self.row_bytes, self._text, self._texts = parsed.fields, parsed.row_bytes, text, texts
        self._nested = [field.header for field in self.fields if field.value_kind is ValueKind.NESTED]
        fractions = {key for record in records for key, value in record.items() if type(value) is float}
        inner = set(_all_keys_in([value for record in records for value in record.values()]))
        inner |= {field.header.rpartition('"')[2] for field in self.fields if '"' in field.header}
        # A number can be extracted from the text by its key only if no nested key has the same name.
        self._keys_read_as_written = {
            key for key in fractions - inner - set(self._nested) if re.fullmatch(r"\w[\w .-]*", key)
        }
        pairs = key_value_patterns(records, self._keys_read_as_written)
        try:
            self.matches_pattern_sql = _matches_sql(ordered_object_pattern(records, pairs))
        except CycleError:
            # If the keys have no fixed order, the pattern cannot rule out a repeated key, so count the keys too.
            pattern = unordered_object_pattern(pairs)
            distinct = "list_unique(json_keys(record)) = len(json_keys(record))"
            self.matches_pattern_sql = f"CASE WHEN {_matches_sql(pattern)} THEN {distinct} ELSE false END"

    def rows_sql(self) -> str:
        keys = [field.header for field in self.fields]
        cells = ", ".join(f"{self._cell(key, n)} AS c{n}" for n, key in enumerate(keys))
        nested = f", json_extract(record, {_json_pointers(self._nested)}) AS nested" if self._nested else ""
        values = f"SELECT record, json_extract_string(record, {_json_pointers(keys)}) AS texts{nested}"
        return f"(SELECT {cells} FROM ({values} FROM {self._texts.sql} WHERE record <> ''))"

    def _cell(self, key: str, index: int) -> str:
        if key in self._nested:
            return f"nullif(nested[{self._nested.index(key) + 1}]::VARCHAR, 'null')"
        parsed, number = f"texts[{index + 1}]", rf"({key_pattern(key)})(-?\d[-+.eE\d]*)(?s:(.))"
        if key not in self._keys_read_as_written:
            return parsed
        as_written = f"coalesce(nullif(regexp_extract(record, {literal(number)}, 2), ''), {parsed})"
        usual = re.search(number, self._sample)
        if not usual or any(other != key and other.endswith(key) for other in self._all_keys):
            return as_written
        # Most numbers are written as DuckDB prints them, which `contains` confirms faster than a regular expression. It
        # is fastest if the text to find does not start with a quote.
        same = f"contains(record, {literal(usual[1][1:])} || {parsed} || {literal(usual[3])})"
        return f"CASE WHEN {parsed} IS NULL OR {same} THEN {parsed} ELSE {as_written} END"

    def locate(self, positions: Sequence[int], rows: int) -> list[RowLocation]:
        if not self._texts.are_lines:
            records = read_records(self._text, self.context.options.records, self.bad_rows.append)
            wanted = set(positions)
            return [(line, "") for n, (_, line, _) in enumerate(islice(records, positions[-1] + 1)) if n in wanted]
        numbered = f"SELECT row_number() OVER () AS number, record FROM {self._texts.sql}"
        filled = f"SELECT row_number() OVER () - 1 AS position, number FROM ({numbered}) WHERE record <> ''"
        lines = f"SELECT number FROM ({filled}) WHERE position IN (SELECT unnest({list(positions)}::BIGINT[]))"
        return [(number, "") for (number,) in sorted(self.context.db.execute(lines).fetchall())]


def _matches_sql(pattern: str) -> str:
    return f"strlen(record) <= {limits.MAX_ROW_BYTES} AND regexp_full_match(record, {literal(SPACE + pattern + SPACE)})"


def _json_pointers(keys: Sequence[str]) -> str:
    return "[{}]".format(", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys))


def _all_keys_in(values: Sequence[Any]) -> Iterator[str]:
    """Yields every key at any depth. Of a key with a quote in it, only what follows the last quote."""
    for value in values:
        if isinstance(value, dict):
            yield from chain((key.rpartition('"')[2] for key in value), _all_keys_in(list(value.values())))
        elif isinstance(value, list):
            yield from _all_keys_in(value)

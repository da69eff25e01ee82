"""JSON that DuckDB can read without loss: that whose every record is built like the records that Python has parsed.

One pattern, made from a sample, admits only the keys and kinds of value that the sample has, and no key twice. DuckDB
would round a number with a fraction, so that is cut from the record's text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import duckdb

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import Job
from snowdock.reading.encoding.detect import Text
from snowdock.reading.engine import literal
from snowdock.reading.formats.json.parser import read_records
from snowdock.reading.formats.json.record_texts import SPACE, Texts, record_texts
from snowdock.reading.grid import Cells, Grid, Place

_SAMPLE_RECORDS, _ROUNDS, _LONGEST_SAMPLE, _LONGEST_PATTERN = 200, 4, 50_000, 100_000
_COMMA = f"{SPACE},{SPACE}"
_HEX = "[0-9a-fA-F]"
_UNICODE = rf"[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_WHOLE = r"-?(?:0|[1-9]\d*)"
_SCALARS = {str: rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:{_UNICODE}))*"', bool: "true|false", int: _WHOLE}
_ANY_NUMBER = rf"{_WHOLE}(?:\.\d+)?(?:[eE][-+]?\d{{1,2}})?"
_SHORT_NUMBER = rf"{_WHOLE}|-?(?:[1-9]\d{{0,6}}\.(?:0|\d{{0,7}}[1-9])|0\.(?:0|0{{0,5}}[1-9](?:\d{{0,6}}[1-9])?))"
"""What a float gives back unchanged. Only these may stand in a nested value."""


def regular_grid(text: Text, job: Job, parse: Callable[[Path], Grid]) -> Grid | None:
    """None unless the records are that regular. `parse` is Python's reader, which is given only the sample."""
    if not (texts := record_texts(text, job)):
        return None
    grid = _fitted(text, texts, job, parse)
    if not grid and texts.path != text.path:
        job.discard(texts.path)
    return grid


def _fitted(text: Text, texts: Texts, job: Job, parse: Callable[[Path], Grid]) -> Grid | None:
    """Adds the records that are unlike the sample to it, until there are none."""
    sample = job.new_file()
    try:
        seen = _first(texts, "true", job)
        for _ in range(_ROUNDS):
            records = list(map(json.loads, seen))
            sample.write_text("\n".join(seen), encoding="utf-8")
            parsed = parse(sample)
            if parsed.bad_rows or not records or not all(isinstance(record, dict) and record for record in records):
                return None
            if len(parsed.fields) < len(set(chain.from_iterable(records))):
                return None  # A column has several spellings.
            grid = _RegularGrid(text, texts, parsed, seen, job)
            if not (odd := _first(texts, f"NOT ({grid.is_regular})", job)):
                return grid
            if not set(odd).isdisjoint(seen):
                return None
            seen += odd
    except (Refused, ValueError, RecursionError, duckdb.InvalidInputException):
        pass  # Python's reader takes the whole file, and says where any fault is.
    return None


def _first(texts: Texts, condition: str, job: Job) -> list[str]:
    """A long record is cut short, and so does not parse: such a file has few rows, and is left to Python."""
    records = f"SELECT left(record, {_LONGEST_SAMPLE}) FROM {texts.sql}"
    query = f"{records} WHERE record <> '' AND {condition} LIMIT {_SAMPLE_RECORDS}"
    return [record for (record,) in job.db.execute(query).fetchall()]


class _RegularGrid(Grid):
    def __init__(self, text: Text, texts: Texts, parsed: Grid, seen: list[str], job: Job) -> None:
        super().__init__(job)
        records, self._sample = list(map(json.loads, seen)), "\n".join(seen)
        self._all_keys = set(_keys(records))
        self.fields, self.row_bytes, self._text, self._texts = parsed.fields, parsed.row_bytes, text, texts
        self._nested = [field.header for field in self.fields if field.cells is Cells.NESTED]
        fractions = {key for record in records for key, value in record.items() if type(value) is float}
        inner = set(_keys([value for record in records for value in record.values()]))
        inner |= {field.header.rpartition('"')[2] for field in self.fields if '"' in field.header}
        # A key can be found in the text only if nothing else there is spelt like it.
        self._cut = {key for key in fractions - inner - set(self._nested) if re.fullmatch(r"\w[\w .-]*", key)}
        members = _members(records, self._cut)
        try:
            self.is_regular = _matches(_ordered_object(records, members))
        except CycleError:
            # Where the keys keep no order, the pattern cannot rule out a repeated one.
            member = f"(?:{'|'.join(members.values())})"
            pattern = _bounded(rf"\{{{SPACE}{member}(?:{_COMMA}{member})*{SPACE}\}}")
            distinct = "list_unique(json_keys(record)) = len(json_keys(record))"
            self.is_regular = f"CASE WHEN {_matches(pattern)} THEN {distinct} ELSE false END"

    def rows_sql(self) -> str:
        keys = [field.header for field in self.fields]
        cells = ", ".join(f"{self._cell(key, n)} AS c{n}" for n, key in enumerate(keys))
        nested = f", json_extract(record, {_pointers(self._nested)}) AS nested" if self._nested else ""
        values = f"SELECT record, json_extract_string(record, {_pointers(keys)}) AS texts{nested}"
        return f"(SELECT {cells} FROM ({values} FROM {self._texts.sql} WHERE record <> ''))"

    def _cell(self, key: str, index: int) -> str:
        if key in self._nested:
            return f"nullif(nested[{self._nested.index(key) + 1}]::VARCHAR, 'null')"
        parsed, number = f"texts[{index + 1}]", rf"({_key(key)})(-?\d[-+.eE\d]*)(?s:(.))"
        if key not in self._cut:
            return parsed
        cut = f"coalesce(nullif(regexp_extract(record, {literal(number)}, 2), ''), {parsed})"
        usual = re.search(number, self._sample)
        if not usual or any(other != key and other.endswith(key) for other in self._all_keys):
            return cut
        # Most numbers are spelt as DuckDB spells them. Finding that is quick if the search starts at no quote.
        same = f"contains(record, {literal(usual[1][1:])} || {parsed} || {literal(usual[3])})"
        return f"CASE WHEN {parsed} IS NULL OR {same} THEN {parsed} ELSE {cut} END"

    def locate(self, positions: Sequence[int], rows: int) -> list[Place]:
        if not self._texts.are_lines:
            records = read_records(self._text, self.job.options.records, self.bad_rows.append)
            wanted = set(positions)
            return [(line, "") for n, (_, line, _) in enumerate(islice(records, positions[-1] + 1)) if n in wanted]
        numbered = f"SELECT row_number() OVER () AS number, record FROM {self._texts.sql}"
        filled = f"SELECT row_number() OVER () - 1 AS position, number FROM ({numbered}) WHERE record <> ''"
        lines = f"SELECT number FROM ({filled}) WHERE position IN (SELECT unnest({list(positions)}::BIGINT[]))"
        return [(number, "") for (number,) in sorted(self.job.db.execute(lines).fetchall())]


def _matches(pattern: str) -> str:
    return f"strlen(record) <= {limits.MAX_ROW_BYTES} AND regexp_full_match(record, {literal(SPACE + pattern + SPACE)})"


def _pointers(keys: Sequence[str]) -> str:
    return "[{}]".format(", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys))


def _keys(values: Sequence[Any]) -> Iterator[str]:
    """Every key at any depth, from its last quote on."""
    for value in values:
        if isinstance(value, dict):
            yield from chain((key.rpartition('"')[2] for key in value), _keys(list(value.values())))
        elif isinstance(value, list):
            yield from _keys(value)


def _key(key: str) -> str:
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", json.dumps(key, ensure_ascii=False)) + f"{SPACE}:{SPACE}"


def _members(objects: Sequence[dict[str, Any]], cut: set[str]) -> dict[str, str]:
    """For each key, a pattern of it and its value."""
    values: dict[str, list[Any]] = {}
    for key, value in chain.from_iterable(item.items() for item in objects):
        values.setdefault(key, []).append(value)
    return {key: _key(key) + _value(seen, _ANY_NUMBER if key in cut else _SHORT_NUMBER) for key, seen in values.items()}


def _ordered_object(objects: Sequence[dict[str, Any]], members: dict[str, str]) -> str:
    """The keys in the order that all of these keep, with any but the first left out or not. Else raises CycleError."""
    order = TopologicalSorter[str]()
    for keys in dict.fromkeys(map(tuple, objects)):
        order.add(keys[0])
        for before, key in pairwise(keys):
            order.add(key, before)
    first, *others = order.static_order()
    if not all(first in item for item in objects):
        raise CycleError("no key always comes first")
    return _bounded(rf"\{{{SPACE}{members[first]}{''.join(f'(?:{_COMMA}{members[key]})?' for key in others)}{SPACE}\}}")


def _value(values: Sequence[Any], number: str = _SHORT_NUMBER) -> str:
    """Null, or a value of one of the kinds that these have."""
    kinds = set(map(type, values))
    choices = ["null", *(pattern for kind, pattern in {**_SCALARS, float: number}.items() if kind in kinds)]
    if dict in kinds:
        objects = [value for value in values if isinstance(value, dict) and value]
        choices.append(rf"\{{{SPACE}\}}")
        choices += [_ordered_object(objects, _members(objects, set()))] if objects else []
    if list in kinds:
        item = _value([item for value in values if isinstance(value, list) for item in value])
        choices.append(rf"\[{SPACE}(?:{item}(?:{_COMMA}{item})*{SPACE})?\]")
    return _bounded(f"(?:{'|'.join(choices)})")


def _bounded(pattern: str) -> str:
    if len(pattern) > _LONGEST_PATTERN:
        raise ValueError("the records are too varied for one pattern")
    return pattern

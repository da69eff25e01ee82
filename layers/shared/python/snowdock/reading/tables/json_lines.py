"""JSON Lines that DuckDB can read without loss: those whose every line is built like the lines that Python has parsed.

One pattern, made from a sample, names each key once and in order, so a line that matches repeats none. DuckDB would
round a number with a fraction, so that is cut from the line's text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import duckdb

from snowdock.errors import Refused
from snowdock.reading.decode import Text
from snowdock.reading.engine import exact_path, literal
from snowdock.reading.job import Job
from snowdock.reading.tables.grid import Cells, Grid, Place

_SAMPLE_BYTES, _ROUNDS, _ODD_LINES, _LONGEST_PATTERN = 64_000, 4, 200, 50_000
_HEX = "[0-9a-fA-F]"
_UNICODE = rf"[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_WHOLE = r"-?(?:0|[1-9]\d*)"
_SCALARS = {str: rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:{_UNICODE}))*"', bool: "true|false", int: _WHOLE}
_ANY_NUMBER = rf"{_WHOLE}(?:\.\d+)?(?:[eE][-+]?\d{{1,2}})?"
_SHORT_NUMBER = rf"{_WHOLE}|-?(?:0|[1-9]\d{{0,6}})\.(?:0|\d{{0,7}}[1-9])"
"""What a float gives back unchanged. Only these may stand in a nested value."""


def lines_grid(text: Text, job: Job, parse: Callable[[Path], Grid]) -> Grid | None:
    """None unless the lines are that regular. `parse` is Python's reader, which is given only the sample."""
    with text.path.open("rb") as file:
        file.seek(text.start)
        lines = file.read(_SAMPLE_BYTES).splitlines()[:-1]
    sample = job.new_file()
    try:
        for _ in range(_ROUNDS):
            records = [json.loads(line) for line in lines if line]
            sample.write_bytes(b"\n".join(lines))
            parsed = parse(sample)
            if parsed.bad_rows or not records or not all(isinstance(record, dict) and record for record in records):
                return None
            if len(parsed.fields) < len(set(chain.from_iterable(records))):
                return None  # A column has several spellings.
            grid = _LinesGrid(text.path, parsed, records)
            if not (odd := grid.odd_lines()):
                return grid
            if not set(odd).isdisjoint(lines):
                return None
            lines += odd
    except (Refused, ValueError, RecursionError, duckdb.InvalidInputException):
        pass  # Python's reader takes the whole file, and says where any fault is.
    return None


class _LinesGrid(Grid):
    def __init__(self, path: Path, parsed: Grid, records: list[dict[str, Any]]) -> None:
        super().__init__(parsed.job)
        self.fields, self.row_bytes = parsed.fields, parsed.row_bytes
        self._lines = (
            f"read_csv({exact_path(path)}, columns = {{line: 'VARCHAR'}}, auto_detect = false, header = false, "
            "delim = '\1', quote = '', escape = '', compression = 'none', hive_partitioning = false, "
            "buffer_size = 8000000)"
        )
        self._nested = [field.header for field in self.fields if field.cells is Cells.NESTED]
        fractions = {key for record in records for key, value in record.items() if type(value) is float}
        inner = set(_keys([value for record in records for value in record.values()]))
        inner |= {field.header.rpartition('"')[2] for field in self.fields if '"' in field.header}
        # A key can be found in the text only if nothing else there is spelt like it.
        self._cut = {key for key in fractions - inner - set(self._nested) if re.fullmatch(r"\w[\w .-]*", key)}
        self._pattern = _object(records, self._cut)

    def odd_lines(self) -> list[bytes]:
        matches = f"regexp_full_match(line, {literal(f'|{self._pattern} *')})"
        odd = self.job.db.execute(f"SELECT line FROM {self._lines} WHERE NOT {matches} LIMIT {_ODD_LINES}").fetchall()
        return [line.encode() for (line,) in odd]

    def rows_sql(self) -> str:
        keys = [field.header for field in self.fields]
        cells = ", ".join(f"{self._cell(key, n)} AS c{n}" for n, key in enumerate(keys))
        nested = f", json_extract(line, {_pointers(self._nested)}) AS nested" if self._nested else ""
        values = f"SELECT line, json_extract_string(line, {_pointers(keys)}) AS texts{nested}"
        return f"(SELECT {cells} FROM ({values} FROM {self._lines} WHERE line <> ''))"

    def _cell(self, key: str, index: int) -> str:
        if key in self._nested:
            return f"nullif(nested[{self._nested.index(key) + 1}]::VARCHAR, 'null')"
        if key not in self._cut:
            return f"texts[{index + 1}]"
        number = literal(rf"{_key(key)}(-?\d[-+.eE\d]*)")
        return f"coalesce(nullif(regexp_extract(line, {number}, 1), ''), texts[{index + 1}])"

    def locate(self, positions: Sequence[int], rows: int) -> list[Place]:
        numbered = f"SELECT row_number() OVER () AS number, line FROM {self._lines}"
        filled = f"SELECT row_number() OVER () - 1 AS position, number FROM ({numbered}) WHERE line <> ''"
        wanted = f"SELECT number FROM ({filled}) WHERE position IN (SELECT unnest({list(positions)}::BIGINT[]))"
        return [(number, "") for (number,) in sorted(self.job.db.execute(wanted).fetchall())]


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
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", json.dumps(key, ensure_ascii=False)) + ": ?"


def _object(objects: Sequence[dict[str, Any]], cut: set[str]) -> str:
    """The keys in the order that all of these keep. Any but the first may be left out."""
    order = TopologicalSorter[str]()
    for keys in dict.fromkeys(map(tuple, objects)):
        order.add(keys[0])
        for before, key in pairwise(keys):
            order.add(key, before)
    first, *others = (
        _key(key) + _value([item[key] for item in objects if key in item], _ANY_NUMBER if key in cut else _SHORT_NUMBER)
        for key in order.static_order()
    )
    return _bounded(rf"\{{{first}{''.join(f'(?:, ?{member})?' for member in others)}\}}")


def _value(values: Sequence[Any], number: str = _SHORT_NUMBER) -> str:
    """Null, or a value of one of the kinds that these have."""
    kinds = set(map(type, values))
    choices = ["null", *(pattern for kind, pattern in {**_SCALARS, float: number}.items() if kind in kinds)]
    if dict in kinds:
        objects = [value for value in values if isinstance(value, dict) and value]
        choices += [r"\{\}", _object(objects, set())] if objects else [r"\{\}"]
    if list in kinds:
        item = _value([item for value in values if isinstance(value, list) for item in value])
        choices.append(rf"\[(?:{item}(?:, ?{item})*)?\]")
    return _bounded(f"(?:{'|'.join(choices)})")


def _bounded(pattern: str) -> str:
    if len(pattern) > _LONGEST_PATTERN:
        raise ValueError("the lines are too varied for one pattern")
    return pattern

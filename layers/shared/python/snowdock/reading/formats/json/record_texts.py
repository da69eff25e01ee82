"""Has DuckDB split a JSON file into its records, each as the text that the sender wrote."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

from snowdock.errors import Refused
from snowdock.reading.context import BadRow, ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.engine import exact_path, literal, single_threaded
from snowdock.reading.formats.json.parser import read_records
from snowdock.reading.formats.json.patterns import SPACE
from snowdock.reading.formats.lines import blocks, map_file

_ENVELOPE_BYTES, _MAX_TRIES = 64_000, 20
_MARKER = {"snowdock: the records stood here": True}


@dataclass(frozen=True)
class RecordTexts:
    path: Path
    sql: str
    """A table expression with one text column, `record`."""
    are_lines: bool = False
    """There is one row for each line of the file, including empty lines."""


def record_texts(text: Utf8Text, context: ReadContext) -> RecordTexts | None:
    """Returns None unless the file looks like JSON Lines or like one array of records."""
    data, key = map_file(text.path), context.options.records
    head, tail = data[text.start : _ENVELOPE_BYTES], data[-_ENVELOPE_BYTES:]
    if not key and head.lstrip().startswith(b"{"):
        return RecordTexts(
            text.path,
            f"read_csv({exact_path(text.path)}, columns = {{record: 'VARCHAR'}}, auto_detect = false, header = false, "
            "delim = '\1', quote = '', escape = '', compression = 'none', hive_partitioning = false, "
            "buffer_size = 8000000)",
            are_lines=True,
        )
    if not key:
        # Check for the closing bracket, because DuckDB accepts an array that is cut off after a comma.
        return (
            _split_array(text.path, context)
            if head.lstrip().startswith(b"[") and tail.rstrip().endswith(b"]")
            else None
        )
    if not (envelope := _envelope(head, tail, key, context)):
        return None
    path = context.new_file()
    with path.open("wb") as file:
        file.writelines(blocks(data, text.start + envelope[0], len(data) - envelope[1]))
    texts = _split_array(path, context)
    context.discard(path)
    return texts


def _split_array(source: Path, context: ReadContext) -> RecordTexts | None:
    """Only one thread can parse an array, so do that once, into a Parquet file that many threads can read."""
    path = context.new_file()
    options = "format = 'array', compression = 'uncompressed', hive_partitioning = false"
    try:
        with single_threaded(context.db):
            context.db.execute(
                f"COPY (SELECT json::VARCHAR AS record FROM read_json_objects({exact_path(source)}, {options})) "
                f"TO {literal(str(path))} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0, ROW_GROUP_SIZE_BYTES '4MB')"
            )
    except duckdb.InvalidInputException:
        context.discard(path)
        return None
    return RecordTexts(path, f"read_parquet({exact_path(path)}, hive_partitioning = false)")


def _envelope(head: bytes, tail: bytes, key: str, context: ReadContext) -> tuple[int, int] | None:
    """The number of bytes before and after the array under `key`.

    A guess is right if the document still parses with a marker array in place of everything between. DuckDB then checks
    that the text between is one array.
    """
    name = re.escape(json.dumps(key.rpartition(".")[2], ensure_ascii=False)[1:])
    starts = [match.end() for match in re.finditer(rf"{name}{SPACE}:{SPACE}(?=\[)".encode(), head)]
    ends = [match.end() for match in re.finditer(rf"\}}{SPACE}\]".encode(), tail)]
    path, faults = context.new_file(), list[BadRow]()
    for start in starts[:3]:
        for end in ends[::-1][:_MAX_TRIES]:
            path.write_bytes(head[:start] + json.dumps([_MARKER]).encode() + tail[end:])
            try:
                found = [record for record, _, _ in read_records(Utf8Text(path, 0, "utf-8", ""), key, faults.append)]
            except Refused:
                continue
            if found == [_MARKER] and not faults:
                return start, len(tail) - end
    return None

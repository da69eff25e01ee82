"""Has DuckDB cut a JSON file into the texts of its records, as they were written."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

from snowdock.errors import Refused
from snowdock.reading.context import BadRow, Job
from snowdock.reading.encoding.detect import Text
from snowdock.reading.engine import exact_path, literal, single_threaded
from snowdock.reading.formats.csv.dialect import blocks, mapped
from snowdock.reading.formats.json.parser import read_records

SPACE = r"[ \t\r\n]*"
_FRAME_BYTES, _MOST_TRIES = 64_000, 20
_MARKER = {"snowdock: the records stood here": True}


@dataclass(frozen=True)
class Texts:
    path: Path
    sql: str
    """A table with the column `record`."""
    are_lines: bool = False
    """There is a row for each line, though it be empty."""


def record_texts(text: Text, job: Job) -> Texts | None:
    """None unless the file has the look of JSON Lines or of one array of records."""
    data, key = mapped(text.path), job.options.records
    head, tail = data[text.start : _FRAME_BYTES], data[-_FRAME_BYTES:]
    if not key and head.lstrip().startswith(b"{"):
        return Texts(
            text.path,
            f"read_csv({exact_path(text.path)}, columns = {{record: 'VARCHAR'}}, auto_detect = false, header = false, "
            "delim = '\1', quote = '', escape = '', compression = 'none', hive_partitioning = false, "
            "buffer_size = 8000000)",
            are_lines=True,
        )
    if not key:
        # DuckDB does not mind an array that is cut off after a comma.
        return _array(text.path, job) if head.lstrip().startswith(b"[") and tail.rstrip().endswith(b"]") else None
    if not (frame := _frame(head, tail, key, job)):
        return None
    path = job.new_file()
    with path.open("wb") as file:
        file.writelines(blocks(data, text.start + frame[0], len(data) - frame[1]))
    texts = _array(path, job)
    job.discard(path)
    return texts


def _array(source: Path, job: Job) -> Texts | None:
    """Only one thread can walk an array, so that is done once, into a file that all can read."""
    path = job.new_file()
    options = "format = 'array', compression = 'uncompressed', hive_partitioning = false"
    try:
        with single_threaded(job.db):
            job.db.execute(
                f"COPY (SELECT json::VARCHAR AS record FROM read_json_objects({exact_path(source)}, {options})) "
                f"TO {literal(str(path))} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0, ROW_GROUP_SIZE_BYTES '4MB')"
            )
    except duckdb.InvalidInputException:
        job.discard(path)
        return None
    return Texts(path, f"read_parquet({exact_path(path)}, hive_partitioning = false)")


def _frame(head: bytes, tail: bytes, key: str, job: Job) -> tuple[int, int] | None:
    """The bytes before and after the array under `key`: those that make a whole document around another array.

    DuckDB will see to it that what lies between them is one array.
    """
    name = re.escape(json.dumps(key.rpartition(".")[2], ensure_ascii=False)[1:])
    starts = [match.end() for match in re.finditer(rf"{name}{SPACE}:{SPACE}(?=\[)".encode(), head)]
    ends = [match.end() for match in re.finditer(rf"\}}{SPACE}\]".encode(), tail)]
    path, faults = job.new_file(), list[BadRow]()
    for start in starts[:3]:
        for end in ends[::-1][:_MOST_TRIES]:
            path.write_bytes(head[:start] + json.dumps([_MARKER]).encode() + tail[end:])
            try:
                found = [record for record, _, _ in read_records(Text(path, 0, "utf-8", ""), key, faults.append)]
            except Refused:
                continue
            if found == [_MARKER] and not faults:
                return start, len(tail) - end
    return None

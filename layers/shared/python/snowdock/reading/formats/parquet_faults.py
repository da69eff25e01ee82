"""Finds out from a Parquet file's own footer why DuckDB could not read it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, BinaryIO

import duckdb

from snowdock.errors import Refused

# The numbers of fields and constants are those of parquet.thrift.
_SCHEMA, _ROW_GROUPS, _ENCRYPTION = 2, 4, 8
_CHUNKS, _OTHER_FILE, _CHUNK_DETAILS = 1, 1, 3
_TYPE, _ENCODINGS, _CODEC, _PACKED_SIZE, _FIRST_PAGE = 1, 2, 4, 7, 9
_READABLE_CODECS = {0, 1, 2, 4, 6, 7}
_CODEC_NAMES = {3: "LZO", 5: "Hadoop's LZ4"}
_FIXED_LENGTH, _BYTE_STREAM_SPLIT = 7, 9
_MAX_FOOTER_BYTES = 100_000_000


def explain_failure(path: Path, error: Exception, *, has_read_schema: bool) -> Refused:
    try:
        feature = _unreadable_feature(path)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Refused("the Parquet file is cut short or corrupt", fix="Ask the sender for it again.")
    if not feature and not has_read_schema:
        feature = "a column type"
    if not feature and isinstance(error, duckdb.DataError | duckdb.NotSupportedError):
        feature = "a type or a value"
    if not feature:
        return Refused("a page of the Parquet file is corrupt", fix="Ask the sender for it again.")
    fix = "Ask the sender for CSV, or for unencrypted Parquet with the usual types, default encodings and Snappy."
    return Refused(f"the Parquet file uses {feature}, which snowdock cannot read", fix=fix)


def _unreadable_feature(path: Path) -> str | None:
    """Raises one of the errors that the caller lists if the footer is missing or makes no sense."""
    with path.open("rb") as file:
        end = file.seek(max(0, file.seek(0, os.SEEK_END) - 8))
        size, magic = int.from_bytes(file.read(4), "little"), file.read(4)
        if magic not in (b"PAR1", b"PARE") or size > min(end - 4, _MAX_FOOTER_BYTES):
            raise ValueError("no footer")
        if magic == b"PARE":
            return "encryption"
        file.seek(end - size)
        footer = _thrift_struct(file)
    if _ENCRYPTION in footer:
        return "encryption"
    if len(footer[_SCHEMA]) < 2:
        return "a schema with no columns"
    for chunk in (chunk for group in footer[_ROW_GROUPS] for chunk in group[_CHUNKS]):
        if chunk.get(_OTHER_FILE):
            return "columns that are stored in other files"
        details = chunk[_CHUNK_DETAILS]
        if max(details[_FIRST_PAGE], details[_PACKED_SIZE]) > end - size:
            raise ValueError("a column lies outside the file")
        if details[_CODEC] not in _READABLE_CODECS:
            return f"{_CODEC_NAMES.get(details[_CODEC], 'a newer')} compression"
        if max(details[_ENCODINGS], default=0) > _BYTE_STREAM_SPLIT:
            return "a newer encoding"
        if details[_TYPE] == _FIXED_LENGTH and _BYTE_STREAM_SPLIT in details[_ENCODINGS]:
            return "the BYTE_STREAM_SPLIT encoding for decimals or other fixed-length values"
    return None


def _thrift_struct(file: BinaryIO) -> dict[int, Any]:
    """Reads a struct of Thrift's compact protocol, by field number."""
    fields: dict[int, Any] = {}
    number = 0
    while header := file.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _thrift_value(file, 4)
        fields[number] = kind == 1 if kind in (1, 2) else _thrift_value(file, kind)
    return fields


def _thrift_value(file: BinaryIO, kind: int) -> Any:
    match kind:
        case 1 | 2 | 3:
            return file.read(1)[0]
        case 4 | 5 | 6:
            half, negative = divmod(_varint(file), 2)
            return ~half if negative else half
        case 7:
            return file.read(8)[7]
        case 8:
            return file.read(min(_varint(file), _MAX_FOOTER_BYTES))
        case 9 | 10:
            count, kind = divmod(file.read(1)[0], 16)
            return [_thrift_value(file, kind) for _ in range(_varint(file) if count == 15 else count)]
        case 12:
            return _thrift_struct(file)
    raise ValueError("not a Thrift type that Parquet uses")


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("too long a number")

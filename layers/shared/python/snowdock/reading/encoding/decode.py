"""Gives a text file as UTF-8, transcoding it if necessary.

A byte that is invalid in the file's encoding is never replaced. It stays invalid in the result, and makes a bad row.
"""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from pathlib import Path

from snowdock.reading import hint_keys, limits
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.detect import BLOCK_BYTES, detect_encoding
from snowdock.reading.unpack import too_large

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}

# Decodes an invalid byte to a character that is written out as 0xFF, which is never valid in UTF-8.
codecs.register_error("snowdock-keep", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class Utf8Text:
    """A file of UTF-8 text."""

    path: Path
    start: int
    """The byte offset at which the text begins, after any byte-order mark."""
    encoding: str
    """The encoding in which the sender wrote it."""
    why: str
    """Why that encoding was chosen."""


def decode(path: Path, context: ReadContext) -> Utf8Text:
    with path.open("rb") as file:
        head = file.read(4096)
    mark = next((mark for mark in _BYTE_ORDER_MARKS if head.startswith(mark)), b"")
    if mark:
        encoding, why = _BYTE_ORDER_MARKS[mark], "it has a byte-order mark"
    else:
        encoding, why = detect_encoding(path, head, context)
    if encoding == "utf-8":
        return Utf8Text(path, len(mark), encoding, why)
    if not encoding.startswith("utf"):
        context.learned_hints[hint_keys.ENCODING] = encoding
    return Utf8Text(_transcode(path, len(mark), encoding, context), 0, encoding, why)


def _transcode(path: Path, start: int, encoding: str, context: ReadContext) -> Path:
    decoder = codecs.getincrementaldecoder(encoding)("snowdock-keep")
    ebcdic = "\n".encode(encoding) == b"%"
    target = context.new_file()
    with path.open("rb") as source, target.open("wb") as file:
        source.seek(start)
        while block := source.read(BLOCK_BYTES):
            if ebcdic:
                block = block.replace(b"\x15", b"%")  # Mainframes end lines with NEL. 0x25 is EBCDIC's line feed.
            context.transcoded_bytes += file.write(decoder.decode(block).encode(errors="surrogateescape"))
            if context.transcoded_bytes > limits.MAX_UNPACKED_BYTES:
                raise too_large("as UTF-8, the text", limits.MAX_UNPACKED_BYTES)
        file.write(decoder.decode(b"", final=True).encode(errors="surrogateescape"))
    context.discard(path)
    return target

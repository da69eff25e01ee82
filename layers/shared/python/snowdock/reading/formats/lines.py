"""Reads a text file's bytes and counts its lines, without holding a large file in memory."""

from __future__ import annotations

import heapq
import mmap
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from snowdock.reading import limits

FileBytes = bytes | mmap.mmap
SMALL_FILE_BYTES = 256_000
"""Up to this size, a file is read into memory and checked in Python: the fast paths would gain nothing."""
LINE_END = rb"(?:\r\n?+|\n)"
LINE = re.compile(rb"([^\r\n]*+)" + LINE_END + b"?")


def as_text(data: bytes) -> str:
    """Decodes UTF-8. An invalid byte becomes a lone surrogate, by which it is found later."""
    return data.decode(errors="surrogateescape")


def count_lines(text: bytes) -> int:
    # `replace` skips from one line end to the next, so unless lines are short it is twice as fast as `count`.
    lines = text.count(b"\n") if text.count(b"\n", 0, 1000) > 15 else len(text) - len(text.replace(b"\n", b""))
    return lines + text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else lines


def blocks(data: FileBytes, start: int, end: int) -> Iterator[bytes]:
    """Yields the bytes in blocks that never split a CRLF, and releases each block's memory afterwards."""
    while start < end:
        stop = min(start + limits.MB, end)
        if stop < end:
            stop = past_crlf(data, stop)
        yield data[start:stop]
        release(data, start, stop)
        start = stop


def read_blocks(path: Path, start: int, end: int) -> Iterator[bytes]:
    """Unlike `blocks`, it may split a CRLF. It maps and releases no pages, which would hold up the other threads."""
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        while block := file.read(min(limits.MB, end - file.tell())):
            yield block


def past_crlf(data: FileBytes, offset: int) -> int:
    """The offset, moved on by one if it falls between a CR and its LF."""
    return offset + 1 if data[offset - 1 : offset + 1] == b"\r\n" else offset


def release(data: FileBytes, start: int, end: int) -> None:
    """Lets the operating system drop these pages of a mapped file."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start -= start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, end - start)


def line_at(data: FileBytes, position: int, start: int = 0) -> int:
    """The number of the line at a byte offset, where the line at `start` is 1."""
    return 1 + sum(map(count_lines, blocks(data, start, position)))


def lines_between(data: FileBytes, start: int, end: int) -> int:
    """Counts a last line that has no line end too."""
    return line_at(data, end, start) - (start == end or data[end - 1 : end] in (b"\r", b"\n"))


def lines_containing(data: FileBytes, start: int, end: int, texts: Collection[bytes]) -> Iterator[int]:
    """Yields the offset of each line that has one of the texts. A text may start with the line end before its line."""
    for offset, block in _whole_lines(data, start, end):
        found = heapq.merge(*(_lines_with(block, text) for text in texts))
        yield from (offset + line for line, _ in groupby(found))


def _lines_with(block: bytes, text: bytes) -> Iterator[int]:
    position = 0
    while (found := block.find(text, position)) >= 0 and (rest := LINE.match(block, last := found + len(text) - 1)):
        line = block.rfind(b"\n", 0, last) + 1
        yield block.rfind(b"\r", line, last) + 1 or line
        position = max(rest.end(1), last + 1)


def _whole_lines(data: FileBytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Like `blocks`, but each block ends with a line, and comes with its offset."""
    while start < end and (rest := LINE.match(data, min(start + limits.MB, end), end)):
        yield start, data[start : rest.end()]
        release(data, start, rest.end())
        start = rest.end()


def lines_at(data: FileBytes, start: int, end: int, positions: Sequence[int]) -> Iterator[tuple[int, str]]:
    """Yields the line number and text of the lines at these ascending positions, where the line at `start` is 0.

    Positions beyond the last line yield nothing.
    """
    first, lines_before, wanted = line_at(data, start), 0, list(reversed(positions))
    for _, block in _whole_lines(data, start, end):
        if not wanted:
            return
        count = count_lines(block)
        if not block.endswith((b"\r", b"\n")):
            count += 1
        lines = block.splitlines() if wanted[-1] < lines_before + count else []
        while wanted and wanted[-1] < lines_before + count:
            yield first + wanted[-1], as_text(lines[wanted.pop() - lines_before])
        lines_before += count


def map_file(path: Path) -> FileBytes:
    """A file's bytes. A large file is memory-mapped, so only the parts that are used are read."""
    with path.open("rb") as file:
        return (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if path.stat().st_size > SMALL_FILE_BYTES
            else file.read()
        )

"""Reads an OLE compound file: the container of xls, of old Word and Outlook files, and of encrypted xlsx."""

from __future__ import annotations

import struct
from collections.abc import Sequence

_LAST_SECTOR = 0xFFFFFFFA
_ENTRY = struct.Struct("<64sH2xIII36xII4x")
_SMALL_STREAM_BYTES, _SMALL_SECTOR_BYTES = 4096, 64


class CompoundFile:
    """Raises ValueError, IndexError or struct.error if the file is damaged."""

    def __init__(self, data: bytes) -> None:
        shift, directory, self._small_table, more = struct.unpack_from("<30xH16xI8xI4xI", data)
        if shift not in (9, 12):
            raise ValueError("wrong sector size")
        self._size = size = 1 << shift
        self._sectors = memoryview(data)[size:]
        tables = _numbers(data[76:512])
        while more < _LAST_SECTOR and len(tables) * size < len(data):
            *listed, more = _numbers(self._sector(more))
            tables += listed
        tables = [number for number in tables if number < _LAST_SECTOR][: len(data) // size]
        self._next = _numbers(b"".join(map(self._sector, tables)))
        entries = list(_ENTRY.iter_unpack(self._read(directory)))
        *_, top, self._small_sectors, _ = entries[0]
        self.streams: dict[str, tuple[int, int]] = {}
        """The start and size of each top-level entry, by lower-case name. Embedded documents lie deeper."""
        pending, seen = [top], set()
        while pending:
            if (index := pending.pop()) < len(entries) and index not in seen:
                seen.add(index)
                name, length, left, right, _, start, stream_size = entries[index]
                self.streams[name[: length - 2].decode("utf-16-le", "replace").lower()] = start, stream_size
                pending += [left, right]

    def stream(self, name: str) -> bytes:
        start, size = self.streams[name]
        if size >= _SMALL_STREAM_BYTES:
            return self._read(start)[:size]
        small, step = self._read(self._small_sectors), _SMALL_SECTOR_BYTES
        chain = _chain(start, _numbers(self._read(self._small_table)))
        return b"".join(small[number * step : (number + 1) * step] for number in chain)[:size]

    def _sector(self, number: int) -> memoryview:
        return self._sectors[number * self._size : (number + 1) * self._size]

    def _read(self, start: int) -> bytes:
        return b"".join(map(self._sector, _chain(start, self._next)))


def _numbers(data: bytes | memoryview) -> list[int]:
    return list(struct.unpack_from(f"<{len(data) // 4}I", data))


def _chain(number: int, following: Sequence[int]) -> list[int]:
    chain = []
    while number < _LAST_SECTOR:
        chain.append(number)
        if len(chain) > len(following):
            raise ValueError("the sectors form a loop")
        number = following[number]
    return chain

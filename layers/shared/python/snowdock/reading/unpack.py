"""Stage 1: opens compressed files and archives, by their content, down to the files that hold data."""

from __future__ import annotations

import bz2
import errno
import fnmatch
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import Job
from snowdock.reading.limits import MB
from snowdock.reading.options import option

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(?:\x03\x04|\x05\x06|\x07\x08)",
    "tar": rb".{257}ustar(?:\x0000|  \0)",
    "parquet": rb"PAR1[\0-\x08\x15-\x1f]",
    "workbook": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
}
_FOREIGN = {
    "a PDF document": rb"%PDF-\d",
    "an image": rb"\x89PNG\r|\xff\xd8\xff|GIF8[79]a",
    "a 7-Zip archive": rb"7z\xbc\xaf\x27\x1c",
    "a RAR archive": rb"Rar!\x1a\x07",
    "an Avro file": rb"Obj\x01",
    "a SQLite database": rb"SQLite format 3\0",
    "encrypted with PGP": rb"-----BEGIN PGP MESSAGE",
}
_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": zstd.open,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|~\$|(Thumbs\.db|desktop\.ini|_SUCCESS)$)", re.IGNORECASE)
_DAMAGE = (EOFError, ValueError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)
SEND_DATA = "Ask the sender for CSV, JSON, Parquet or a workbook."


@dataclass(frozen=True)
class Member:
    path: Path
    name: str
    """Its name inside an archive; empty for a file that came alone."""
    format: str | None
    """`workbook`, `parquet`, or None for text."""
    containers: tuple[str, ...]


def unpack(path: Path, job: Job) -> list[Member]:
    size = path.stat().st_size
    if size > limits.MAX_FILE_BYTES:
        raise too_large("the file", limits.MAX_FILE_BYTES)
    members = list(_Unpacker(job, size).members(path, "", ()))
    if not members:
        pattern = job.options.members
        cause = f"no member of the archive matches {pattern!r}" if pattern else "the archive is empty"
        raise Refused(cause, fix=f"Check {option('members')}." if pattern else "Ask the sender for it again.")
    return members


def is_damage(error: BaseException) -> bool:
    """Whether an archive library's error is the file's fault."""
    if isinstance(error, OSError):
        return error.errno not in (errno.EIO, errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, (*_DAMAGE, RuntimeError))


def too_large(what: str, limit: int) -> Refused:
    return Refused(f"{what} is larger than the limit of {limit // MB:,} MB", fix="Ask the sender to split it.")


class _Unpacker:
    def __init__(self, job: Job, packed_size: int) -> None:
        self.job = job
        plausible = max(limits.SAFE_UNPACKED_BYTES, packed_size * limits.MAX_PACKING_RATIO)
        self.limit = min(limits.MAX_UNPACKED_BYTES, plausible)
        self.unpacked = 0
        self.entries = 0

    def members(self, path: Path, name: str, containers: tuple[str, ...]) -> Iterator[Member]:
        kind = _identify(path, name)
        try:
            if kind == "zip" and self._is_workbook(path):
                kind = "workbook"
            if kind in (None, "workbook", "parquet"):
                yield Member(path, name, kind, containers)
                return
            if len(containers) == limits.MAX_PACKING_DEPTH:
                raise Refused(f"archives are nested beyond the limit of {len(containers)}", fix="Pack the files once.")
            inner = sorted(self._open(path, name, kind), key=lambda entry: entry[0])
        except Exception as error:
            if not is_damage(error):
                raise
            raise Refused(
                f"the {kind} file is cut short or corrupt ({str(error)[:100]!r})", fix="Ask the sender for it again."
            ) from error
        if containers:
            self.unpacked -= path.stat().st_size
            self.job.discard(path)
        for inner_name, inner_path in inner:
            yield from self.members(inner_path, inner_name, (*containers, kind))

    def _open(self, path: Path, name: str, kind: str) -> Iterator[tuple[str, Path]]:
        if kind == "zip":
            with zipfile.ZipFile(path) as archive:
                for entry in archive.infolist():
                    if self._wanted(entry.filename, is_file=not entry.filename.endswith("/")):
                        if entry.flag_bits & 1:
                            raise Refused("the zip file needs a password", fix="Ask the sender to leave it off.")
                        yield entry.filename, self._copy(archive.open(entry))
        elif kind == "tar":
            with tarfile.open(path, "r:") as tape:
                for item in tape:
                    if self._wanted(item.name, is_file=item.isfile()) and (content := tape.extractfile(item)):
                        yield item.name, self._copy(content)
                # tarfile stops without a word at a damaged or missing header.
                tape.fileobj.seek(tape.offset)
                if tape.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError("no end-of-archive mark")
        else:
            yield name, self._copy(_DECOMPRESSORS[kind](path))

    def _wanted(self, name: str, *, is_file: bool) -> bool:
        pattern = self.job.options.members or "*"
        chosen = any(fnmatch.fnmatchcase(n.lower(), pattern.lower()) for n in (name, PurePosixPath(name).name))
        wanted = is_file and chosen and not _LITTER.search(name)
        self.entries += wanted
        if self.entries > limits.MAX_MEMBERS:
            raise Refused(
                f"the archive has more members than the limit of {limits.MAX_MEMBERS:,}",
                fix=f"Ask the sender to split it, or choose some with {option('members')}.",
            )
        return wanted

    def _copy(self, source: IO[bytes]) -> Path:
        path = self.job.new_file()
        with source, path.open("wb") as target:
            while block := source.read(MB):
                self._count(len(block))
                target.write(block)
        return path

    def _count(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > self.limit:
            raise too_large("unpacked, the file", self.limit)

    def _is_workbook(self, path: Path) -> bool:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
            if {"word/document.xml", "ppt/presentation.xml"} & names:
                raise Refused("the file is a Word or PowerPoint document", fix=SEND_DATA)
            if _WORKBOOK_PARTS & names:
                self._count(sum(entry.file_size for entry in archive.infolist()))
        return bool(_WORKBOOK_PARTS & names)


def _identify(path: Path, name: str) -> str | None:
    with path.open("rb") as file:
        start = file.read(512)
    for what, signature in _FOREIGN.items():
        if re.match(signature, start):
            if name:
                fix = f"Choose the members that hold data with {option('members')}."
                raise Refused(f"the member {name!r} is {what}", fix=fix)
            raise Refused(f"the file is {what}, which is binary and not a table", fix=SEND_DATA)
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)

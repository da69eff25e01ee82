"""Unpacks compressed files and archives down to the files that hold data. They are recognised by content."""

from __future__ import annotations

import bz2
import errno
import fnmatch
import gzip
import hashlib
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import ReadContext
from snowdock.reading.engine import printable
from snowdock.reading.formats.registry import Format, format_with_magic, format_with_zip_entries
from snowdock.reading.formats.unsupported import (
    refuse_other_documents,
    refuse_unreadable_zip_entry,
    refuse_unsupported_binary,
)
from snowdock.reading.limits import MB
from snowdock.reading.options import option

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CONTAINER_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(?:\x03\x04|\x05\x06|\x07\x08)",
    "tar": rb".{257}ustar(?:\x0000|  \0)",
}
_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": zstd.open,
}
_SYSTEM_FILES = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|~\$|(Thumbs\.db|desktop\.ini|_SUCCESS)$)", re.IGNORECASE)
_SHA256_OF_NOTHING = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
_CORRUPTION_ERRORS = (
    EOFError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@dataclass(frozen=True)
class ArchiveMember:
    """A file that holds data. A file that was not in an archive counts as the only member."""

    path: Path
    name: str
    """Its name inside the archive. Empty if the file was not in an archive."""
    binary_format: Format | None
    """None for text, whose format is detected after it has been decoded."""
    containers: tuple[str, ...]
    """What it was packed in, outermost first, such as ("gzip", "tar")."""
    sha256: str
    """Empty if the file was not packed, since the caller has that checksum already."""


def unpack(path: Path, context: ReadContext) -> list[ArchiveMember]:
    size = path.stat().st_size
    if size > limits.MAX_FILE_BYTES:
        raise too_large("the file", limits.MAX_FILE_BYTES)
    members = list(_Unpacker(context, size).members(path, "", ()))
    if not members:
        pattern = context.options.members
        cause = f"no member of the archive matches {pattern!r}" if pattern else "the archive is empty"
        raise Refused(cause, fix=f"Check {option('members')}." if pattern else "Ask the sender for it again.")
    return members


def unpacked_sha256(members: list[ArchiveMember]) -> str:
    """The checksum of what a file holds, however it was packed and named. For one member it is the plain file's."""
    checksums = sorted(member.sha256 for member in members if member.sha256 != _SHA256_OF_NOTHING)
    if len(checksums) > 1:
        return hashlib.sha256(" ".join(checksums).encode()).hexdigest()
    return (checksums or [_SHA256_OF_NOTHING])[0]


@contextmanager
def naming_member(member: str) -> Iterator[None]:
    """Adds the archive member's name to the cause of any refusal raised inside."""
    try:
        yield
    except Refused as refusal:
        if not member:
            raise
        cause = f"{refusal.cause} (in {printable(member)[:200]!r})"
        raise Refused(cause, fix=refusal.fix, line=refusal.line, column=refusal.column) from refusal


def is_corruption(error: BaseException) -> bool:
    """Whether an error from an archive library means that the file is corrupt, and not that our disk failed."""
    if isinstance(error, OSError):
        # The libraries' own complaints have no errno. A seek to a damaged offset gives EINVAL.
        return error.errno in (None, errno.EINVAL)
    return isinstance(error, _CORRUPTION_ERRORS)


def too_large(what: str, limit: int) -> Refused:
    return Refused(f"{what} is larger than the limit of {limit // MB:,} MB", fix="Ask the sender to split it.")


class _Unpacker:
    def __init__(self, context: ReadContext, packed_size: int) -> None:
        self.context = context
        plausible = max(limits.SAFE_UNPACKED_BYTES, packed_size * limits.MAX_COMPRESSION_RATIO)
        self.limit = min(limits.MAX_UNPACKED_BYTES, plausible)
        self.unpacked = 0
        self.entries = 0
        self.checksums: dict[Path, str] = {}

    def members(self, path: Path, name: str, containers: tuple[str, ...]) -> Iterator[ArchiveMember]:
        with path.open("rb") as file:
            head = file.read(512)
        if not (format := format_with_magic(head)):
            refuse_unsupported_binary(head, name)
        container = next((kind for kind, magic in _CONTAINER_MAGIC.items() if re.match(magic, head, re.DOTALL)), None)
        try:
            if container == "zip" and (format := self._zip_based_format(path)):
                container = None
            if container is None:
                yield ArchiveMember(path, name, format, containers, self.checksums.get(path, ""))
                return
            if len(containers) == limits.MAX_ARCHIVE_DEPTH:
                cause = f"archives are nested beyond the limit of {len(containers)}"
                raise Refused(cause, fix="Ask the sender to put the files in a single archive.")
            inner = sorted(self._extract_all(path, name, container), key=lambda entry: entry[0])
        except NotImplementedError as error:
            cause = f"the {container} file uses a feature that snowdock cannot read ({str(error)[:100]!r})"
            raise Refused(cause, fix="Ask the sender for gzip, or for an ordinary zip file.") from error
        except Exception as error:
            if not is_corruption(error):
                raise
            raise Refused(
                f"the {container} file is cut short or corrupt ({str(error)[:100]!r})",
                fix="Ask the sender for it again.",
            ) from error
        if containers:
            self.unpacked -= path.stat().st_size
            self.context.discard(path)
        for inner_name, inner_path in inner:
            yield from self.members(inner_path, inner_name, (*containers, container))

    def _extract_all(self, path: Path, name: str, container: str) -> Iterator[tuple[str, Path]]:
        if container == "zip":
            with zipfile.ZipFile(path) as archive:
                for entry in archive.infolist():
                    plain = entry.filename.replace("\\", "/")
                    if self._wanted(plain, is_file=not plain.endswith("/")):
                        refuse_unreadable_zip_entry(entry)
                        yield entry.filename, self._extract(archive.open(entry))
        elif container == "tar":
            with tarfile.open(path, "r:") as tar:
                for item in tar:
                    if self._wanted(item.name, is_file=item.isfile()) and (content := tar.extractfile(item)):
                        yield item.name, self._extract(content)
                # tarfile stops silently at a damaged or missing header, so check for the end-of-archive block.
                tar.fileobj.seek(tar.offset)
                if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError("no end-of-archive mark")
        else:
            yield name, self._extract(_DECOMPRESSORS[container](path))

    def _wanted(self, name: str, *, is_file: bool) -> bool:
        pattern = (self.context.options.members or "*").replace("\\", "/")
        chosen = any(fnmatch.fnmatchcase(n.lower(), pattern.lower()) for n in (name, PurePosixPath(name).name))
        wanted = is_file and chosen and not _SYSTEM_FILES.search(name)
        if wanted:
            self.entries += 1
        if self.entries > limits.MAX_MEMBERS:
            raise Refused(
                f"the archive has more members than the limit of {limits.MAX_MEMBERS:,}",
                fix=f"Ask the sender to split it, or choose some with {option('members')}.",
            )
        return wanted

    def _extract(self, source: IO[bytes]) -> Path:
        path, checksum = self.context.new_file(), hashlib.sha256()
        with source, path.open("wb") as target, ThreadPoolExecutor(1) as saver:

            def save(block: bytes) -> None:
                checksum.update(block)
                target.write(block)

            # Each block is hashed and written while the next is unpacked, so a spare core hides the checksum's cost.
            block = source.read(MB)
            while block:
                self._count_bytes(len(block))
                saved = saver.submit(save, block)
                block = source.read(MB)
                saved.result()
        self.checksums[path] = checksum.hexdigest()
        return path

    def _count_bytes(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > self.limit:
            raise too_large("unpacked, the file", self.limit)

    def _zip_based_format(self, path: Path) -> Format | None:
        """The format of a zip file that is one document, such as xlsx. None for an ordinary archive."""
        from snowdock.reading.formats.office.package import OfficePackage  # only zip files need its XML parser

        with zipfile.ZipFile(path) as archive:
            names = OfficePackage(archive).telling_names()
            refuse_other_documents(names)
            if format := format_with_zip_entries(names):
                for entry in archive.infolist():
                    refuse_unreadable_zip_entry(entry)
                    self._count_bytes(entry.file_size)
        return format

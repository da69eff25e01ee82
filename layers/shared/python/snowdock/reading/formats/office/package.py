"""The zip container of xlsx and xlsb, whose parts may have any names, since they are found through relationships."""

from __future__ import annotations

import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from snowdock.reading.formats.office.elements import parse_elements
from snowdock.reading.formats.unsupported import refuse_unreadable_zip_entry

_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_MAIN_CONTENT_TYPE = re.compile(r".*\.main(\+xml)?")
_USUAL_MAIN_PARTS = {
    "xl/workbook.bin": r"sheet\.binary",
    "xl/workbook.xml": r"spreadsheetml|ms-excel",
    "word/document.xml": r"wordprocessingml|ms-word",
    "ppt/presentation.xml": r"presentationml|ms-powerpoint",
}
_SHEET_KINDS = ("worksheet", "chartsheet", "dialogsheet", "xlMacrosheet", "xlIntlMacrosheet")
_MAX_INDEX_BYTES = 16_000_000


class Link(NamedTuple):
    id: str
    kind: str
    part: str


def plain_name(name: str) -> str:
    """Part names ignore case, and some programs write them with backslashes or a leading slash."""
    return posixpath.normpath("/" + unquote(name).replace("\\", "/").lstrip("/"))[1:].lower()


class OfficePackage:
    """Works on any zip file. If that is no Office document, `usual_main` is None."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.parts = {plain_name(entry.filename): entry for entry in archive.infolist()}
        self.main, self.usual_main = self._find_main()
        """The part that holds the document, and what such a part is usually called."""

    def _find_main(self) -> tuple[str, str | None]:
        declared = {
            plain_name(item.get("PartName", "")): item.get("ContentType", "")
            for item in self.elements("[content_types].xml", "Override")
            if _MAIN_CONTENT_TYPE.fullmatch(item.get("ContentType", ""))
        }
        linked = [link.part for link in self.links("") if link.kind == "officeDocument"]
        for part in filter(self.parts.__contains__, (*linked, *declared, *_USUAL_MAIN_PARTS)):
            for usual, content_type in _USUAL_MAIN_PARTS.items():
                if part == usual or re.search(content_type, declared.get(part, "")):
                    return part, usual
            if any(link.kind == "worksheet" for link in self.links(part)):
                return part, "xl/workbook.bin" if part.endswith(".bin") else "xl/workbook.xml"
        return "", None

    def telling_names(self) -> set[str]:
        """The names that show what kind of file it is: its parts', and an OpenDocument file's own name for its kind."""
        if self.usual_main:
            return {self.usual_main}
        names = set(self.parts)
        if {"mimetype", "meta-inf/manifest.xml"} <= names:
            refuse_unreadable_zip_entry(self.parts["mimetype"])
            with self.archive.open(self.parts["mimetype"]) as file:
                names.add(file.read(100).decode("latin-1").strip())
        return names

    def elements(self, part: str, tag: str) -> Iterator[ElementTree.Element]:
        """The part's elements with this name, in any namespace. None if there is no such part."""
        if part in self.parts:
            refuse_unreadable_zip_entry(entry := self.parts[part])
            if tag in ("Override", "Relationship") and entry.file_size > _MAX_INDEX_BYTES:
                raise ValueError("its list of parts is too long")
            with self.archive.open(entry) as file:
                yield from (element for element in parse_elements(file) if element.tag == tag)

    def blocks(self, part: str) -> Iterator[bytes]:
        """The part in blocks that overlap, so that anything up to the size of a long formula is whole in one."""
        with self.archive.open(self.parts[part]) as file:
            block = b""
            while more := file.read(4_000_000):
                yield (block := block[-20_000:] + more)

    def links(self, part: str) -> list[Link]:
        folder, name = posixpath.split(part)
        return [
            Link(
                item.get("Id", ""),
                item.get("Type", "").rpartition("/")[2],
                plain_name(posixpath.join("/", folder, item.get("Target", "").replace("\\", "/"))),
            )
            for item in self.elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        ]

    def linked_part(self, kind: str) -> str:
        """The workbook's one part of a kind, such as `styles`. It may not exist."""
        usual = posixpath.join(posixpath.dirname(self.main), kind.lower() + self._suffix)
        return next((link.part for link in self.links(self.main) if link.kind == kind), usual)

    @property
    def _suffix(self) -> str:
        return posixpath.splitext(self.usual_main or "")[1]

    def with_usual_names(self, path: Path, copy: Path) -> Path:
        """The workbook at `path` if its parts have Excel's own names, or else a copy in which they do.

        calamine looks for some parts only by those names. Without the styles it would read dates as numbers.
        """
        links = [link for link in self.links(self.main) if link.kind in _SHEET_KINDS and link.part in self.parts]
        shared = {f"xl/{kind}{self._suffix}": self.linked_part(kind) for kind in ("styles", "sharedStrings")}
        moves = {usual: part for usual, part in shared.items() if part in self.parts} | {
            str(self.usual_main): self.main
        }
        names = set(self.archive.namelist())
        if (
            {"_rels/.rels", f"xl/_rels/workbook{self._suffix}.rels"} <= names
            and all(self.parts[part].filename == usual for usual, part in moves.items())
            and all(link.part in names and link.part.startswith(f"xl/{link.kind}s/") for link in links)
            and b"\\" not in self.archive.read(f"xl/_rels/workbook{self._suffix}.rels")
        ):
            return path
        renamed = [link._replace(part=f"{link.kind}s/sheet{n}{self._suffix}") for n, link in enumerate(links)]
        moves |= {f"xl/{new.part}": old.part for new, old in zip(renamed, links, strict=True)}
        with zipfile.ZipFile(copy, "w") as target:
            target.writestr("_rels/.rels", _relationships([Link("main", "officeDocument", str(self.usual_main))]))
            target.writestr(f"xl/_rels/workbook{self._suffix}.rels", _relationships(renamed))
            for name, part in moves.items():
                with self.archive.open(self.parts[part]) as source, target.open(name, "w", force_zip64=True) as file:
                    shutil.copyfileobj(source, file)
        return copy


def _relationships(links: list[Link]) -> bytes:
    root = ElementTree.Element("Relationships", xmlns="http://schemas.openxmlformats.org/package/2006/relationships")
    for link in links:
        ElementTree.SubElement(root, "Relationship", Id=link.id, Type=f"{_RELATIONSHIPS}/{link.kind}", Target=link.part)
    return bytes(ElementTree.tostring(root))

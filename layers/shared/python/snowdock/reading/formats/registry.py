"""The formats that snowdock reads. Detection and the choices of the `format` option both follow from this list.

To add a format, write a module in this folder with a function `read_grids(source, context) -> list[Grid]`, and add an
entry to FORMATS. `source` is a `Path` for a binary format, and a `Utf8Text` for a text format.

Every function imports this module when it starts, so it must not import a format's module, a parser or DuckDB.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from snowdock.reading.options import ReadOptions


class Format(NamedTuple):
    name: str
    """The value of the `format` option. It is also stored in each load's audit row."""
    module: str
    """The module with `read_grids`, relative to this folder. It is imported only when a file needs it."""
    magic: bytes = b""
    """For a binary format: a regular expression that matches the start of a file, within its first 512 bytes."""
    zip_entries: tuple[str, ...] = ()
    """For a binary format that is a zip file: lower-case entry names, any of which shows that it has this format."""
    sniff: Callable[[bytes, str, ReadOptions], bool] | None = None
    """For a text format: recognises a file from its first 4 KB as UTF-8, its name and the options."""
    selected_by: str = ""
    """For a text format that is selected by setting another option, and not by `format`: that option's name."""

    @property
    def is_binary(self) -> bool:
        return bool(self.magic or self.zip_entries)


def _is_json(head: bytes, file_name: str, options: ReadOptions) -> bool:
    if re.match(rb'\s*\x1e?(\{\s*["}]|\[\s*(\{|\]\s*\Z|\[|[-\d"][^\]]*,[^\]]*\]\s*\Z))', head):
        return True
    # If JSON is expected, accept a doubtful start too, so that a broken file is refused as JSON and not read as CSV.
    expected = options.records or re.search(r"\.(nd)?jsonl?(\.\w+)?\Z", file_name, re.IGNORECASE)
    return bool(expected and re.match(rb"\s*([\[{/]|null\s*\Z)", head))


DEFAULT_TEXT_FORMAT = Format("delimited", "csv.reader")

FORMATS = (
    DEFAULT_TEXT_FORMAT,
    Format("json", "json.reader", sniff=_is_json),
    Format(
        "workbook",
        "excel",
        magic=rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        zip_entries=("xl/workbook.xml", "xl/workbook.bin", "meta-inf/manifest.xml"),
    ),
    Format("parquet", "parquet", magic=rb"PAR1[\0-\x08\x15-\x1f]|PAR[1E]...\0|PARE\x15"),
    Format("text", "text"),
    Format("fixed-width", "fixed_width", selected_by="widths"),
)
"""If a file matches several, the first wins."""

FORMAT_CHOICES = tuple(format.name for format in FORMATS if not format.selected_by)


def format_with_magic(head: bytes) -> Format | None:
    return next((format for format in FORMATS if format.magic and re.match(format.magic, head, re.DOTALL)), None)


def format_with_zip_entries(names: set[str]) -> Format | None:
    return next((format for format in FORMATS if names.intersection(format.zip_entries)), None)

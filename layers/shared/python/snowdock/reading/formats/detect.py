"""Chooses a file's format from the registry, and has that format's module read the file."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from snowdock.errors import Refused
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text, decode
from snowdock.reading.formats.registry import DEFAULT_TEXT_FORMAT, FORMATS, Format
from snowdock.reading.formats.unsupported import refuse_unsupported_text
from snowdock.reading.grid import Grid
from snowdock.reading.options import ReadOptions, option
from snowdock.reading.unpack import ArchiveMember


def read_member(member: ArchiveMember, file_name: str, context: ReadContext) -> list[Grid]:
    """Returns one grid, or several for a workbook whose sheets are loaded together."""
    configured = next((format for format in FORMATS if format.name == context.options.format), None)
    if format := member.binary_format:
        if configured not in (None, format):
            cause = f"the file's format is {format.name}, not {context.options.format}"
            raise Refused(cause, fix=f"Check {option('format')}.")
        grids = _read_as(format, member.path, context)
        facts = {"format": format.name}
    elif configured and configured.is_binary:
        fix = f"Ask the sender, or remove {option('format')}."
        raise Refused(f"the file's format is not {configured.name}", fix=fix)
    else:
        text = decode(member.path, context)
        format = configured or _detect_text_format(text, member.name or file_name, context.options)
        grids = _read_as(format, text, context)
        facts = {"format": format.name, "encoding": text.encoding, "encoding_why": text.why}
    for grid in grids:
        grid.member = member.name
        grid.decisions = {"containers": list(member.containers), **facts, **grid.decisions}
    return grids


def _detect_text_format(text: Utf8Text, file_name: str, options: ReadOptions) -> Format:
    with text.path.open("rb") as file:
        file.seek(text.start)
        head = file.read(4096)
    sniffed = next((format for format in FORMATS if format.sniff and format.sniff(head, file_name, options)), None)
    if not sniffed:
        refuse_unsupported_text(head, options)
    selected = next((format for format in FORMATS if format.selected_by and getattr(options, format.selected_by)), None)
    return selected or sniffed or DEFAULT_TEXT_FORMAT


def _read_as(format: Format, source: Path | Utf8Text, context: ReadContext) -> list[Grid]:
    grids: list[Grid] = import_module(f"snowdock.reading.formats.{format.module}").read_grids(source, context)
    return grids

"""Detects the encoding of a text file that has no byte-order mark."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path

from snowdock.errors import Refused
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.code_pages import guess_code_page, is_valid
from snowdock.reading.formats.unsupported import ASK_FOR_A_TABLE
from snowdock.reading.options import option

BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 20_000
_SAMPLE_BLOCKS = 16
# In multi-byte encodings these delimiters never follow a lead byte, so cutting at them splits no character.
_FIELD = re.compile(rb"[^\0-\x1a,;\"]+")
_WESTERN_UTF8 = re.compile(rb"[A-Za-z]\xc3[\x80-\xbf]|\xc3[\x80-\xbf][a-z]|\xe2\x80[\x93-\xa6]|\xe2\x82\xac")
_EBCDIC = re.compile(rb"[^\n ,0-9]*")  # ASCII's commonest bytes are control codes in EBCDIC, so it lacks them
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")


def detect_encoding(path: Path, head: bytes, context: ReadContext) -> tuple[str, str]:
    """Returns the encoding and the reason for it. `head` is the start of the file."""
    wide = _utf16_or_utf32(head)
    if context.options.encodings:
        names = [codecs.lookup(name).name.removesuffix("-sig") for name in context.options.encodings]
        names = [(wide or f"{name}-le") if name in ("utf-16", "utf-32") else name for name in names]
        # Almost any bytes decode as UTF-16, and UTF-16 decodes as almost any code page. So decoding cannot choose
        # between those, and the pattern of NUL bytes does.
        names = [name for name in names if name.startswith(("utf-16", "utf-32")) == bool(wide)] or names
        if len(names) == 1:
            return names[0], "it is configured"
        return next(
            (name for name in names if _whole_file_decodes(path, name)), names[0]
        ), "it is the first candidate that fits"
    if wide:
        return wide, "its NUL bytes follow that pattern"
    if _EBCDIC.fullmatch(head) and re.search(rb"[@k%\x15][\xf0-\xf9]|@@", head) and not is_valid(head):
        fix = f"Set {option('encoding')} to the mainframe's code page, such as cp037 or cp500."
        raise Refused("the text is in EBCDIC", fix=fix)
    if len(_CONTROLS.findall(head)) > max(2, len(head) // 50) and not is_valid(head.rpartition(b"\n")[0] or b"\xff"):
        raise Refused("the file is binary, not text", fix=f"{ASK_FOR_A_TABLE} If it is text, set {option('encoding')}.")
    fields = _non_ascii_fields(path)
    if fields and all(field.isascii() for field in fields):
        return "iso2022_jp_ext", "it has that encoding's escape sequences"
    valid = [field for field in fields if is_valid(field)]
    if len(valid) == len(fields):
        return "utf-8", "it is valid UTF-8"
    # Text in another encoding is seldom valid UTF-8 by chance, so many valid fields mean that the file is UTF-8.
    if len(valid) * 2 >= len(fields) or sum(bool(_WESTERN_UTF8.search(field)) for field in valid) * 20 > len(fields):
        return "utf-8", "it is UTF-8 apart from stray bytes"
    return guess_code_page(b" ".join(fields), context)


def _utf16_or_utf32(head: bytes) -> str | None:
    """Recognises these encodings by their NUL bytes, which are at fixed places in every ASCII character."""
    if b"\0" not in head:
        return None
    for name, size in (("utf-32-le", 4), ("utf-32-be", 4), ("utf-16-le", 2), ("utf-16-be", 2)):
        try:
            text = codecs.getincrementaldecoder(name)().decode(head)
        except UnicodeError:
            continue
        plain = len(re.findall(r"[\t\n\r -\xff]", text))
        lines_agree = head.count(b"\n") and "\n" in text and "\u0a00" not in text
        if not re.search(r"[\0-\x08]", text) and plain * (10 if lines_agree else 2) * size > len(head):
            return name
    return None


def _blocks(path: Path) -> Iterator[bytes]:
    """The file in blocks, each of which ends at a line end if possible, and never inside a UTF-8 character."""
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            block += file.readline(BLOCK_BYTES)
            unfinished = re.match(rb"[\x80-\xbf]{0,3}", file.peek(3))
            yield block + file.read(unfinished.end() if unfinished else 0)


def _is_beyond_ascii(data: bytes) -> bool:
    """Whether it has a byte above 127, or the escape sequence with which ISO-2022-JP leaves ASCII."""
    return not data.isascii() or (b"\x1b" in data and b"\x1b$B" in data)


def _non_ascii_fields(path: Path) -> list[bytes]:
    """Collects distinct non-ASCII fields from anywhere in the file, until there are enough to detect the encoding."""
    fields: dict[bytes, None] = {}
    size = 0
    blocks = (block for block in _blocks(path) if _is_beyond_ascii(block))
    for number, block in enumerate(blocks, 1):
        plainly_utf8 = number == 1 and not block.isascii() and is_valid(block)
        pick = partial(filter, _is_beyond_ascii) if b"\x1b" in block else partial(filterfalse, bytes.isascii)
        for field in pick(_FIELD.findall(b"\n".join(pick(block.splitlines())))):
            if field not in fields:
                size += len(field)
            fields[field] = None
            if size > _SAMPLE_BYTES or (plainly_utf8 and len(fields) > 2 and not field.isascii()):
                return list(fields)
        if number == _SAMPLE_BLOCKS or (len(fields) > 2 and is_valid(block)):
            break
    return list(fields)


def _whole_file_decodes(path: Path, encoding: str) -> bool:
    try:
        return all(text is not None for text in codecs.iterdecode(_blocks(path), encoding))
    except UnicodeError:
        return False

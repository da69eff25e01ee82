"""Detects the encoding of a text file that has no byte-order mark."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from itertools import chain, filterfalse
from pathlib import Path

from snowdock.errors import Refused
from snowdock.reading import hint_keys
from snowdock.reading.context import ReadContext
from snowdock.reading.formats.unsupported import ASK_FOR_A_TABLE
from snowdock.reading.options import option

BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 20_000
_SAMPLE_BLOCKS = 16
_COMPARED_BYTES = 2_000
# In multi-byte encodings these delimiters never follow a lead byte, so cutting at them splits no character.
_FIELD = re.compile(rb"[^\0-\x1a,;\"]+")
_WORD = re.compile(rb"[0-\xff]{1,2000}")  # nor does any byte below the digits
_WESTERN_UTF8 = re.compile(rb"[A-Za-z]\xc3[\x80-\xbf]|\xc3[\x80-\xbf][a-z]|\xe2\x80[\x93-\xa6]|\xe2\x82\xac")
_EBCDIC = re.compile(rb"[^\n ,0-9]*")  # ASCII's commonest bytes are control codes in EBCDIC, so it lacks them
_EBCDIC_FIELD = re.compile(rb"[@k%^\x05\x15][\x81-\xa9\xc1-\xf9]|@@")
# How seven-bit encodings leave ASCII. A terminal's colour codes start with ESC too, but never like these.
_ISO_2022_SHIFT = re.compile(rb"\x1b(?:\$[@AB]|\$[()*+][@-Z]|\(I|\.[AF])")
_HZ_SHIFT = re.compile(rb"~\{(?:[!-w][!-~])+~\}")
_ISO_2022_JP = ("iso2022_jp_ext", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_3")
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
    if _EBCDIC.fullmatch(head) and _EBCDIC_FIELD.search(head) and not is_valid(head):
        fix = f"Set {option('encoding')} to the mainframe's code page, such as cp037 or cp500."
        raise Refused("the text is in EBCDIC", fix=fix)
    if len(_CONTROLS.findall(head)) > max(2, len(head) // 50) and not is_valid(head.rpartition(b"\n")[0] or b"\xff"):
        raise Refused("the file is binary, not text", fix=f"{ASK_FOR_A_TABLE} If it is text, set {option('encoding')}.")
    fields = _non_ascii_fields(path)
    if fields and all(field.isascii() for field in fields) and (name := _seven_bit(path, fields, context)):
        return name, "it has that encoding's escape sequences"
    fields = [field for field in fields if not field.isascii()]
    valid = [field for field in fields if is_valid(field)]
    if len(valid) == len(fields):
        return "utf-8", "it is valid UTF-8"
    # Text in another encoding is seldom valid UTF-8 by chance, so many valid fields mean that the file is UTF-8.
    if len(valid) * 2 >= len(fields) or sum(bool(_WESTERN_UTF8.search(field)) for field in valid) * 20 > len(fields):
        return "utf-8", "it is UTF-8 apart from stray bytes"
    return _code_page(path, fields, context)


def may_be_seven_bit(data: bytes) -> bool:
    """Whether it has a sequence with which ISO 2022 or HZ leaves ASCII. Such text is also valid UTF-8."""
    return bool((b"\x1b" in data and _ISO_2022_SHIFT.search(data)) or (b"~" in data and _HZ_SHIFT.search(data)))


def is_valid(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True


def _seven_bit(path: Path, fields: list[bytes], context: ReadContext) -> str | None:
    if _ISO_2022_SHIFT.search(text := b" ".join(fields)):
        # The Japanese codecs would pass over the shift-out byte that the others use, and leave the text garbled.
        names = ("iso2022_kr",) if b"\x1b$)C" in text else () if b"\x0e" in text else _ISO_2022_JP
        if name := next((name for name in names if _whole_file_decodes(path, name)), None):
            return name
        fix = f"Ask the sender for UTF-8, or set {option('encoding')}."
        raise Refused("the text has ISO 2022 escapes, but is not valid ISO-2022-JP or ISO-2022-KR", fix=fix)
    if _whole_file_decodes(path, "hz"):  # HZ shifts with printable characters, which plain text can have too
        context.notices.append(_doubt("utf-8", "hz"))
    return None


def _code_page(path: Path, fields: list[bytes], context: ReadContext) -> tuple[str, str]:
    from snowdock.reading.encoding.code_pages import choose_code_page  # most files never need its tables

    previous = context.table_schema.learned_hints.get(hint_keys.ENCODING)
    choice = choose_code_page(_sample_of_every_byte(path, fields), previous)
    if choice.is_clear:
        return choice.encoding, "its letters are typical of that encoding"
    context.notices.append(_doubt(choice.encoding, choice.rival))
    return choice.encoding, "the table's last file had it" if choice.encoding == previous else "it is the likeliest"


def _doubt(encoding: str, rival: str | None) -> str:
    other = f", though it could be {rival}" if rival else ""
    return (
        f"The file's characters do not show its encoding for certain. It was read as {encoding}{other}. "
        f"To settle it, set {option('encoding')}."
    )


def _sample_of_every_byte(path: Path, fields: list[bytes]) -> bytes:
    """The first words, and a word for each other byte in the file. Two code pages may differ in one rare letter."""
    sample = b""
    words = filterfalse(bytes.isascii, _WORD.findall(b" ".join(fields)))
    # A word counts once, whatever numbers follow it.
    for word in {word.translate(None, b"0123456789"): word for word in words}.values():
        if len(sample) < _COMPARED_BYTES:
            sample += word + b" "
    seen = bytes({*range(128), *sample})
    for block in filterfalse(bytes.isascii, _blocks(path)):
        if unseen := set(block.translate(None, seen)):
            for word in filterfalse(bytes.isascii, _WORD.findall(block)):
                if not unseen.isdisjoint(word):
                    sample += word + b" "
                    unseen -= set(word)
            seen = bytes({*seen, *sample})
    return sample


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
    return not data.isascii() or may_be_seven_bit(data)


def _non_ascii_fields(path: Path) -> list[bytes]:
    """Collects distinct non-ASCII fields from anywhere in the file, until there are enough to detect the encoding."""
    fields: dict[bytes, None] = {}
    size = 0
    blocks = (block for block in _blocks(path) if _is_beyond_ascii(block))
    for number, block in enumerate(blocks, 1):
        plainly_utf8 = number == 1 and not block.isascii() and is_valid(block)
        for field in filter(may_be_seven_bit, block.splitlines()) if block.isascii() else _high_fields(block):
            if field not in fields:
                size += len(field)
            fields[field] = None
            if size > _SAMPLE_BYTES or (plainly_utf8 and len(fields) > 2 and not field.isascii()):
                return list(fields)
        if number == _SAMPLE_BLOCKS or (len(fields) > 2 and not block.isascii() and is_valid(block)):
            break
    return list(fields)


def _high_fields(block: bytes) -> Iterator[bytes]:
    lines = filterfalse(bytes.isascii, block.splitlines())
    return filterfalse(bytes.isascii, chain.from_iterable(map(_FIELD.findall, lines)))


def _whole_file_decodes(path: Path, encoding: str) -> bool:
    try:
        return all(text is not None for text in codecs.iterdecode(_blocks(path), encoding))
    except UnicodeError:
        return False

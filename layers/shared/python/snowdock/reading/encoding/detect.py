"""Stage 2: finds a text's encoding and gives it as UTF-8.

A byte that the encoding does not allow is never replaced: it stays invalid in the result, where it makes a bad row.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from pathlib import Path

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import Job
from snowdock.reading.options import option
from snowdock.reading.unpack import SEND_DATA, too_large

_BLOCK = 1 << 18
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# What senders' systems write. Offering chardet its rarer code pages only gives it more ways to be wrong.
_LEGACY = (
    *(f"cp{page}" for page in (*range(1250, 1259), 437, 850, 852, 866, 874, 932, 949)),
    *("iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "mac-roman", "gb18030", "big5hkscs", "euc_jis_2004"),
)
_WESTERN = "cp1252"
_CONFIDENT = 0.1
_EVIDENCE_BYTES = 20_000
_EVIDENCE_BLOCKS = 16
# Digits and most punctuation never follow a lead byte, so a cut there splits no character.
_FIELD = re.compile(rb"[^\0-\x1a,;\"]+")
_WESTERN_UTF8 = re.compile(rb"[A-Za-z]\xc3[\x80-\xbf]|\xc3[\x80-\xbf][a-z]|\xe2\x80[\x93-\xa6]|\xe2\x82\xac")
_EBCDIC = re.compile(rb"[^\n ,0-9]*")  # where these bytes are control codes
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")
_ODD_IN_WESTERN = re.compile(
    r"[^\0-\x7f]{4}|[a-z][À-ÖØ-ÞŠŽŒŸ]|[^\W\d_][¡-©«-³µ¶¸¹»-¿×÷‚ƒ„†‡ˆ‰‹›˜™][^\W\d_]|[£¥¤¦¨¯¸¹³¼-¾‚ƒ†‡ˆ‰˜][^\0-\x7f]"
)
# Where Windows-1252 has ¤ and ½, ISO-8859-15 has € and œ.
_EURO_OR_LIGATURE = re.compile(rb"(?<![A-Za-z\x80-\xff])\xa4(?![A-Za-z\x80-\xff])|[A-Za-z]\xbdu[a-z]")
# Half-width katakana in cp932, where a voicing mark follows only the letters that take one.
_KATAKANA = re.compile(rb"(?:[\0-\x7f]|[\xb3\xb6-\xc4]\xde|[\xca-\xce][\xde\xdf]|[\xa1-\xdd])*+")

codecs.register_error("snowdock-keep", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class Text:
    path: Path
    start: int
    """Where the text begins, after any byte-order mark."""
    encoding: str
    why: str


def decode(path: Path, job: Job) -> Text:
    with path.open("rb") as file:
        head = file.read(4096)
    mark = next((mark for mark in _MARKS if head.startswith(mark)), b"")
    encoding, why = (_MARKS[mark], "it has a byte-order mark") if mark else _detect(path, head, job)
    if encoding == "utf-8":
        return Text(path, len(mark), encoding, why)
    if not encoding.startswith("utf"):
        job.learned_hints["encoding"] = encoding
    return Text(_transcode(path, len(mark), encoding, job), 0, encoding, why)


def _detect(path: Path, head: bytes, job: Job) -> tuple[str, str]:
    wide = _wide_encoding(head)
    if job.options.encodings:
        names = [codecs.lookup(name).name.removesuffix("-sig") for name in job.options.encodings]
        names = [(wide or f"{name}-le") if name in ("utf-16", "utf-32") else name for name in names]
        # Nearly any bytes decode as UTF-16, and UTF-16 decodes as nearly anything, so its NULs must agree.
        names = [name for name in names if name.startswith(("utf-16", "utf-32")) == bool(wide)] or names
        if len(names) == 1:
            return names[0], "it is configured"
        return next((name for name in names if _decodes(path, name)), names[0]), "it is the first candidate that fits"
    if wide:
        return wide, "its NUL bytes follow that pattern"
    if _EBCDIC.fullmatch(head) and re.search(rb"[@k%\x15][\xf0-\xf9]|@@", head) and not _is_valid(head):
        fix = f"Set {option('encoding')} to the mainframe's code page, such as cp037 or cp500."
        raise Refused("the text is in EBCDIC", fix=fix)
    if len(_CONTROLS.findall(head)) > max(2, len(head) // 50) and not _is_valid(head.rpartition(b"\n")[0] or b"\xff"):
        raise Refused("the file is binary, not text", fix=f"{SEND_DATA} If it is text, set {option('encoding')}.")
    fields = _telling_fields(path)
    if fields and all(field.isascii() for field in fields):
        return "iso2022_jp_ext", "it has that encoding's escape sequences"
    valid = [field for field in fields if _is_valid(field)]
    if len(valid) == len(fields):
        return "utf-8", "it is valid UTF-8"
    # Other encodings give valid UTF-8 only by rare chance.
    if len(valid) * 2 >= len(fields) or sum(bool(_WESTERN_UTF8.search(field)) for field in valid) * 20 > len(fields):
        return "utf-8", "it is UTF-8 apart from stray bytes"
    return _legacy_encoding(b" ".join(fields), job)


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 and UTF-32 put NULs at the same places in each separator and line end."""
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
    """Each ends with a line if it can, and otherwise with a whole UTF-8 character."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            block += file.readline(_BLOCK)
            unfinished = re.match(rb"[\x80-\xbf]{0,3}", file.peek(3))
            yield block + file.read(unfinished.end() if unfinished else 0)


def _is_telling(data: bytes) -> bool:
    """Whether it has a byte above 127, or the escape sequence with which ISO-2022-JP leaves ASCII."""
    return not data.isascii() or (b"\x1b" in data and b"\x1b$B" in data)


def _telling_fields(path: Path) -> list[bytes]:
    """The distinct fields that are not ASCII, from anywhere in the file, until there are enough to judge by."""
    fields: dict[bytes, None] = {}
    size = 0
    telling = (block for block in _blocks(path) if _is_telling(block))
    for number, block in enumerate(telling, 1):
        plainly_utf8 = number == 1 and not block.isascii() and _is_valid(block)
        pick = partial(filter, _is_telling) if b"\x1b" in block else partial(filterfalse, bytes.isascii)
        for field in pick(_FIELD.findall(b"\n".join(pick(block.splitlines())))):
            size += 0 if field in fields else len(field)
            fields[field] = None
            if size > _EVIDENCE_BYTES or (plainly_utf8 and len(fields) > 2 and not field.isascii()):
                return list(fields)
        if number == _EVIDENCE_BLOCKS or (len(fields) > 2 and _is_valid(block)):
            break
    return list(fields)


def _is_valid(data: bytes, encoding: str = "utf-8") -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True


def _decodes(path: Path, encoding: str) -> bool:
    try:
        return all(text is not None for text in codecs.iterdecode(_blocks(path), encoding))
    except UnicodeError:
        return False


def _legacy_encoding(evidence: bytes, job: Job) -> tuple[str, str]:
    if _is_katakana(evidence):
        return "cp932", "it has half-width katakana"
    import chardet

    guesses = chardet.detect_all(evidence, ignore_threshold=True, compat_names=False, include_encodings=_LEGACY)
    scores = {name: guess["confidence"] for guess in guesses if (name := guess["encoding"])}
    scores = {name: score for name, score in scores.items() if _is_valid(evidence, name)}
    best = max(scores, key=scores.__getitem__, default=_WESTERN)
    last = job.table_schema.learned_hints.get("encoding")
    if last == "iso8859-15" and re.search(rb"[\x80-\x9f]", evidence):
        last = None  # It has no letters there, though any byte decodes.
    confident = scores.get(best, 0) >= _CONFIDENT and not _has_only_lone_letters(evidence, best)
    if (best == _WESTERN or not (confident or last)) and _is_latin9(evidence):
        return "iso8859-15", "it has that encoding's € or œ"
    if confident:
        if last and scores.get(last, 0) >= scores[best] * 0.8:
            best = last
        return best, "its letters are typical of that encoding"
    if last and _is_valid(evidence, last) and not (last == _WESTERN and _unlike_western(evidence, best, scores)):
        encoding, why = last, "the table's last file had it"
    elif _unlike_western(evidence, best, scores):
        encoding, why = best, "it fits better than Windows-1252"
    else:
        encoding, why = _WESTERN, "it is the most common"
    job.notices.append(
        f"Too few characters show the encoding, so it was read as {encoding}: {why}. {option('encoding')} settles it."
    )
    return encoding, why


def _has_only_lone_letters(evidence: bytes, encoding: str) -> bool:
    """chardet is sure that a lone `à` is a Russian word. Another alphabet would show in longer words too."""
    text = evidence.decode(encoding)
    foreign = re.search(r"[\u0370-\u0e7f]", text)
    return bool(foreign) and not re.search(rb"[\x80-\xff]{2}", evidence)


def _is_katakana(evidence: bytes) -> bool:
    """chardet has no model of these letters, in which Japanese banks write names."""
    words = re.findall(rb"[\x80-\xff]+", evidence)
    # Two-byte encodings have no word of odd length, and Cyrillic capitals do not span this range.
    odd = any(len(word) % 2 for word in words)
    spread = all(re.search(part, evidence) for part in (rb"[\xb1\xb4-\xbf]", rb"[\xd0-\xdd]", rb"[\xde\xdf]"))
    return odd and spread and sum(map(len, words)) >= 10 and bool(_KATAKANA.fullmatch(evidence))


def _is_latin9(evidence: bytes) -> bool:
    text = evidence.decode("iso8859-15")
    odd = re.search("[\x80-\x9f]", text) or _ODD_IN_WESTERN.search(text)
    return not odd and bool(_EURO_OR_LIGATURE.search(evidence))


def _unlike_western(evidence: bytes, rival: str, scores: dict[str, float]) -> bool:
    """Whether Windows-1252 would give something that no Western language writes, or fits far worse than its rival."""
    if not _is_valid(evidence, _WESTERN):
        return True
    western = evidence.decode(_WESTERN)
    if len(_ODD_IN_WESTERN.findall(western)) > len(_ODD_IN_WESTERN.findall(evidence.decode(rival, "replace"))):
        return True
    letters = {char for char in western if not char.isascii()}
    # Turkish ğ, ı and ş come out as Icelandic letters, but without Icelandic's vowels.
    if rival == "cp1254" and len(letters & set("ðýþÝÞ")) > 1 and not letters & set("áéíóúæÁÉÍÓÚÆ"):
        return True
    if re.search(r"[^\0-\x7f]{4}", western) and len(letters) > 3:
        return True
    return len(letters) > 3 and scores.get(rival, 0) > max(0.04, 4 * scores.get(_WESTERN, 0))


def _transcode(path: Path, start: int, encoding: str, job: Job) -> Path:
    decoder = codecs.getincrementaldecoder(encoding)("snowdock-keep")
    ebcdic = "\n".encode(encoding) == b"%"
    target = job.new_file()
    with path.open("rb") as source, target.open("wb") as file:
        source.seek(start)
        while block := source.read(_BLOCK):
            block = block.replace(b"\x15", b"%") if ebcdic else block  # a mainframe's own line end
            job.transcoded_bytes += file.write(decoder.decode(block).encode(errors="surrogateescape"))
            if job.transcoded_bytes > limits.MAX_UNPACKED_BYTES:
                raise too_large("as UTF-8, the text", limits.MAX_UNPACKED_BYTES)
        file.write(decoder.decode(b"", final=True).encode(errors="surrogateescape"))
    job.discard(path)
    return target

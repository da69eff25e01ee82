"""Recognises files that no format reads, so that the refusal can say what they are.

The registry's `magic` and `sniff` are tried first, so a format that is added there need not be removed from here.
"""

from __future__ import annotations

import re
import zipfile
from collections.abc import Collection

from snowdock.errors import Refused
from snowdock.reading.options import ReadOptions, option

ASK_FOR_A_TABLE = "Ask the sender for CSV, JSON, Parquet or a workbook."
_BINARY = {
    "a PDF document": rb"%PDF-\d",
    "an image": rb"\x89PNG\r|\xff\xd8\xff|GIF8[79]a",
    "a 7-Zip archive": rb"7z\xbc\xaf\x27\x1c",
    "a RAR archive": rb"Rar!\x1a\x07",
    "an Avro file": rb"Obj\x01",
    "a SQLite database": rb"SQLite format 3\0",
    "encrypted with PGP": rb"-----BEGIN PGP MESSAGE",
}
# By the name of a part, or of a stream in a compound file. An OpenDocument file is named by its `mimetype`.
_DOCUMENTS = {
    "a Word document": ("word/document.xml", "worddocument"),
    "a PowerPoint presentation": ("ppt/presentation.xml", "powerpoint document"),
    "an Outlook message": ("__properties_version1.0",),
    "a Visio drawing": ("visio/document.xml", "visiodocument"),
    "an OpenDocument text": ("application/vnd.oasis.opendocument.text",),
    "an OpenDocument presentation": ("application/vnd.oasis.opendocument.presentation",),
    "an OpenDocument drawing": ("application/vnd.oasis.opendocument.graphics",),
}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ZIP_METHOD_NAMES = {9: "Deflate64", 93: "Zstandard", 95: "XZ", 98: "PPMd"}
_TEXT = {
    "an HTML page, such as a server's error page": re.compile(
        rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body|table|meta|title|h1|div)[\s>]",
        re.I | re.S,
    ),
    "a server's error message": re.compile(
        rb"\s*([45]\d\d\W+)?(access denied|not found|forbidden|unauthori[sz]ed|bad (request|gateway)"
        rb"|internal server error|service unavailable|gateway time-?out|too many requests)\W*\Z",
        re.I,
    ),
    "an e-mail or a MIME web archive": re.compile(
        rb"(?=([\w-]+:.*\n([ \t].*\n)*){2})([\w-]+:.*\n([ \t].*\n)*)*?MIME-Version: ?1\.0", re.I
    ),
    "XML": re.compile(rb"\s*(<\?xml\s|<(\w+)[^<>]*>\s*<\w)"),
}


def refuse_unsupported_binary(head: bytes, member_name: str) -> None:
    for what, signature in _BINARY.items():
        if re.match(signature, head):
            if member_name:
                fix = f"Choose the members that hold data with {option('members')}."
                raise Refused(f"the member {member_name!r} is {what}", fix=fix)
            raise Refused(f"the file is {what}, which is binary and not a table", fix=ASK_FOR_A_TABLE)


def refuse_other_documents(part_names: Collection[str]) -> None:
    for what, names in _DOCUMENTS.items():
        if any(name in part_names for name in names):
            raise Refused(f"the file is {what}, not a table", fix=ASK_FOR_A_TABLE)


def needs_password(what: str) -> Refused:
    return Refused(f"the {what} needs a password", fix="Ask the sender for it without one.")


def refuse_unreadable_zip_entry(entry: zipfile.ZipInfo) -> None:
    if entry.flag_bits & 1:
        raise needs_password("zip file")
    if entry.compress_type not in (*_ZIP_METHODS, getattr(zipfile, "ZIP_ZSTANDARD", None)):
        method = _ZIP_METHOD_NAMES.get(entry.compress_type, f"method {entry.compress_type}")
        cause = f"the zip file is compressed with {method}, which snowdock cannot read"
        raise Refused(cause, fix="Ask the sender for gzip, or for a zip file with the usual Deflate.")


def refuse_unsupported_text(head: bytes, options: ReadOptions) -> None:
    for what, pattern in _TEXT.items():
        if pattern.match(head):
            fix = f"{ASK_FOR_A_TABLE} To load the whole file as one row, set {option('format', 'text')}."
            raise Refused(f"the file is {what}, not a table", fix=fix)
    if head.startswith(b"```") and options.skip_rows is None:
        raise Refused("the text is inside a Markdown code fence", fix="Remove the first and last lines.", line=1)

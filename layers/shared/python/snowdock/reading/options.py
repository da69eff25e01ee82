"""The options that override what the reader would detect. Feeds, command-line flags and the API share them."""

from __future__ import annotations

import codecs
import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

from snowdock.errors import UsageError
from snowdock.reading.formats.registry import FORMAT_CHOICES
from snowdock.reading.limits import MAX_BAD_ROWS, MAX_COLUMNS
from snowdock.reading.types.declarations import DeclaredType, parse_declaration

if TYPE_CHECKING:
    FormatName = str  # A type checker cannot evaluate the Literal below.
else:
    FormatName = Literal[FORMAT_CHOICES]
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]
Types = Literal["infer", "text"]
Schema = Literal["evolve", "frozen"]
Totals = Literal["check", "skip", "load"]
ShortRows = Literal["refuse", "pad"]

CHOICES = {
    "format": FORMAT_CHOICES,
    "date_order": get_args(DateOrder),
    "decimal_mark": get_args(DecimalMark),
    "types": get_args(Types),
    "schema": get_args(Schema),
    "totals": get_args(Totals),
    "short_rows": get_args(ShortRows),
}
_MAXIMUMS = {"skip_rows": 10_000, "skip_footer": 1_000, "header_rows": 5, "max_bad_rows": MAX_BAD_ROWS}
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# Python calls these text encodings, but they read plain data such as `+AGE-` or `\n` as something else.
_NOT_FOR_DATA = {"utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode", "undefined"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    format: FormatName | None = None
    """What the files hold. Detected by default; `text` loads each file as one row, in the column `content`."""
    members: str | None = None
    """A pattern such as `*.csv` for the members of an archive to load. All of them by default."""
    sheet: str | None = None
    """The workbook sheet to load, or a pattern such as `*` for several. Needed when more than one has data."""
    records: str | None = None
    """The key that holds a JSON document's records, such as `data` or `result.items`."""
    encoding: str | tuple[str, ...] | None = None
    """The text's encoding, or candidates to try in order. Detected by default; a byte-order mark always wins."""
    separator: str | None = None
    """What stands between fields: one or more characters, `tab`, or `none` for one column. Detected by default."""
    quote: str | None = None
    """The character that encloses a field, or `none`. By default `"`, unless a field would swallow whole rows."""
    escape: str | None = None
    """The character before a quote inside a quoted field, such as a backslash. By default the quote is doubled."""
    comment: str | None = None
    """Lines that start with this are skipped. By default no line is a comment."""
    widths: tuple[int, ...] = ()
    """Each field's width in characters, for fixed-width text."""
    skip_rows: int | None = None
    """How many lines stand above the header. Detected by default."""
    header_rows: int | None = None
    """How many rows the header has; 0 for none. Detected by default."""
    skip_footer: int | None = None
    """How many lines follow the last row. Detected by default; 0 makes every last line data."""
    totals: Totals = "check"
    """A subtotal or a doubtful total refuses the file by default. `skip` skips it, and `load` loads all totals."""
    short_rows: ShortRows = "refuse"
    """`pad` gives null for the last columns of a row that stops short. By default it is a bad row."""
    names: tuple[str, ...] = ()
    """The columns' names in order, for files without a header or in place of the header's."""
    types: Types = "infer"
    """`text` loads every column that is not declared as text."""
    columns: dict[str, str] = field(default_factory=dict, hash=False)
    """Declared types by column, such as `zip: text`, `amount: number(12,2)` or `due: date DD/MM/YYYY`."""
    date_order: DateOrder | None = None
    """Whether 03/04/2031 is day-first (`dmy`) or month-first (`mdy`). By default each whole column decides."""
    decimal_mark: DecimalMark | None = None
    """The mark before a number's fraction. By default each whole column decides."""
    null_values: tuple[str, ...] = ()
    """Values that mean null in every column, besides the empty field."""
    schema: Schema = "evolve"
    """`frozen` refuses a file with a column that the table lacks."""
    max_bad_rows: int = 0
    """How many bad rows may go to the rejects table before the file is refused."""

    def __post_init__(self) -> None:
        """Raises UsageError, naming the option and the fix."""
        # Wrap a single string in a tuple, or it would be iterated letter by letter.
        for name, empty in (("names", ()), ("null_values", ()), ("widths", ()), ("columns", {})):
            if (value := getattr(self, name)) is None or (isinstance(value, str) and empty == ()):
                object.__setattr__(self, name, empty if value is None else (value,))
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise UsageError(f"{name}: {getattr(self, name)!r} is not known. Use one of: {' '.join(choices)}")
        for name, maximum in _MAXIMUMS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and 0 <= value <= maximum):
                raise UsageError(f"{name}: {value!r} is out of range. Use a whole number from 0 to {maximum}.")
        for encoding in self.encodings:
            _check_encoding(encoding)
        for column, declaration in self.columns.items():
            parse_declaration(column, declaration)
        self._check_dialect()

    def _check_dialect(self) -> None:
        for name, mark in (("quote", self.quote_mark), ("escape", self.escape)):
            if mark and (len(mark) != 1 or not mark.isascii() or mark.isspace() or mark.isalnum()):
                raise UsageError(f"{name}: {mark!r} cannot be used. Give one punctuation mark.")
        if self.escape and not self.quote_mark:
            raise UsageError("escape: it needs a quote. Remove it, or remove quote: none.")
        separator = self.field_separator or ""
        if self.separator == "" or len(separator.encode()) > 4 or set(separator) & {"\r", "\n", "\0", self.escape}:
            raise UsageError(f"separator: {self.separator!r} cannot be used. Give 1 to 4 bytes, tab or none.")
        if self.quote_mark and self.quote_mark in separator:
            raise UsageError(f"separator: {self.separator!r} contains the quote. Choose another, or set quote: none.")
        if self.comment is not None and not self.comment.strip():
            raise UsageError("comment: it is blank. Give the characters that start a comment line, such as '#'.")
        if len(self.widths) > MAX_COLUMNS or not all(isinstance(n, int) and n > 0 for n in self.widths):
            raise UsageError("widths: give each field's width as a positive number, such as 8, 20, 6.")
        if self.widths and (self.separator or self.format):
            raise UsageError("widths: fixed-width text has no separator and no other format. Remove one of them.")

    @property
    def encodings(self) -> tuple[str, ...]:
        return (self.encoding,) if isinstance(self.encoding, str) else tuple(self.encoding or ())

    @property
    def declared(self) -> dict[str, DeclaredType]:
        return {column: parse_declaration(column, text) for column, text in self.columns.items()}

    @property
    def field_separator(self) -> str | None:
        """The separator's characters. Empty for a file with one column, and None if it is to be detected."""
        if self.separator is None:
            return None
        return "" if self.separator == "none" else _NAMED_SEPARATORS.get(self.separator, self.separator)

    @property
    def checks_totals(self) -> bool:
        return self.totals != "load" and self.skip_footer != 0

    @property
    def quote_mark(self) -> str:
        return {None: '"', "none": ""}.get(self.quote, self.quote or "")


def option(name: str, value: object = "") -> str:
    """An option for a message, both as a feed's key and as a flag: `skip_rows: 2` (--skip-rows 2)."""
    return options_text({name: value})


def options_text(values: Mapping[str, object]) -> str:
    """Several options for a message, each quoted so that it can be pasted into YAML or a shell."""
    keys, flags = [], []
    for name, value in values.items():
        items = [str(item) for item in (value if isinstance(value, tuple) else (value,))]
        quoted = ", ".join(item if re.fullmatch(r"\w*", item) else json.dumps(item) for item in items)
        keys.append(f"`{name}: [{quoted}]`" if isinstance(value, tuple) else f"`{name}: {quoted}".rstrip() + "`")
        flag, argument = "--column" if name == "columns" else "--" + name.replace("_", "-"), ",".join(items)
        flags.append(f"{flag}{'=' if argument.startswith('-') else ' '}{shlex.quote(argument)}" if argument else flag)
    return f"{', '.join(keys)} ({' '.join(flags)})"


def _check_encoding(name: str) -> None:
    try:
        usable = codecs.lookup(name).name not in _NOT_FOR_DATA and "a".encode(name)
    except (LookupError, ValueError):
        usable = False
    if not usable:
        raise UsageError(f"encoding: {name!r} is not known. Use a name such as utf-8, windows-1252 or shift_jis.")

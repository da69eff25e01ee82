"""Streams records from JSON Lines, an array, concatenated objects, or an array under a key.

It uses Python's parser, because DuckDB's rounds long numbers and silently keeps only the first of two equal keys.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import msgspec

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import BadRow
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.grid import row_too_long
from snowdock.reading.options import option

_SPACE = re.compile(r"[ \t\r\n\x1e\x1a\ufeff]*")
_INVALID = re.compile("[\udc80-\udcff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_STRING_OR_OTHER = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^][{}"]++')
_COMMON_MISTAKES = {"/": "it has a comment", "'": "it has single quotes"}
_RECORDS_FIX = f"If the records are in an array under a key, name it with {option('records')}."


class _InvalidJson(Refused):
    """A syntax error. In JSON Lines it is only a bad row, whereas exceeding a limit always refuses the file."""

    def __init__(self, problem: str, line: int) -> None:
        fix = "Correct the file, or ask the sender for it again."
        super().__init__(f"the JSON is not valid ({problem})", fix=fix, line=line)


class _Faults:
    """Notes what is wrong with a record without stopping the parser, so that the record's end is still found."""

    cause = ""

    def object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            self.cause = "an object has the same key twice"
        return result

    def constant(self, name: str) -> None:
        self.cause = f"{name} is not a JSON value"


def read_records(
    text: Utf8Text, key: str | None, set_aside: Callable[[BadRow], None]
) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Yields each record with its line number and its length in characters. Bad records go to `set_aside`."""
    with text.path.open("rb") as file:
        file.seek(text.start)
        yield from _RecordParser(io.TextIOWrapper(file, encoding="utf-8", errors="surrogateescape"), set_aside).read(
            key
        )


class _RecordParser:
    def __init__(self, file: TextIO, set_aside: Callable[[BadRow], None]) -> None:
        self._file, self._set_aside = file, set_aside
        self._text, self._position, self._line = "", 0, 1
        self._may_have_bad_text = False
        self._faults = _Faults()
        # Keep a number with a fraction as it was written, because a float would round it.
        self._scan = json.JSONDecoder(
            object_pairs_hook=self._faults.object, parse_float=msgspec.Raw, parse_constant=self._faults.constant
        ).raw_decode

    def read(self, key: str | None) -> Iterator[tuple[dict[str, Any], int, int]]:
        while char := self._peek():
            if key:
                yield from self._records_under(key.split("."), key)
            elif char == "[":
                yield from self._array()
            elif record := self._record(alone_on_line=True):
                yield record

    def _array(self) -> Iterator[tuple[dict[str, Any], int, int]]:
        self._expect("[")
        if self._peek() == "]":
            self._expect("]")
            return
        while True:
            self._peek()
            if record := self._record():
                yield record
            if self._expect(",]") == "]":
                return

    def _records_under(self, path: list[str], key: str) -> Iterator[tuple[dict[str, Any], int, int]]:
        found, line = False, self._line
        self._expect("{")
        while self._peek() != "}":
            name, _ = self._value()
            self._expect(":")
            char = self._peek()
            if name == ".".join(path) and char == "[":
                yield from self._array()
                found = True
            elif name == path[0] and path[1:] and char == "{":
                yield from self._records_under(path[1:], key)
                found = True
            else:
                self._value()
            if self._peek() != "}":
                self._expect(",")
        self._expect("}")
        if not found:
            raise Refused(f"the JSON has no array under the key {key!r}", fix=f"Check {option('records')}.", line=line)

    def _record(self, *, alone_on_line: bool = False) -> tuple[dict[str, Any], int, int] | None:
        line = self._line
        try:
            record, text = self._value()
        except _InvalidJson as refusal:
            if not (alone_on_line and (skipped := self._skip_line())):
                raise
            self._set_aside(BadRow(line, refusal.cause, skipped))
            return None
        fix = ""
        if type(record) is not dict:
            cause = "the JSON record is not an object"
            fix = (
                f"Ask the sender for an object for each row, or set {option('format', 'text')} to load the file whole."
            )
        else:
            cause = self._faults.cause
            if not cause and self._may_have_bad_text:
                cause = _bad_text_cause(record, text)
            if len(text) > 2 * limits.MAX_JSON_DEPTH and _depth(text) > limits.MAX_JSON_DEPTH:
                raise _too_deep(line)
        if cause:
            self._set_aside(BadRow(line, cause, text, fix))
            return None
        return record, line, len(text)

    def _value(self) -> tuple[Any, str]:
        while True:
            self._faults.cause = ""
            try:
                value, end = self._scan(self._text, self._position)
                if type(value) is dict or end + 32 < len(self._text) or not self._read_more():
                    break
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._position, error.pos)
                cut = error.pos > len(self._text) - 32 or _is_unterminated_string(error)
                if not (cut and self._read_more()):
                    if error.pos == len(self._text) or _is_unterminated_string(error):
                        raise _InvalidJson("it is cut short", line) from error
                    raise _InvalidJson(self._problem(error), line) from error
            except RecursionError as error:
                raise _too_deep(self._line) from error
            except ValueError as error:
                raise _InvalidJson("a number has thousands of digits", self._line) from error
        text = self._text[self._position : end]
        if len(text) > limits.MAX_ROW_BYTES:
            raise row_too_long(self._line, _RECORDS_FIX)
        self._position = end
        self._line += text.count("\n")
        return value, text

    def _problem(self, error: json.JSONDecodeError) -> str:
        before, after = self._text[max(0, error.pos - 200) : error.pos].rstrip(), self._text[error.pos :][:3]
        if before.endswith(",") and after.startswith(("]", "}")):
            return "a comma follows the last item"
        return _COMMON_MISTAKES.get(after[:1]) or error.msg.removesuffix(" at")

    def _skip_line(self) -> str:
        """Skips a broken line of JSON Lines and returns it. Nothing is skipped if the next line starts no record."""
        while (
            not (rest := re.compile(r"(.*)\n\s*?(?<=\n)(\S)").match(self._text, self._position)) and self._read_more()
        ):
            pass
        if rest and rest[2] != "{":
            return ""
        text = rest[1] if rest else self._text[self._position :].rstrip()
        self._position += len(text)
        return text

    def _read_more(self) -> bool:
        pending = len(self._text) - self._position
        if pending > limits.MAX_ROW_BYTES:
            raise row_too_long(self._line, _RECORDS_FIX)
        more = self._file.read(max(1 << 18, pending))
        if more:
            self._text, self._position = self._text[self._position :] + more, 0
            invalid = not self._text.isascii() and _INVALID.search(self._text)
            self._may_have_bad_text = bool(invalid or _SURROGATE_ESCAPE.search(self._text))
        return bool(more)

    def _peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            assert space
            self._position = space.end()
            self._line += space[0].count("\n")
            if self._position < len(self._text):
                return self._text[self._position]
            if not self._read_more():
                return ""

    def _expect(self, marks: str) -> str:
        char = self._peek()
        if not char or char not in marks:
            problem = f"Expecting {' or '.join(map(repr, marks))}" if char else "it is cut short"
            raise _InvalidJson(problem, self._line)
        self._position += 1
        return char


def _is_unterminated_string(error: json.JSONDecodeError) -> bool:
    """The json module has no code for this error, so its wording is all there is to go by."""
    return error.msg.startswith("Unterminated")


def _bad_text_cause(record: dict[str, Any], text: str) -> str:
    try:
        msgspec.json.encode(record)
    except UnicodeError:
        return "the text has a byte that is not valid" if _INVALID.search(text) else "a \\u escape is half a character"
    return ""


def _depth(text: str) -> int:
    """The deepest nesting, or 0 if there are too few brackets to exceed the limit."""
    if text.count("[") + text.count("{") <= limits.MAX_JSON_DEPTH:
        return 0
    depth = deepest = 0
    for bracket in _STRING_OR_OTHER.sub("", text):
        depth += 1 if bracket in "[{" else -1
        deepest = max(deepest, depth)
    return deepest


def _too_deep(line: int) -> Refused:
    cause = f"the JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels"
    return Refused(cause, fix="Ask the sender to flatten it.", line=line)

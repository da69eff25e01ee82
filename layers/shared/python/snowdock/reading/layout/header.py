"""Finds the header among a table's first rows, and the titles above it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from snowdock.errors import Refused
from snowdock.reading.context import Job
from snowdock.reading.formats.csv.dialect import Record
from snowdock.reading.layout.cell_types import PAGE, RULE, WORD, Looks, column_looks, compare, look, usual_length
from snowdock.reading.names import loosely
from snowdock.reading.options import option

_MOST_TITLES = 60
_SAMPLE = 20
_YEAR = re.compile(r"(19|20)\d\d")
_SENTENCE = re.compile(r"\w: \w+ \w|( \S+){2}[.!]$|( \S+){7}")
_TITLE = re.compile(r".+ [A-Za-z]{3,9} \d\d?,(19|20)\d\d|[^,]+,(Inc|Ltd|LLC)\.?")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%‰$€£¥#]|°.?|[kmcµn]?(g|m|l|s|w|wh|v|pa|hz)[²³23]?(/\w+)?|t|h|min|sec|days?|pcs|units?|lbs?|ft"
    r"|eur|usd|gbp|chf|jpy",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    titles: list[Record]
    rows: list[Record]
    """Empty if the file has no header."""
    cells: list[str]
    body: list[Record]
    """The sampled rows below it that are not blank."""


def find_header(records: Sequence[Record], job: Job, line_of: Callable[[Record], int]) -> Header:
    return _Finder(records, job, line_of).header()


def starts_table(row: Record, below: Sequence[Record]) -> bool:
    """Whether the row is a line of words over columns of numbers, dates or codes."""
    alike, unlike = compare(row, column_looks(below))
    return unlike > 0 and not alike and len(row.filled) > 1


class _Finder:
    def __init__(self, records: Sequence[Record], job: Job, line_of: Callable[[Record], int]) -> None:
        self.rows = [record for record in records if record.filled]
        self.job, self.options, self.line_of = job, job.options, line_of
        known = [*(column.name for column in job.table_schema.columns), *self.options.columns, *self.options.names]
        self.known = {loosely(name) for name in known}

    def header(self) -> Header:
        first = self._first_row() if self.options.skip_rows is None else 0
        count = self.options.header_rows
        if count is None and self.options.skip_rows is None:
            first = self._past_lone_title(first)
        if count is None:
            first, count = self._header_rows(first)
        elif count > 1 and first and self.options.skip_rows is None and self._groups(first - 1):
            first -= 1
        rows, body = self.rows[first : first + count], self.rows[first + count :]
        cells = self._cells(rows) if rows else [""] * usual_length(body)
        if rows and body and all(RULE.fullmatch(cell) for cell in body[0].filled):
            rows, body = [*rows, body[0]], body[1:]
        return Header(self.rows[:first], rows, cells, body)

    def _below(self, index: int) -> list[Record]:
        """The rows under this one, as far as a blank row, after which another table may stand."""
        below = self.rows[index + 1 : index + 1 + _SAMPLE]
        gaps = [n for n in range(len(below)) if self._after_blank(index + 1 + n)]
        return below if gaps[:2] == [0, 1] else below[: next(filter(None, gaps), None)]

    def _after_blank(self, index: int) -> bool:
        return index > 0 and self.rows[index].start > self.rows[index - 1].end

    def _first_row(self) -> int:
        """The header is the first row that spans the table, unless a surer one follows what is only a preamble."""
        tags = [row.cells[0] for row in self.rows[:3]]
        if tags[0] in ("H", "HDR") and tags[1:] in (["D", "D"], ["DTL", "DTL"]):
            return 1
        if details := self._details():
            return details
        first = None
        for index, row in enumerate(self.rows[:_MOST_TITLES]):
            if first is not None and _is_table(self.rows[first:index], row):
                break
            if first is None:
                if self._spans(index) and not self._is_title(index):
                    first = index
                    if self._named(row.cells):
                        break
            elif self._stands_out(index) and self._spans(index) and self._is_proven(index):
                first = index
                if self._named(row.cells):
                    break
        return first if first and self._is_header_below_titles(first) else 0

    def _details(self) -> int:
        """How many rows such as `Account,1234` stand apart above a wider table, as on a bank statement."""
        count = next((n for n, row in enumerate(self.rows[:_SAMPLE]) if len(row.filled) > 2), 0)
        pairs = [row.filled for row in self.rows[:count] if len(row.filled) == 2]
        if not (pairs and self._after_blank(count) and all(look(label) == WORD for label, _ in pairs)):
            return 0
        # A table of two columns would start with a header, and hold values of one kind.
        kinds = [look(value) for _, value in pairs]
        return count if kinds[0] != WORD and WORD in kinds and self._spans(count) and self._is_proven(count) else 0

    def _past_lone_title(self, first: int) -> int:
        """A title of one cell, right above a header that has one column or no rows, may be a header itself."""
        row, below = self.rows[first], self._below(first)
        if self._named(row.cells):
            return first
        if first and not below and len(self.rows[first - 1].cells) == 1 and not self._after_blank(first):
            if len(row.cells) == 2 or self._named(self.rows[0].cells):
                fix = f"Set {option('skip_rows')} to skip the title, or {option('separator', 'none')} for one column."
                raise Refused("the last row may be a header below a title, or a value", fix=fix, line=self.line_of(row))
            self.job.notices.append(
                "The file was read as a title and a header, with no rows. "
                f"If it is a list of values, set {option('separator', 'none')}."
            )
        elif below and all(len(other.filled) == 1 == other.extent for other in (row, *below)):
            if self._named(below[0].cells):
                return first + 1
            worded = " " in row.cells[0] and all(look(other.cells[0]) == WORD for other in (row, below[0]))
            values = len(below) > 1 and all(look(other.cells[0]) != WORD for other in below[1:])
            if worded and values and column_looks(below[1:]):
                fix = f"Set {option('skip_rows')} to skip the title, or {option('header_rows', 1)} if it is a value."
                raise Refused("the row may be a header below a title, or a value", fix=fix, line=self.line_of(below[0]))
        return first

    def _is_title(self, index: int) -> bool:
        """Whether the row reads as a title or a detail, however wide it is, and the rows below do not."""
        row, below = self.rows[index], self._below(index)
        if len(row.filled) != 2 or not below or self._named(row.cells):
            return False
        label, value = row.filled
        if label.endswith(":") and not value.endswith(":"):
            return not all(other.filled[0].endswith(":") for other in below)
        if _TITLE.fullmatch(f"{label},{value}") or PAGE.fullmatch(value):
            return look(below[0].filled[-1]) == WORD and not _TITLE.fullmatch(",".join(below[0].filled))
        dated = look(label) == WORD and look(value) == "date" and self._after_blank(index + 1)
        return dated and not self._after_blank(min(index + 2, len(self.rows) - 1)) and not column_looks(below)

    def _stands_out(self, index: int) -> bool:
        """Whether the row is set apart from those above: by a blank row, by being fuller, or by being all words."""
        row, above = self.rows[index], self.rows[index - 1]
        looks = column_looks(self._below(index))
        if self._after_blank(index):
            return True
        if len(row.filled) > max(len(other.filled) for other in self.rows[:index]):
            # A header that leaves a column unnamed is no title, even over a row with one word among numbers.
            return row.extent > above.extent or compare(row, looks)[1] > 1
        dated = any(look(cell) in ("number", "date") for cell in above.filled) and not compare(above, looks)[0]
        return dated and len(set(row.filled)) == row.extent and not all(map(_UNIT.fullmatch, row.filled[1:]))

    def _spans(self, index: int) -> bool:
        row, below = self.rows[index], self.rows[index + 1 : index + 1 + _SAMPLE]
        if not below:
            return len(row.filled) > 1
        near = self._below(index)
        fitting = [other for other in near if other.extent <= len(row.cells) and row.extent <= len(other.cells)]
        used = max(sorted(other.extent for other in below)[len(below) // 2], *(other.extent for other in fitting), 0)
        margin = min(other.cells.index(other.filled[0]) for other in (row, *below))
        index_column = len(row.filled) == used - 1 and not row.cells[0]
        full = len(row.filled) * 2 > used - margin or index_column
        return full and (len(fitting) * 2 >= len(near) or (len(row.filled) > 1 and self._named(row.cells)))

    def _named(self, cells: list[str]) -> bool:
        """Whether these are the names of columns that the table or the options already have."""
        names = [loosely(cell) for cell in cells if cell] if self.known else []
        return sum(name in self.known for name in names) * 2 > len(names)

    def _is_proven(self, index: int) -> bool:
        row = self.rows[index]
        alike, unlike = self._compare(index)
        return self._named(row.cells) or (unlike > 0 and not alike and bool(self._below(index)))

    def _compare(self, index: int, looks: Looks | None = None) -> tuple[int, int]:
        """As `compare`, but a run of years is a run of headings, unless the columns hold years themselves."""
        row, below = self.rows[index], self._below(index)
        looks = column_looks(below) if looks is None else looks
        alike, unlike = compare(row, looks)
        years = [n for n in looks if _YEAR.fullmatch(row.cell(n))]
        distinct = len({row.cell(n) for n in years}) == len(years) == alike and len(years) + unlike > 1
        if distinct and not any(_YEAR.fullmatch(other.cell(n)) for other in below for n in years):
            return 0, alike + unlike
        return alike, unlike

    def _is_header_below_titles(self, index: int) -> bool:
        row, titles = self.rows[index], self.rows[:index]
        if any(title.badly_quoted and len(title.cells) == len(row.cells) for title in titles):
            return False
        if sum(look(title.cell(0)) == "number" and len(title.filled) > 1 for title in titles) > 1:
            return False
        kinds = [look(cell) for cell in row.cells]
        if "number" in kinds and kinds == [look(cell) for cell in titles[-1].cells] and not self._after_blank(index):
            return False
        if self._is_proven(index) or self.options.header_rows == 0 or self._groups(index - 1):
            return True
        if any(look(cell) != WORD for cell in row.filled) or len(row.filled) < 2:
            return False
        # With no typed column to prove the header, the titles themselves must look like titles.
        if any(map(self._is_title, range(index))):
            return True
        lone = all(len(title.filled) == 1 for title in titles)
        wordy = " " in titles[0].filled[0] or len(titles[0].cells) == len(row.cells) or len(titles) > 1
        return (lone and wordy) or (self._after_blank(index) and (lone or len(titles) > 1))

    def _header_rows(self, first: int) -> tuple[int, int]:
        row = self.rows[first]
        if first and self._groups(first - 1):
            return first - 1, 2
        if self._has_second_row(first):
            return first, 2
        if self._named(row.cells):
            return first, 1
        if len(row.cells) == 1 and _SENTENCE.search(row.cells[0]) and usual_length(self.rows) == 1:
            fix = f"Set {option('format', 'text')} to load the file as one row, or {option('header_rows')} for a list."
            raise Refused("the text starts with a sentence and has no columns", fix=fix, line=self.line_of(row))
        alike, unlike = self._compare(first)
        if not self._below(first):
            alike = sum(look(cell) != WORD and not _YEAR.fullmatch(cell) for cell in row.filled)
        if alike and unlike and alike >= unlike:
            raise self._unsure(row, "it may be a header or a row of values", "1 if it is the header, or 0")
        numbered = bool(self.job.table_schema.columns) and all(re.fullmatch(r"column\d+", name) for name in self.known)
        if (alike and not unlike) or (not unlike and (numbered or self.options.names)):
            return first, 0
        return first, int(bool(unlike) or not self._is_like_those_below(first))

    def _is_like_those_below(self, index: int) -> bool:
        """For a row with nothing to show over the typed columns: whether its nulls or its codes are those of data."""
        row, below = self.rows[index], self._below(index)
        over_typed = [row.cell(n) for n in column_looks(below) if n]
        codes = [
            cell
            for n, cell in enumerate(row.cells)
            if re.search(r"\d", cell) and cell == cell.upper() and {_mask(r.cell(n)) for r in below} == {_mask(cell)}
        ]
        if any(cell and cell != "NA" for cell in over_typed) or any(len(cell) > 4 for cell in codes):
            return True
        if over_typed or codes:
            raise self._unsure(row, "it may be a header or a row of values", "1 if it is the header, or 0")
        return False

    def _groups(self, index: int) -> bool:
        """Whether this row names groups of the columns in the next, as merged cells do."""
        upper, lower = self.rows[index], self.rows[index + 1]
        starts = [n for n, cell in enumerate(upper.cells) if cell]
        if self._after_blank(index + 1) or len(upper.cells) != len(lower.cells) or starts == [0]:
            return False
        if any(cell.endswith(":") for cell in upper.filled) or compare(lower, column_looks(self._below(index + 1)))[0]:
            return False
        spans = [stop - start for start, stop in zip(starts, [*starts[1:], lower.extent], strict=True)]
        needed = len(set(lower.filled)) < len(lower.filled) or any(not lower.cells[n] for n in starts)
        return (needed or min(spans) > 1) and self._is_proven(index + 1)

    def _has_second_row(self, first: int) -> bool:
        """Whether the row under the header holds units or subheadings."""
        if len(self.rows) < first + 3 or self._after_blank(first + 1):
            return False
        upper, lower = self.rows[first : first + 2]
        looks = column_looks(self._below(first + 1))
        alike, unlike = self._compare(first + 1, looks)
        unnamed = len(upper.filled) > 1 and len(upper.filled) * 2 <= len(set(lower.filled)) == len(upper.cells)
        if unnamed and not looks:
            if self._named(self._join([upper, lower])):
                return True
            raise self._unsure(lower, "half of the columns have no name above this row", "2 to join it, or 1")
        if alike or not unlike or len(upper.cells) != len(lower.cells) or lower.cells == upper.cells:
            return False
        if all(RULE.fullmatch(cell) for cell in lower.filled):
            return False
        units = all(_UNIT.fullmatch(cell) for cell in lower.filled) and len(upper.cells) > 1
        incomplete = len(set(upper.cells[1 : lower.extent]) - {"", upper.cells[0]}) < lower.extent - 1
        if units or (incomplete and unlike > 1) or self._named(self._join([upper, lower])):
            return True
        words = {lower.cell(n) for n in looks} - {""}
        if unlike > 1 and len(words) == unlike and not self._named(upper.cells):
            raise self._unsure(lower, "it has words where the rows below have numbers or dates", "2 to join it, or 1")
        return False

    def _unsure(self, row: Record, why: str, choices: str) -> Refused:
        fix = f"Set {option('header_rows')} to {choices}; {option('skip_rows')} skips lines above the header."
        return Refused(f"where the header ends is not clear: {why}", fix=fix, line=self.line_of(row))

    def _cells(self, rows: list[Record]) -> list[str]:
        """Several rows are joined, unless one of them alone has the names that the table knows."""
        joined = self._join(rows)
        if len(rows) > 1 and not all(loosely(cell) in self.known for cell in joined):
            return next((row.cells for row in rows if all(loosely(cell) in self.known for cell in row.cells)), joined)
        return joined

    @staticmethod
    def _join(rows: list[Record]) -> list[str]:
        cells = [rows[-1].cell(n) for n in range(max(len(row.cells) for row in rows))]
        for row in reversed(rows[:-1]):
            group = ""
            for n, cell in enumerate(cells):
                group = row.cell(n) or (group if cell else "")
                cells[n] = f"{group} {cell}".strip()
        return cells


def _mask(cell: str) -> str:
    return re.sub(r"[^\W\d]", "A", re.sub(r"\d+", "9", cell))


def _is_table(rows: list[Record], following: Record) -> bool:
    """Whether these rows are a table of their own, and not a list of details such as `Exported by:,Ann`."""
    if len(rows) < 2 or any(row.filled[0].endswith(":") for row in rows[:2]):
        return False
    if len(rows[0].filled) > 2 or following.extent <= 2:
        return len(rows[1].filled) > 1 or len(rows) > 2
    looks = column_looks(rows[1:])
    alike = all(compare(row, looks) == (len(looks), 0) for row in rows[1:])
    return 0 in looks or (len(rows) > 3 and bool(looks) and alike) or len(rows) > 15

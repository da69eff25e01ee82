"""The keys of a table's learned hints: what the reader remembers from one file to the next.

These keys and their values are stored format. If one changes, existing tables forget what they have learned, and their
next files may be read differently.
"""

from collections.abc import Mapping

ENCODING = "encoding"
"""The most recent encoding that was not Unicode, such as `cp1250`."""
TRAILER_EXTRA_LINES = "trailer"
"""How many lines a trailer counts besides the data rows: `0`, `1` or `2`, or `uncounted`. Empty if forgotten."""
TRAILER_SUM_PREFIX = "trailer-sum:"
"""Followed by a column's name. The value is `yes` if the sender's trailer gives that column's sum, or else empty."""
UNLABELLED_TOTALS = "totals-unlabelled"
"""The value is `yes`: the sender has written a total with no label, so a later row with none is in doubt."""
HEADERLESS_WIDTH = "fields"
"""The number of columns in files that have no header."""
HEADER_PREFIX = "name:"
"""Followed by a header in lower case. The value is its column name, where the header alone does not determine that."""
EXACT_HEADER_PREFIX = "case:"
"""Followed by a header as written, which once appeared beside one that differed only in case. The value is as above."""


def skipped_row(kind: str) -> str:
    """The value is `yes`: a row of this kind, such as `totals`, has gone to the rejects table with a notice."""
    return f"skipped:{kind}"


def promises(hints: Mapping[str, str]) -> dict[str, str]:
    """The hints that every later file must live up to: a trailer's count and its sums."""
    return {
        key: value
        for key, value in hints.items()
        if value and (key == TRAILER_EXTRA_LINES or key.startswith(TRAILER_SUM_PREFIX))
    }


def date_order(column: str) -> str:
    """The value is `dmy` or `mdy`."""
    return f"order:{column}"


def date_separators(column: str) -> str:
    """The value is the separators, such as `./`, of the dates that proved the date order."""
    return f"order-marks:{column}"


def decimal_mark(column: str) -> str:
    """The value is `.` or `,`."""
    return f"mark:{column}"


def decimal_mark_separator(column: str) -> str:
    """The value is the field separator of the file that proved the decimal mark."""
    return f"mark-separator:{column}"


def null_words(column: str) -> str:
    """The value is `yes`: words such as NULL were loaded as null while the column had no type."""
    return f"null-words:{column}"


def rests_on(column: str) -> str:
    """The value is a digest of each file whose rows depend on the column's notation, or `many`, as it is if absent."""
    return f"rests-on:{column}"


def text_state(column: str) -> str:
    """The value is `final` for a column that stays text, or else made-up values that are in doubt as its own are.

    Those are separated by spaces. A text column that a release before this key made has no value.
    """
    return f"text:{column}"


def digits(column: str) -> str:
    """The value is `other` once a whole number has come in any form but plain digits, such as `1,000` or `12.0`.

    It is `plain` for a merge key that has had only plain digits from the start.
    """
    return f"digits:{column}"

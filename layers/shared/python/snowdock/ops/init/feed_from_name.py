"""Proposes a feed's name and path pattern from the name of one sample file."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from snowdock.config.feeds import OWN_FOLDER
from snowdock.config.paths import DATE_FORMATS, MAX_WILDCARDS

_EXTENSIONS = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{0,6})?(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)
_DATE = re.compile(r"(?<![0-9])([0-9]{4}([-_.])[0-9]{2}\2[0-9]{2}|[0-9]{2}([-_.])[0-9]{2}\3[0-9]{4}|[0-9]{8})")
_ORDERS = (("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y"))
_MONTH = (
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_DAY = r"(mon|tues|wednes|thurs|fri|satur|sun)day"
# What probably changes from one file to the next, and so becomes a wildcard:
# a word that starts with a digit, a long number at a word's end, an id in hexadecimal, a month or a weekday.
_VARYING_PART = re.compile(
    rf"(?<![^\W_])([0-9][^\W_]*|(?=[a-f]*[0-9])[0-9a-f]{{8,}}|{_MONTH}|{_DAY})(?![^\W_])|[0-9]{{2,}}", re.IGNORECASE
)


@dataclass(frozen=True)
class ProposedFeed:
    name: str
    path: str
    may_repeat: bool
    """Nothing in the name seems to change, so the sender's next file may have the same one."""


def propose_feed(file_name: str) -> ProposedFeed:
    stem = _EXTENSIONS.sub("", file_name, count=1) or file_name  # a dot file matches only a path with its dot
    before, day, after = _split_at_date(stem)
    feed = _feed_name(_VARYING_PART.sub(" ", f"{before} {after}"))
    name = _with_wildcards(before) + day + _with_wildcards(after)
    may_repeat = name == stem
    if may_repeat or name.count("*") >= MAX_WILDCARDS:
        # An exact name would need a mode, and one sample cannot show whether the next file adds to it or replaces it.
        name = re.split(r"[*{]", name)[0] + "*"
    return ProposedFeed(feed, f"{feed}/{name}{file_name[len(stem) :]}", may_repeat)


def _split_at_date(stem: str) -> tuple[str, str, str]:
    """Gives the text before the date, its placeholder and the text after. Ignores an ambiguous date, as 03-04-2031."""
    for found in _DATE.finditer(stem):
        separator = found[2] or found[3] or ""
        formats = [date_format for order in _ORDERS if _is_date(found[0], date_format := separator.join(order))]
        if formats and (len(formats) == 1 or formats[0].startswith("%Y")):
            placeholder = "{date}" if formats[0] in DATE_FORMATS else f"{{date:{formats[0]}}}"
            return stem[: found.start()], placeholder, stem[found.end() :]
    return stem, "", ""


def _is_date(text: str, date_format: str) -> bool:
    try:
        day = datetime.strptime(text, date_format)
    except ValueError:
        return False
    return 1990 <= day.year < 2100 and day.strftime(date_format) == text


def _with_wildcards(text: str) -> str:
    wild = _VARYING_PART.sub("*", re.sub(r"[{}]", "*", text))
    return re.sub(r"\*([-_.: ]*\*)+", "*", wild)


def _feed_name(text: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    name = "_".join(word for word in re.findall(r"[a-z][a-z0-9]*", unaccented) if word != "t")[:64]
    return "files" if name in ("", OWN_FOLDER.rstrip("/"), "null", "true", "false") else name

"""What a sample's name says of the names that its sender will use."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from snowdock.config.feeds import OWN_FOLDER
from snowdock.config.paths import DATE_SPELLINGS, MAX_WILDCARDS

_EXTENSIONS = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{0,6})?(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)
_DATE = re.compile(r"(?<![0-9])([0-9]{4}([-_.])[0-9]{2}\2[0-9]{2}|[0-9]{2}([-_.])[0-9]{2}\3[0-9]{4}|[0-9]{8})")
_ORDERS = (("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y"))
_MONTH = (
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_DAY = r"(mon|tues|wednes|thurs|fri|satur|sun)day"
# A word that starts with a digit, a long number at a word's end, an id in hexadecimal, a month or a weekday.
_CHANGING = re.compile(
    rf"(?<![^\W_])([0-9][^\W_]*|(?=[a-f]*[0-9])[0-9a-f]{{8,}}|{_MONTH}|{_DAY})(?![^\W_])|[0-9]{{2,}}", re.IGNORECASE
)


@dataclass(frozen=True)
class Naming:
    feed: str
    path: str
    may_repeat: bool
    """Nothing in the name seems to change, so the sender's next file may have the same one."""


def propose_naming(file_name: str) -> Naming:
    stem = _EXTENSIONS.sub("", file_name, count=1)
    before, day, after = _split_at_date(stem)
    feed = _feed_name(_CHANGING.sub(" ", f"{before} {after}"))
    name = _generalised(before) + day + _generalised(after)
    may_repeat = name == stem
    if may_repeat or name.count("*") >= MAX_WILDCARDS:
        # An exact name would need a mode, and one sample cannot show whether the next file adds to it or replaces it.
        name = re.split(r"[*{]", name)[0] + "*"
    return Naming(feed, f"{feed}/{name}{file_name[len(stem) :]}", may_repeat)


def _split_at_date(stem: str) -> tuple[str, str, str]:
    """A date counts only if it can be read in one way: 03-04-2031 cannot."""
    for found in _DATE.finditer(stem):
        mark = found[2] or found[3] or ""
        forms = [form for order in _ORDERS if _is_date(found[0], form := mark.join(order))]
        if forms and (len(forms) == 1 or forms[0].startswith("%Y")):
            placeholder = "{date}" if forms[0] in DATE_SPELLINGS else f"{{date:{forms[0]}}}"
            return stem[: found.start()], placeholder, stem[found.end() :]
    return stem, "", ""


def _is_date(text: str, form: str) -> bool:
    try:
        day = datetime.strptime(text, form)
    except ValueError:
        return False
    return 1990 <= day.year < 2100 and day.strftime(form) == text


def _generalised(text: str) -> str:
    wild = _CHANGING.sub("*", re.sub(r"[{}]", "*", text))
    return re.sub(r"\*([-_.: ]*\*)+", "*", wild)


def _feed_name(text: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    name = "_".join(word for word in re.findall(r"[a-z][a-z0-9]*", unaccented) if word != "t")[:64]
    return "files" if name in ("", OWN_FOLDER.rstrip("/"), "null", "true", "false") else name

"""Scores how unlike real writing a text is, so that the readings of the same bytes can be compared."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

from snowdock.reading.encoding.alphabets import is_east_asian, letter_cost

_VOWELS = "aeiouyæøœıаеиоуыэюяієәөүұαεηιουω"

# Patterns in the kinds of character that `_kind` gives, with the cost of each in bits.
_ODD_KINDS = {
    r"[lf][ALF]|a[LF]": 9,  # a capital inside a word
    r"[ALF][LF][alf]|[ALF][ALF][lf]|[LF]A[alf]": 6,  # capitals that turn into small letters
    r"[aAlLß][fFu]|[fFu][aAlLß]|[fF]u|u[fF]": 9,  # two scripts in one word
    r"[alLfFu]e|e[alLfFu]": 6,
    r"Ae|eA": 3,
    r"[aAlLßfFu][$.]+[aAlLßfFu]": 7,  # a symbol inside a word
    r"\$[aAlLßfFue]|[aAlLßfFue]\$|[$.'][$.']": 3,
    r"\$[al]": 5,  # a symbol in place of a word's first letter
    r"[lLß][lLß]": 2,  # Latin scripts put plain letters between accented ones
    r"[lLß]{3}": 4,
    r"[ 0][fFuLß][ 0]|0l[ 0]| l0": 7,  # a letter alone
    r" [le] ": 2,
    r"[ 0$.'][m]": 10,  # an accent with no letter
}
# The same for vowels (v) and consonants (c). Those beyond ASCII are capitals.
_ODD_SOUNDS = {
    r"[cC]{2}C|[cC]C[cC]|C[cC]{2}": 2,
    r"[vV]{2}V|[vV]V[vV]|V[vV]{2}": 3,
    r"[vV]V|V[vV]": 1,
    r" c*C[cC]* ": 3,
}
# Letters where their spelling rules do not allow them, such as a final form inside a word.
_MISPLACED = re.compile(
    r"\b[ьыъßðğąęůěńőűņėųςךםןףץةىะาำๆｧ-ｰ]|[ςךםןףץةى]\w|\w[כמנצõñ]\b|\wþ(?![óú])|iæ\b|œ(?![uidlt])"
    r"|[°®™²³]\w\w|[аеиоуыэюяіьъ][ьыъ]|(?<![ｳｶ-ﾄﾊ-ﾎ])ﾞ|(?<![ﾊ-ﾎ])ﾟ|[เแโใไ](?![ก-ฮ])|(?<![ก-ฮ])[ัิ-ู็]"
)
_MISPLACED_COST = 7
_ASCII = re.compile(r"[\0-\x7f]+")


class _Translation(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self._translate = translate

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._translate(chr(code)))


def _kind(char: str) -> str:
    """a: ASCII letter, l: other Latin, f: Greek or Cyrillic, u: with no capitals, e: East Asian, m: accent, $: symbol.

    A capital gives a capital. An apostrophe or dash gives ', and other punctuation a full stop.
    """
    category = unicodedata.category(char)
    if char.isascii() and not char.isalpha():
        return "0" if char.isdigit() else " "
    if is_east_asian(char):
        return " " if category[0] != "L" else "u" if "ｦ" <= char <= "ﾟ" else "e"
    if char in "’´–—·\xa0\u200c":
        return "'"
    if category[0] == "M":
        return "m"
    if category[0] != "L" or char in "ºªµƒˆˇ":
        return "." if char in "‘“”„«»…¿¡ºª°®™²³µ،؛؟" else "$"
    if char == "ß":  # it stands among capitals too
        return char
    if category not in ("Ll", "Lu"):
        return "u"
    kind = "a" if char.isascii() else "f" if "\u0370" <= char < "\u0530" else "l"
    return kind.upper() if char.isupper() else kind


def _sound(char: str) -> str:
    if (kind := _kind(char)) not in "aAlLßfF":
        return "" if kind == "m" else " "
    sound = "v" if unicodedata.normalize("NFD", char.lower())[0] in _VOWELS and char not in "йЙўЎ" else "c"
    return sound if char.isascii() else sound.upper()


_RULES = [
    (_Translation(translate), [(re.compile(f"(?=(?:{pattern})).").findall, cost) for pattern, cost in odd.items()])
    for translate, odd in ((_kind, _ODD_KINDS), (_sound, _ODD_SOUNDS))
]


def cost_of_letters(text: str) -> float:
    """In bits. It is high if no one language uses these characters together."""
    return letter_cost(Counter(_ASCII.sub("", text)))


def cost_of_spelling(text: str) -> float:
    """In bits. It is high if the characters stand where no language would put them."""
    total = _MISPLACED_COST * len(_MISPLACED.findall(text.lower()))
    for table, patterns in _RULES:
        shape = f" {text} ".translate(table)
        total += sum(cost * len(find(shape)) for find, cost in patterns)
    return total

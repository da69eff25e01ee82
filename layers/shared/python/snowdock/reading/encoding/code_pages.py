"""Chooses the code page of text that is not Unicode, by reading it in each and comparing the results."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

from snowdock.reading.encoding.plausibility import cost_of_letters, cost_of_spelling

# By how much, in bits, an encoding must fit better than Windows-1252 to be chosen: the rarer, the more.
_HANDICAPS = {
    name: handicap
    for handicap, names in {
        0: "cp1252",
        4: "cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 cp932 cp949 gb18030 big5hkscs",
        6: "iso8859-15 iso8859-2 cp850 cp437 cp852 cp866 koi8-r mac-roman euc_jis_2004 cp1258",
        8: "iso8859-5 iso8859-6 iso8859-7 iso8859-8 iso8859-13 koi8-u mac-cyrillic cp857 cp858 cp862 cp737 cp775",
        11: "iso8859-3 iso8859-4 iso8859-10 iso8859-14 iso8859-16 mac-greek mac-iceland mac-latin2 mac-turkish johab "
        "cp720 cp855 cp856 cp860 cp861 cp863 cp864 cp865 cp869 cp1006 cp1125 koi8-t kz1048 ptcp154 hp-roman8",
    }.items()
    for name in names.split()
}
_PREVIOUS_HANDICAP = -6
_FINALIST_BITS = 60
_CHARDET_WEIGHT = 3.0
_SLIGHT_LEAD_BITS, _CLEAR_LEAD_BITS = 2, 5
_USUAL_CHARDET_SCORE = 0.15
_GIBBERISH_BITS_PER_BYTE = 4


@dataclass(frozen=True)
class CodePageChoice:
    encoding: str
    is_clear: bool
    rival: str | None = None
    """If the choice is not clear: an encoding that gives other text, and fits about as well."""


@dataclass
class _Candidate:
    encoding: str
    text: str
    handicap: int
    cost: float
    """Of its letters and its spelling, in bits."""
    pair_cost: float = 0
    """Of its pairs of letters, as chardet judges them."""


def choose_code_page(sample: bytes, previous: str | None) -> CodePageChoice:
    """`sample` is the file's words that are not ASCII. `previous` is the encoding of the table's last file."""
    candidates = _finalists(sample, previous)
    # chardet's scores are averages, so the words on which all agree would only blur them.
    words = [word for word in sample.split() if len({word.decode(one.encoding, "replace") for one in candidates}) > 1]
    disputed = b" ".join([*words, b""])
    weight = math.sqrt(min(_high_bytes(disputed), 200))
    for candidate in candidates if words else ():
        candidate.pair_cost = -weight * math.log2(0.02 + _chardet_score(disputed, candidate.encoding))
    likeliest = min(candidates, key=lambda one: one.cost + _CHARDET_WEIGHT * one.pair_cost + one.handicap)
    best = next((one for one in candidates if _is_preferred(one, likeliest, previous)), likeliest)
    rival = next((other.encoding for other in candidates if other is not best and not _rules_out(best, other)), None)
    if not rival and _lead(likeliest, best) >= _SLIGHT_LEAD_BITS:
        rival = likeliest.encoding
    is_gibberish = cost_of_spelling(best.text) >= _GIBBERISH_BITS_PER_BYTE * _high_bytes(sample)
    return CodePageChoice(best.encoding, not (rival or is_gibberish), rival)


def _is_preferred(one: _Candidate, likeliest: _Candidate, previous: str | None) -> bool:
    """Whether it is so much more to be expected that the likeliest must show real evidence against it."""
    if one.encoding not in (previous, "cp1252"):
        return one.encoding == "cp932" and likeliest.handicap > one.handicap and not _rules_out(likeliest, one)
    if likeliest.encoding.startswith(("cp125", "iso8859")):
        # These are common too, and many differ in so few letters that their lead is never wide.
        return _lead(likeliest, one) < _SLIGHT_LEAD_BITS
    return not _rules_out(likeliest, one)


def _finalists(sample: bytes, previous: str | None) -> list[_Candidate]:
    """Each distinct text that the bytes may be, under its commonest encoding, without those that are far behind."""
    handicaps = _HANDICAPS | ({previous: _PREVIOUS_HANDICAP} if previous else {})
    encodings: dict[str, str] = {}
    for name in sorted(handicaps, key=handicaps.__getitem__):
        # One stray byte must not rule out the right encoding. It is costly here, and later makes a bad row.
        encodings.setdefault(sample.decode(name, "replace"), name)
    candidates = [_Candidate(name, text, handicaps[name], cost_of_letters(text)) for text, name in encodings.items()]
    limit = math.inf
    for candidate in sorted(candidates, key=lambda candidate: candidate.cost):
        if candidate.cost <= limit:
            candidate.cost += cost_of_spelling(candidate.text)
            limit = min(limit, candidate.cost * 1.15 + _FINALIST_BITS)
    return [candidate for candidate in candidates if candidate.cost <= limit]


def _high_bytes(data: bytes) -> int:
    return sum(byte > 127 for byte in data)


def _chardet_score(sample: bytes, encoding: str) -> float:
    """How typical the pairs of letters are of a language, from 0 to 1. chardet knows few pairs of capitals."""
    import chardet

    if encoding not in _HANDICAPS:
        return 0
    text = sample.decode(encoding, "replace")
    data = text.lower().encode(encoding, "ignore")
    guesses = chardet.detect_all(data, ignore_threshold=True, include_encodings=[encoding], no_match_encoding=encoding)
    # It knows no pairs with symbols either, so those count neither for the text nor against it.
    symbols = [not char.isalpha() for char in text if not char.isascii()]
    return max(guesses[0]["confidence"], _USUAL_CHARDET_SCORE * sum(symbols) / max(1, len(symbols)))


def _lead(best: _Candidate, other: _Candidate) -> float:
    """In bits, however much or little chardet is trusted. Being the commoner encoding counts for little."""
    pairs = other.pair_cost - best.pair_cost
    rarity = _HANDICAPS.get(other.encoding, 0) - _HANDICAPS.get(best.encoding, 0)
    return other.cost - best.cost + min(pairs, _CHARDET_WEIGHT * pairs) + min(rarity / 4, rarity / 2)


def _rules_out(best: _Candidate, other: _Candidate) -> bool:
    """The more characters differ, the more the costs can be out, so the wider the lead must be."""
    return _lead(best, other) > _CLEAR_LEAD_BITS + math.sqrt((Counter(best.text) - Counter(other.text)).total())

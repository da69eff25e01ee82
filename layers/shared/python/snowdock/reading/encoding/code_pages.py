"""Guesses the code page of text that is not Unicode, with chardet and corrections for its known mistakes."""

from __future__ import annotations

import re

from snowdock.reading import hint_keys
from snowdock.reading.context import ReadContext
from snowdock.reading.options import option

# The code pages that senders' systems really write. Offering chardet rarer ones only adds wrong answers.
_CODE_PAGES = (
    *(f"cp{page}" for page in (*range(1250, 1259), 437, 850, 852, 866, 874, 932, 949)),
    *("iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "mac-roman", "gb18030", "big5hkscs", "euc_jis_2004"),
)
_WINDOWS_1252 = "cp1252"
_MIN_CONFIDENCE = 0.1
# Character sequences that Western European languages do not have, and that suggest a wrong code page.
_ODD_IN_WESTERN = re.compile(
    r"[^\0-\x7f]{4}|[a-z][À-ÖØ-ÞŠŽŒŸ]|[^\W\d_][¡-©«-³µ¶¸¹»-¿×÷‚ƒ„†‡ˆ‰‹›˜™][^\W\d_]|[£¥¤¦¨¯¸¹³¼-¾‚ƒ†‡ˆ‰˜][^\0-\x7f]"
)
# Where Windows-1252 has ¤ and ½, ISO-8859-15 has € and œ.
_EURO_OR_LIGATURE = re.compile(rb"(?<![A-Za-z\x80-\xff])\xa4(?![A-Za-z\x80-\xff])|[A-Za-z]\xbdu[a-z]")
# Half-width katakana in cp932, where a voicing mark follows only the letters that take one.
_KATAKANA = re.compile(rb"(?:[\0-\x7f]|[\xb3\xb6-\xc4]\xde|[\xca-\xce][\xde\xdf]|[\xa1-\xdd])*+")


def guess_code_page(sample: bytes, context: ReadContext) -> tuple[str, str]:
    """Returns the encoding and the reason for it. `sample` is the file's fields that are not ASCII."""
    if _is_katakana(sample):
        return "cp932", "it has half-width katakana"
    import chardet

    guesses = chardet.detect_all(sample, ignore_threshold=True, compat_names=False, include_encodings=_CODE_PAGES)
    scores = {name: guess["confidence"] for guess in guesses if (name := guess["encoding"])}
    scores = {name: score for name, score in scores.items() if is_valid(sample, name)}
    best = max(scores, key=scores.__getitem__, default=_WINDOWS_1252)
    previous = context.table_schema.learned_hints.get(hint_keys.ENCODING)
    if previous == "iso8859-15" and re.search(rb"[\x80-\x9f]", sample):
        previous = None  # These bytes decode in ISO-8859-15, but only as control codes.
    confident = scores.get(best, 0) >= _MIN_CONFIDENCE and not _has_only_lone_letters(sample, best)
    if (best == _WINDOWS_1252 or not (confident or previous)) and _is_latin9(sample):
        return "iso8859-15", "it has that encoding's € or œ"
    if confident:
        if previous and scores.get(previous, 0) >= scores[best] * 0.8:
            best = previous
        return best, "its letters are typical of that encoding"
    if (
        previous
        and is_valid(sample, previous)
        and not (previous == _WINDOWS_1252 and _unlike_western(sample, best, scores))
    ):
        encoding, why = previous, "the table's last file had it"
    elif _unlike_western(sample, best, scores):
        encoding, why = best, "it fits better than Windows-1252"
    else:
        encoding, why = _WINDOWS_1252, "it is the most common"
    context.notices.append(
        f"The file has too few non-ASCII characters to show its encoding, so it was read as {encoding}: {why}. "
        f"If that is wrong, set {option('encoding')}."
    )
    return encoding, why


def _has_only_lone_letters(sample: bytes, encoding: str) -> bool:
    """Whether the only signs of a non-Latin alphabet are single letters.

    chardet confidently reads a lone `à` as a Russian word, but real Russian text would have longer words too.
    """
    text = sample.decode(encoding)
    foreign = re.search(r"[\u0370-\u0e7f]", text)
    return bool(foreign) and not re.search(rb"[\x80-\xff]{2}", sample)


def _is_katakana(sample: bytes) -> bool:
    """Whether the text is half-width katakana, which Japanese banks use for names and chardet cannot detect."""
    words = re.findall(rb"[\x80-\xff]+", sample)
    # Two-byte encodings have no word of odd length, and Cyrillic capitals do not span this range.
    odd = any(len(word) % 2 for word in words)
    spread = all(re.search(part, sample) for part in (rb"[\xb1\xb4-\xbf]", rb"[\xd0-\xdd]", rb"[\xde\xdf]"))
    return odd and spread and sum(map(len, words)) >= 10 and bool(_KATAKANA.fullmatch(sample))


def _is_latin9(sample: bytes) -> bool:
    """Whether the text makes sense in ISO-8859-15 and has that encoding's € or œ."""
    text = sample.decode("iso8859-15")
    odd = re.search("[\x80-\x9f]", text) or _ODD_IN_WESTERN.search(text)
    return not odd and bool(_EURO_OR_LIGATURE.search(sample))


def _unlike_western(sample: bytes, rival: str, scores: dict[str, float]) -> bool:
    """Whether Windows-1252 gives text that no Western language has, or scores far worse than `rival`."""
    if not is_valid(sample, _WINDOWS_1252):
        return True
    western = sample.decode(_WINDOWS_1252)
    if len(_ODD_IN_WESTERN.findall(western)) > len(_ODD_IN_WESTERN.findall(sample.decode(rival, "replace"))):
        return True
    letters = {char for char in western if not char.isascii()}
    # Turkish ğ, ı and ş come out as Icelandic letters, but without Icelandic's vowels.
    if rival == "cp1254" and len(letters & set("ðýþÝÞ")) > 1 and not letters & set("áéíóúæÁÉÍÓÚÆ"):
        return True
    if re.search(r"[^\0-\x7f]{4}", western) and len(letters) > 3:
        return True
    return len(letters) > 3 and scores.get(rival, 0) > max(0.04, 4 * scores.get(_WINDOWS_1252, 0))


def is_valid(data: bytes, encoding: str = "utf-8") -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True

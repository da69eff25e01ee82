"""Which characters beyond ASCII each language uses, and how often. Costs are in bits: the rarer, the dearer."""

from __future__ import annotations

import functools
import math
import unicodedata
from collections.abc import Mapping

# Each language's letters, commonest first.
_ALPHABETS = {
    "Western names": "éáüöóíäñçøåèãúßæàêôâëïîõòûùìœšž",
    "Central European names": "áéíłóščžöüęąřěýśżćńőăúäşţůźűľňťďđâîô",
    "Catalan": "àéóèíçòúïü",
    "Croatian": "čšžćđ",
    "Czech": "íáéěřýčžšůúňťďó",
    "Danish and Norwegian": "øåæé",
    "Dutch": "ëéïèöü",
    "Esperanto": "ĝĉŭŝĵĥ",
    "Estonian": "äõüöšž",
    "Finnish and Swedish": "äöåé",
    "French": "éèàêçôâîùûœëïü",
    "Gaelic": "àòùìè",
    "German": "üäöß",
    "Hungarian": "áéóöőíüúű",
    "Icelandic": "ðáíþóæöúéý",
    "Irish": "áíéúó",
    "Italian": "àèòùìé",
    "Latvian": "āīēšūņļžķģč",
    "Lithuanian": "ėšųžąįūčę",
    "Maltese": "ħżġċàèòù",
    "Polish": "łęąóżśćńź",
    "Portuguese": "ãçáéíóêõúâôà",
    "Romanian": "ăşţîâ",
    "Romanian with commas": "ășțîâ",
    "Slovak": "áíýčšéžúľťôňóäďĺŕ",
    "Spanish": "óíáéñúü",
    "Turkish": "ıüşçğöİâîû",
    "Vietnamese": "\u0301\u0323\u0300ưđêô\u0309àâơá\u0303ăóíúùé",
    "Welsh": "âŵôêîŷûïáëö",
    "Belarusian": "аніырскеолтвуяўмдпзцьбчгйшэхжюёф",
    "Bulgarian": "аоеинтрсвлкдпмзяъугбчцжйфшхщюь",
    "Kazakh": "аеынітрлдсмқкоубғжшйзпңиөұүгәвяхфцьчэюһщъё",
    "Macedonian": "аоеинтрсвдклпмујзгбчцшфжњќхѓџљѕ",
    "Russian": "оеаинтсрвлкмдпуяыьгзбчйхжшюцщэфёъ",
    "Serbian": "аиоенрстјвудкмлпзгбчшцћњжљхфђџ",
    "Tajik": "аоирндмтуҳбескшлвӣзхгфқҷяпӯйчъёғэюж",
    "Ukrainian": "оаниівретсклудмпязьбгчйхцжюшїєщфґ",
    "Greek": "αοιετνρσκπμςυληάίόέδγήωύχθώφβξζψϊΐϋΰ",
    "Hebrew": "יוהלרתאמבנשעםדקחפסכןגטצזךףץ",
    "Arabic": "اليمونرتبةعدسفهكقأحجشطصىخإزضذثغئءظؤآ",
    "Persian and Urdu": "ايردنهمویتبسلکكشزفگعےخقجہحآپںصطچھضظغٹذئثڈژڑء",
    "Thai": "านรอกเ่ง้มัยวีดิลทสตะบปคหแจพชขใุไ็ืู์โำศถซึผธณษญภฟฐฉฝๆฮ๊ฤฬฏ๋ฎฒฑฆฯฌ",
}
# The characters of everyday text are the first level of each national standard: (encoding, first, last, cost).
_FIRST_LEVELS = (
    [("gb2312", b"\xb0\xa1", b"\xd7\xf9", 10.5)],
    [("big5", b"\xa4\x40", b"\xc6\x7e", 10.5)],
    [("euc_kr", b"\xb0\xa1", b"\xc8\xfe", 9.0)],
    [
        ("euc_jp", b"\xb0\xa1", b"\xcf\xd3", 10.5),
        ("euc_jp", b"\xa4\xa1", b"\xa5\xf6", 7.0),  # kana
        ("euc_jp", b"\xa1\xb9", b"\xa1\xbc", 7.0),  # the marks that repeat or lengthen
        ("euc_jp", b"\x8e\xa6", b"\x8e\xdf", 6.0),  # half-width katakana, in which banks write names
    ],
)
_SYMBOLS = {
    **dict.fromkeys("€£°’–\xa0", 4.0),
    **dict.fromkeys("—‘“”„…«»•§©®™½²³µ×±№¿ºª،、。，（）・\u3000", 5.5),
    "\ufffd": 30.0,  # an invalid byte
    **dict.fromkeys("¼¾·¡¥¢´؛؟\u200c「」～", 7.0),
    **dict.fromkeys("㈱㈲〒①②③④⑤⑥⑦⑧⑨", 9.0),
}
_RARE_SYMBOL, _FOREIGN_LETTER, _RARE_IDEOGRAPH, _NOT_TEXT = 13.0, 12.0, 18.0, 22.0


def letter_cost(counts: Mapping[str, int]) -> float:
    """The cost of these characters in the one language that suits them best."""
    savings: dict[int, float] = {}
    total = 0.0
    for char, count in counts.items():
        usual, by_language = _costs(char)
        total += usual * count
        for language, cost in by_language:
            savings[language] = savings.get(language, 0) + (usual - cost) * count
    return total - max(savings.values(), default=0)


def is_east_asian(char: str) -> bool:
    return unicodedata.east_asian_width(char) in "WFH"


@functools.lru_cache(maxsize=20_000)
def _costs(char: str) -> tuple[float, list[tuple[int, float]]]:
    """A character's cost in a language that does not use it, and in each one that does."""
    category = unicodedata.category(char)
    if char in _SYMBOLS or "！" <= char <= "ｚ":
        return _SYMBOLS.get(char, 8.0), []
    if category in ("Cc", "Co", "Cn") or "─" <= char <= "▓":
        return _NOT_TEXT, []
    if category[0] not in "LM":
        return _RARE_SYMBOL, []
    if is_east_asian(char):
        return _RARE_IDEOGRAPH, [
            (-number, cost)
            for number, levels in enumerate(_FIRST_LEVELS, 1)
            for encoding, first, last, cost in levels
            if first <= char.encode(encoding, "ignore") <= last
        ]
    letter = char if char == "İ" else char.lower()
    found = [(n, _cost_by_rank(letter, letters)) for n, letters in enumerate(_ALPHABETS.values()) if letter in letters]
    return _FOREIGN_LETTER if found else _FOREIGN_LETTER + 3, found


def _cost_by_rank(letter: str, letters: str) -> float:
    """In most alphabets, frequencies fall steadily, and the last letter is some twenty times rarer than the first."""
    ratio = 0.05 ** (1 / max(len(letters), 8))
    return -math.log2(ratio ** letters.index(letter) * (1 - ratio))

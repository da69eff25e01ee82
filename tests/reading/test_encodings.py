import pytest
from tests.reading.phrases import LANGUAGES, spelt_for
from tests.reading.support import MANY, refusal, schema_of, table

from snowdock.columns import TableSchema
from snowdock.errors import Refused
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import decode
from snowdock.reading.encoding.detect import is_valid
from snowdock.reading.options import ReadOptions

WORDS = {
    "cp1252": ["Besançon", "Mañana", "£12 ‘cash’", "Tromsø"],
    "cp1250": ["Gdańsk", "Bielsko-Biała", "Świętokrzyskie", "Częstochowa"],
    "cp1251": ["Самара", "доставка завтра"],
    "koi8-r": ["Самара", "доставка завтра"],
    "cp1253": ["Θεσσαλονίκη", "παράδοση αύριο"],
    "cp1254": ["Eskişehir", "Diyarbakır", "İzmir", "Muğla"],
    "cp1256": ["الإسكندرية", "التسليم غدا"],
    "cp932": ["大阪府", "明日お届けします"],
    "euc-jp": ["大阪府", "明日お届けします"],
    "iso2022_jp": ["大阪府", "明日お届けします"],
    "gbk": ["上海市", "我们明天发货"],
    "big5": ["高雄市", "我們明天發貨"],
    "cp949": ["부산광역시", "내일 배송합니다"],
    **{f"utf-{form}": ["大阪 é 🙂"] for form in ("8", "8-sig", "16", "16-le", "16-be", "32", "32-be")},
}


@pytest.mark.parametrize("filler", [0, MANY])
@pytest.mark.parametrize("encoding", WORDS)
def test_text_arrives_as_it_was_written(encoding, filler):
    words = ["plain words"] * filler + WORDS[encoding]
    data = ("n,v\r\n" + "".join(f"1,{word}\r\n" for word in words)).encode(encoding)
    assert [row[1] for row in table(data).rows] == words


def test_utf16_is_detected_with_no_byte_order_mark_and_little_ascii():
    assert table("名前\t都市\n田中一郎\t名古屋市\n".encode("utf-16-le")).rows == [("田中一郎", "名古屋市")]


def test_too_few_non_ascii_characters_give_a_notice_and_use_the_tables_last_encoding():
    data = "n,v\n1,Plzeň\n".encode("cp1250")
    first = table(data)
    assert (first.reading.encoding, "--encoding" in first.reading.notices[0]) == ("cp1252", True)
    assert table(data, schema_of(v="text", learned_hints={"encoding": "cp1250"})).rows == [("1", "Plzeň")]


def test_candidates_are_tried_in_order():
    for encoding in ("utf-8", "cp1250", "utf-16-be"):
        assert table("n,v\n1,Plzeň\n".encode(encoding), encoding=("utf-8", "cp1250", "utf-16")).rows == [("1", "Plzeň")]
    assert table("n,v\n1,é\n".encode("cp037"), encoding="cp037").rows == [("1", "é")]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("n,v\n1,Málaga\n".encode() + b"2,C\xe1diz\n", {}),
        (b"n,v\n1,a\n2,\x81\n", {"encoding": "cp1252"}),
        ("n,v\n1,a\n2,b".encode("utf-16")[:-1], {}),
    ],
)
def test_a_stray_byte_is_a_bad_row(data, options):
    assert (refusal(data, **options).line, len(table(data, max_bad_rows=1, **options).rows)) == (3, 1)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp932", ["ﾀﾅｶ ｼﾞﾛｳ", "ｺﾝﾄﾞｳ ﾕﾐ", "ﾜﾀﾅﾍﾞ ｹﾝ"]),
        ("iso8859-15", ["12 €", "sœur"]),
        ("iso8859-15", ["Besançon", "crème brûlée à 12 €", "déjà réglé"]),
        ("cp1254", ["Işık Aydın", "İzmir", "Çağla"]),
        ("cp1252", ["Þórður", "Garðabær", "Ýr"]),
        ("cp1252", ["1½ cups", "12 €", "sœur"]),
        ("cp1252", ["Lyon à Paris", "ø 5"]),
        ("cp1252", ["à b"]),
        ("cp1252", ["µS/m"]),
        ("cp1252", ["MW·h"]),
        ("cp1252", ["cœur", "«non»", "OPERAÇÕES"]),
        ("cp932", ["東京", "大阪"]),
        ("cp932", ["㈱山田", "①番"]),
        ("cp1251", ["ОЛЯ", "КОЛЯ", "САМАРА", "доставка завтра"]),
    ],
)
def test_a_few_distinctive_letters_identify_the_encoding(encoding, words):
    data = ("n,v\n" + "".join(f"1,{word}\n" for word in words)).encode(encoding)
    assert [row[1] for row in table(data).rows] == words


def test_windows_1252_bytes_override_a_learned_iso_8859_15():
    table_schema = table("n,v\n1,12 €\n".encode("iso8859-15")).table_schema
    assert table("n,v\n1,12 €\n".encode("cp1252"), table_schema).rows == [("1", "12 €")]


def listing(words, encoding):
    return ("n,v\n" + "".join(f"1,{word}\n" for word in words)).encode(encoding)


def outcome(words, encoding, folder):
    """Only decodes the file, since a whole read of each of these hundreds would be slow."""
    data = listing(words, encoding)
    (folder / "file").write_bytes(data)
    context = ReadContext(ReadOptions(), TableSchema(), folder, None)
    try:
        text = decode(folder / "file", context)
    except Refused as error:
        return "refused" if "--encoding" in error.fix else "refused with no advice"
    if text.path.read_bytes() == data.decode(encoding).encode():
        return "exact"
    if not is_valid(text.path.read_bytes()):
        return "refused"  # as a bad row
    return "told" if any("--encoding" in notice for notice in context.notices) else "wrong"


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_legacy_encoding_is_misread_in_silence(language, tmp_path):
    encodings, phrases = LANGUAGES[language]
    for encoding in encodings.split():
        for case in (str, str.upper):
            words = [spelt_for(encoding, case(phrase)) for phrase in phrases.split("|")]
            words = [word for word in words if word.encode(encoding, "ignore").decode(encoding) == word]
            for some in (words, words[:3], ["plain"] * 20 + words[-2:]) if words else ():
                # Bytes that happen to be valid UTF-8, as `Охрид` is in cp855, are always read as that.
                if (data := listing(some, encoding)).isascii() or data.decode(errors="ignore").encode() != data:
                    assert outcome(some, encoding, tmp_path) in ("exact", "told", "refused"), (encoding, some)


@pytest.mark.parametrize("language", sorted(LANGUAGES.keys() - {"ro-commas"}))
def test_a_few_rows_in_a_languages_usual_encoding_arrive_exactly(language, tmp_path):
    encodings, phrases = LANGUAGES[language]
    usual = encodings.split()[0]
    assert outcome(spelt_for(usual, phrases).split("|"), usual, tmp_path) == "exact"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("mac-cyrillic", ["Верхняя полка", "Тихая улица", "Дальняя дача"]),
        ("cp1254", ["kırmızı", "yeşil", "ağır"]),
        ("cp850", ["Jürgen", "Gebühr fällig", "Köln"]),
        ("koi8-r", ["СКЛАД ЗАКРЫТ", "НОВЫЙ ЗАКАЗ"]),
        ("iso2022_kr", ["대전", "재고 없음"]),
        ("iso2022_jp_ext", ["ｻﾄｳ ﾊﾅｺ"]),
        ("utf-8", ["\x1b[1mbold\x1b(B\x1b[m", "~{a}", "~{ab~} ~x"]),
    ],
)
def test_near_twins_and_seven_bit_encodings_need_no_notice(encoding, words):
    result = table(listing(words, encoding))
    assert ([row[1] for row in result.rows], result.reading.notices) == (words, ())


def test_ascii_is_read_as_hz_only_on_request():
    words = ["Dear ~{name~}", "Your ~{item~} is late", "Bye ~{user~}"]
    result = table(listing(words, "ascii"))
    assert ([row[1] for row in result.rows], "could be hz" in result.reading.notices[0]) == (words, True)
    assert table(listing(["成都市"], "hz"), encoding="hz").rows == [("1", "成都市")]


@pytest.mark.parametrize("word", ["£12.50", "25°C", "12 €", "5 m²", "½ cup", "§ 12", "Acme®", "3×4", "it’s", "Zoë"])
def test_one_western_character_is_windows_1252(word, tmp_path):
    assert outcome([word], "cp1252", tmp_path) == "exact"


def test_a_late_letter_decides_between_code_pages_that_agree_until_then():
    words = [f"Kovács Győző{n}" for n in range(MANY)] + ["Šimon Šťastný"]
    assert table(listing(words, "iso8859-2")).rows[-1] == ("1", "Šimon Šťastný")


def test_a_stray_byte_in_a_code_page_is_a_bad_row():
    data = listing(["佐藤花子", "発送しました", "コーヒー豆", "在庫なし"], "cp932") + b"2,\x94\n"
    assert refusal(data).line == 6


def test_seven_bit_text_that_no_codec_reads_is_refused():
    assert "--encoding" in refusal(b"n,v\n1,\x1b$)A\x0e3I6<\x0f\n").fix


def test_ebcdic_with_no_digits_is_refused():
    assert "EBCDIC" in refusal("name;town\nAnn;Leeds\n".encode("cp500")).cause

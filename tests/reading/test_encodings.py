import pytest
from tests.reading.support import MANY, refusal, schema_of, table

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
        ("cp1251", ["ОЛЯ", "КОЛЯ", "САМАРА", "доставка завтра"]),
    ],
)
def test_a_few_distinctive_letters_identify_the_encoding(encoding, words):
    data = ("n,v\n" + "".join(f"1,{word}\n" for word in words)).encode(encoding)
    assert [row[1] for row in table(data).rows] == words


def test_windows_1252_bytes_override_a_learned_iso_8859_15():
    table_schema = table("n,v\n1,12 €\n".encode("iso8859-15")).table_schema
    assert table("n,v\n1,12 €\n".encode("cp1252"), table_schema).rows == [("1", "12 €")]

import pytest
from tests.reading.support import MANY, advised, refusal, schema_of, table

HEADER, BODY = "seat,guest,nights\n", "11,Ida,2\n12,Omar,3\n14,Wen,4\n"
STAYS = HEADER + BODY
NAMES = ["seat", "guest", "nights"]
ROWS = [("11", "Ida", "2"), ("12", "Omar", "3"), ("14", "Wen", "4")]

SAME_TABLE = {
    **{f"separator {s!r}": STAYS.replace(",", s) for s in [*";\t|~^\x01\x1f¦ :", "||", "~|~", "::", ", ", " | "]},
    "crlf": STAYS.replace("\n", "\r\n"),
    "cr": STAYS.replace("\n", "\r"),
    "doubled cr": STAYS.replace("\n", "\r\r\n"),
    "three line ends": "seat,guest,nights\r11,Ida,2\r\n12,Omar,3\n14,Wen,4\r",
    "no last line end": STAYS.rstrip(),
    "sep line": "sep=|\r\n" + STAYS.replace(",", "|"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in STAYS.splitlines()),
    "all quoted, below details": '"Report","Stays"\n'
    + "".join('"' + line.replace(",", '","') + '"\n' for line in STAYS.splitlines()),
    "padded quotes": STAYS.replace("Ida", '   "Ida"  '),
    "double spaced": STAYS.replace("\n", "\n\n"),
    "blank lines first": "\n \n" + STAYS,
    "title": "Bookings\n" + STAYS,
    "title with an open quote": '"Bookings for May\n\n' + STAYS,
    "title with another separator": "Bookings, by seat, for May\n" + STAYS.replace(",", ";"),
    "title as wide as the table": "Bookings,May,draft\n\n" + STAYS,
    "title and page number": "Bookings,,Page 1\n" + STAYS,
    "details": "Report:,Bookings\nMade:,2030-05-01\nRows:,3\n\n" + STAYS,
    "details with no blank": "Report,Bookings\nMade,2030-05-01\nBy,front desk\nSite,Pier\n" + STAYS,
    "padded details": "Report,Bookings,\nMade,2030-05-01,\n,,\n" + STAYS,
    "comment lines above": "# made by: desk\n# rows: 3\n" + STAYS,
    "header record": "HDR,20300501\n" + STAYS + "TRL,3\n",
    "header record as wide as the table": "H,20300501,STAYS\n" + STAYS,
    "note in two cells": STAYS + "\nStatus,draft,\n",
    "totals with a longer label": STAYS + "Total nights,,9\n",
    "ruled header": HEADER + "----,-----,------\n" + BODY + "\n(3 rows affected)\n",
    "empty margin": ",,,\n" + "".join(f",{line}\n" for line in STAYS.splitlines()),
    "separator ends each row": HEADER + BODY.replace("\n", ",\n"),
    "separator ends the header": HEADER.replace("\n", ",\n") + BODY,
    "header again": STAYS.replace("14,", HEADER + "14,"),
    "files concatenated with their byte-order marks": "\ufeff"
    + STAYS.replace("14,", "\n\ufeff" + HEADER.upper() + "14,"),
    "footnotes": STAYS + "\nPrinted at the desk\n\n* late arrivals, if any, are missing\n",
    "totals": STAYS + "Grand total,,9\n",
    "totals in a text column": STAYS + ",Summe,9\n",
    "note right below": STAYS + "Source: desk,,\n",
    "end marker": STAYS + "EOF\n",
    "totals on top": HEADER + "Total,,9\n" + BODY,
    "totals, then notes": STAYS + ",,\nTotal,,9\n\nSource: desk\n",
    "totals, then a trailer": STAYS + "Total,,9\nEOF,3\n",
    "count": STAYS + "Record count: 3\n",
    "trailer that counts itself": STAYS + "T,000005,\n",
    "end-of-file mark": STAYS + "\x1a\r\n",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_an_untidy_file_gives_the_same_table(text):
    result = table(text)
    assert (result.names, result.rows, result.types) == (NAMES, ROWS, ["number", "text", "number"])


def test_what_is_skipped_is_recorded():
    result = table("Bookings\n\n" + STAYS + HEADER + "Total,,9\n\nSource: desk\n")
    assert result.skipped == [(1, "title"), (8, "totals"), (10, "footnote")]
    assert result.reading.decisions["skipped_rows"] == {
        "title": 1,
        "blank": 2,
        "repeated_header": 1,
        "totals": 1,
        "footnote": 1,
    }


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("firm,sites\nEsso,4\nAral,5\nTotal Wash,9\n", ("Total Wash", "9")),
        ("firm,sites\nEsso,4\nAral,5\n,9\n", (None, "9")),
        ("office,staff\nMint,120\nPost,340\n\nCopyright Office,95\n", ("Copyright Office", "95")),
        ("drive,free\nC:,120\nD:,340\nE:,95\n", ("E:", "95")),
        ("step,n\n" + "".join(f"work,{n}\n" for n in range(123)) + "END,123\n", ("END", "123")),
        ("guest,age\nIda,41\nWen,52\n\nMax,52\n", ("Max", "52")),
        ("item,sold\nvan,4\ncar,5\ntrailer,2\n", ("trailer", "2")),
        ("n,note,m\n1,a,1\n2,b,2\n3,,3\n", ("3", None, "3")),
        ("guest,room\nIda,4\nWen,5\n\nOmar,\n", ("Omar", None)),
        (STAYS + "\n15,Eve,1\n", ("15", "Eve", "1")),
        ("size,stock\nS,100\nM,200\nL,300\nXL,600\n", ("XL", "600")),
        ("name,rank\nIda,0\nWen,1\nEve,2\nOmar,3\n", ("Omar", "3")),
        ("town,people\nA,101\nB,202\nC,304\nD,608\n", ("D", "608")),
        ("country,growth\nAT,0.4\nBE,-0.3\nCH,0.2\nDE,-0.5\nES,0.6\nFR,0.1\nIT,0.3\n", ("IT", "0.3")),
        ("id,name,email\n1,Ida,a@x.no\n2,Wen,b@x.no\n3,Eve,c@x.no\n6,Al,\n", ("6", "Al", None)),
        ("film,copies\nAlien,1\nBrazil,1\nCasino,1\nTotal Recall,3\nUp,2\n", ("Up", "2")),
        ("item,n\nBread,1\nMilk,1\nSoap Total,2\nEggs,6\nSoap Total,1\nTea,3\n", ("Tea", "3")),
        ("season,sold\nwinter,1\nspring,2\nsummer,3\nautumn,1\nsummer,4\n", ("summer", "4")),
    ],
)
def test_a_last_row_without_evidence_against_it_is_data(text, last):
    assert table(text).rows[-1] == last


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("town,people\nA,101\nB,202\nC,304\nYhteensä,607\n", 5, "sums or means"),
        ("town;due;price\nA;2030-01-01;1,51\nB;2030-01-02;7,25\nC;2030-01-03;0,25\nAlles;;9,01\n", 5, "sums"),
        ("what,paid\nA,100.25\nB,500.10\nC,-300.00\nD,33.00\nSaldo,333.35\n", 6, "sums"),
        ("area,rep,sold,mean\nN,Ida,100,2.5\nN,Wen,12,2.7\nN,Subtotal,112,2.6\nS,Eve,1,1.5\n", 4, "subtotal"),
        ("town,people\n" + "Bergen,137\n" * MANY + f"World,{137 * MANY}\n", MANY + 2, "sums"),
        ("area,rep,sold\nN,Ida,4\nN,Wen,5\nN Total,,9\nS,Eve,1\nS,Al,2\nS Total,,3\nGrand Total,,12\n", 4, "subtotal"),
        ("rep,sold\nIda,4.5\nWen,5\nSubtotal,9.5\nEve,1\nAl,2\nSubtotal,3\n", 4, "subtotal"),
    ],
    ids=range(7),
)
def test_a_row_that_sums_others_is_loaded_only_when_the_user_says_so(text, line, cause):
    refused = refusal(text)
    assert (refused.line, cause in refused.cause) == (line, True)
    for options in (advised(refused, "If it is data"), {"skip_footer": 0}, {"totals": "load"}):
        assert len(table(text, **options).rows) == text.count("\n") - 1


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (STAYS + "TRAILER,8\n", 5, "trailer"),
        (STAYS + "Total,,10\n", 5, "add up"),
        (STAYS + "\n15,Eve", 6, "2 fields"),
        (STAYS + "The end\n", 5, "footnote"),
        (STAYS + "\nroom,floor,view\nA,1,sea\nB,2,yard\n", 6, "second table"),
        (STAYS + "\nRooms\nroom,floor\nA,1\nB,2\n", 6, "second table"),
        (STAYS + "guest,seat,nights\nEve,15,1\n", 5, "second table"),
        ("a,b\n1,x\n2,y\n\nc,d,e\n1,2,3\n4,5,6\n7,8,9\n", 5, "second table"),
        ("a,b\nx,y,z\nu,v,w\n", 2, "3 fields"),
        ("seat,guest,note\n1,Ida,\n2,Wen, Li,\n3,Eve,\n", 3, "4 fields"),
        ('seat,guest\n1,"two\nlines"\n2,"Big" Al\n', 4, "quote"),
        ("seat,guest\n1,Ida\n2,W\0en\n", 3, "NUL"),
        ("seat,guest,nights\n11,Ida,2\n\nroom,floor\nA,1\nB,2\n", 4, "second table"),
        ("guest,town\nIda,Bergen\nWen,Wuxi\n\nroom,view\nAttic,Sea\n", 5, "second table"),
        (STAYS + "Late arrivals are missing,,\n,ask at the desk,\n", 5, "footnote"),
        (STAYS + ",,9\n", 5, "sums"),
        ("firm,sites\nEsso,4\nAral,5\nTotal,7\n", 4, "add up"),
        ("firm,sites,staff\nEsso,1,50\nAral,1,70\nAgip,1,20\nTotal,3,31\n", 5, "add up"),
        ("ITEM,SOLD\nVAN,4\nCAR,5\nTRAILER,2\n", 4, "trailer"),
        ("Agent: good morning\nCaller: hello\n", 1, "sentence"),
        ("price\n1,5\n2,25\n", 2, "2 fields"),
        ("a,b,c\nfirst,second,third\n1,2,3\n4,5,6\n", 2, "header"),
    ],
)
def test_a_doubtful_row_refuses_the_file(text, line, cause):
    error = refusal(text)
    assert error.line == line
    assert cause in error.cause


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("shop,May,,June,\n,sold,kept,sold,kept\nA,1,2,3,4\n", "shop may_sold may_kept june_sold june_kept"),
        ("May,May,June,June\nsold,kept,sold,kept\n1,2,3,4\n5,6,7,8\n", "may_sold may_kept june_sold june_kept"),
        (",Size,\nbox,width,depth\nA,1,2\n", "box size_width size_depth"),
        ("box,count,mass\n,-,kg\nA,1,2\nB,3,4\n", "box count mass_kg"),
        ("box,width,mass\n,cm,kg\nA,1,2\nB,3,4\n", "box width_cm mass_kg"),
        ("shop,2029,2030\nA,5,6\nB,7,8\n", "shop 2029 2030"),
        (",sold\nIda,none\nWen,5\nEve,6\n", "column_1 sold"),
        ("Bookings\n\nseat,guest,nights\n", "seat guest nights"),
        (",a\n0,x\n1,y\n", "column_1 a"),
        ("7,Ida\n8,Wen\n", "column_1 column_2"),
        ("Ida,ida@example.com\nWen,wen@example.com\n", "column_1 column_2"),
        ("Guest list\nfirst,last\nIda,Berg\n", "first last"),
        ("guest\nBerg, Ida\nLi, Wen\nHaddad, Omar\n", "guest"),
        ("full name\nIda Berg\nWen Li\n", "full_name"),
        ("street address\n12 Pier\n14 Quay\n", "street_address"),
        ("seen at\n2030-01-02 10:00\n2030-01-03 11:00\n", "seen_at"),
        ("Seats\n\nseat\n1\n2\n", "seat"),
        ("OrderID,unitPrice,_load_id,Größe (m²),名前\n1,2,3,4,5\n", "order_id unit_price file_load_id größe_m2 名前"),
        ("Tax $,Tax %,a,a,#\n1,2,3,4,5\n", "tax_dollar tax_percent a a_2 number"),
    ],
)
def test_column_names(text, names):
    assert table(text).names == names.split()


@pytest.mark.parametrize(
    "text", [",score,rank\nIda,away,away\nWen,3,4\nEve,5,6\n", "n,score,rank\n-,-,-\n2,3,4\n3,5,6\n"]
)
def test_a_first_record_with_missing_values_is_not_taken_into_the_header(text):
    assert len(table(text).rows) == 3


def test_a_lone_record_above_a_trailer_is_no_subheading():
    assert len(table("n,paid,due\n0,False,2030-05-01\nTRAILER,1\n").rows) == 1


def test_names_stay_the_same_from_file_to_file():
    first = table("OrderID,Tax $,Tax %,a b,a_b\n1,2,3,4,5\n")
    second = table("A B,Tax %,ORDERID\n4,3,1\n", first.table_schema)
    values = dict(zip(first.names, first.rows[0], strict=True))
    assert [values[name] for name in second.names] == list(second.rows[0])


def test_a_header_alone_gives_columns_and_no_parts():
    result = table(HEADER)
    assert (result.names, result.types, result.reading.parts) == (NAMES, ["untyped"] * 3, ())


def test_a_table_with_numbered_columns_reads_a_first_row_of_words_as_data():
    assert len(table("Ida,Berg\nWen,Li\n", schema_of(column_1="text", column_2="text")).rows) == 2


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,y,z\n1,2,3\n" + STAYS, {"skip_rows": 2}),
        (STAYS + "bye\nfor,now\n\n", {"skip_footer": 2}),
        (BODY, {"names": tuple(NAMES)}),
        ("a,b,c\n" + BODY, {"names": tuple(NAMES)}),
        (STAYS.replace(",", "x"), {"separator": "x"}),
        (STAYS.replace("Ida", "'Ida'"), {"quote": "'"}),
        ("# top\n" + STAYS.replace("12,", "# 13,Eve,1\n12,"), {"comment": "#"}),
        ("seat guest nights\n11   Ida   2\n12   Omar  3\n14   Wen   4\n", {"widths": (5, 6, 6)}),
        ("11Ida 2\r\n12Omar3\r\n14Wen 4\r\n", {"widths": (2, 4, 1), "names": tuple(NAMES)}),
    ],
)
def test_an_option_overrides_layout_detection(text, options):
    result = table(text, **options)
    assert (result.names, result.rows) == (NAMES, ROWS)


def test_quotes_and_escapes_can_be_configured():
    escaped = 'n,v\n1,"say \\"hi\\", C:\\\\ \\N"\n2,a\\,b\n'
    assert "--escape" in refusal(escaped).fix
    assert table(escaped, escape="\\").rows == [("1", 'say "hi", C:\\ \\N'), ("2", "a,b")]
    assert table('n\tv\n1\t"Big" Al\n', quote="none").rows == [("1", '"Big" Al')]


def test_fixed_width_text_needs_its_widths_and_whole_lines():
    text = "seat  guest  nights\n11    Ida    2     \n12    Omar   3     \n"
    assert "--widths" in refusal(text).fix
    assert refusal(text + "14    We", widths=(6, 7, 6)).line == 4
    assert refusal(text + "14    Wen    4     more\n", widths=(6, 7, 6)).line == 4


def large(middle, end="\n"):
    half = "11,Ida,2\n" * MANY
    return (HEADER + half).replace("\n", end) + middle + half.replace("\n", end)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("middle", ["\n", "\r\n", "  \n", ",,\n", ",,,,\r", HEADER, "\ufeff" + HEADER])
def test_blank_rows_and_repeated_headers_are_skipped_deep_in_a_large_file(middle, end):
    assert table(large(middle, end)).rows == [ROWS[0]] * MANY * 2


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("row", ["1,a,2,", "1,a", '1,"a" "b",2', '1,"a,2', "1,a\0,2", "1,\udce9,2"])
def test_a_bad_row_is_found_deep_in_a_large_file(row, end):
    data = large(row + end, end).replace("Ida", "Zoë").encode(errors="surrogateescape")
    assert refusal(data).line == MANY + 2
    result = table(data, max_bad_rows=1)
    assert (len(result.rows), [reject[0] for reject in result.rejects]) == (MANY * 2, [MANY + 2])


def test_a_second_table_is_found_deep_in_a_large_file():
    assert refusal(large("\nroom,view,floor\n")).line == MANY + 3


def test_a_large_file_with_a_title_and_totals():
    result = table("Bookings\n\n" + large("") + f"Total,,{MANY * 4}\n\nSource: desk\n")
    assert len(result.rows) == MANY * 2
    assert result.skipped == [(1, "title"), (MANY * 2 + 4, "totals"), (MANY * 2 + 6, "footnote")]


def test_bad_rows_are_set_aside_with_the_lines_that_an_editor_shows():
    text = 'Title\n\nn,v\n1,"a\r\nb"\n\n2\nx,c\n3,"d\ne\nf"\n4,g,h\n,i\n5,j'
    table_schema = schema_of(n="integer", v="text")
    result = table(text, table_schema, max_bad_rows=4, required=["N"])
    assert [row[0] for row in result.rows] == ["1", "3", "5"]
    assert [(line, name, row) for line, name, _, row in result.rejects] == [
        (7, None, "2"),
        (8, "n", "x,c"),
        (12, None, "4,g,h"),
        (13, "n", ",i"),
    ]
    assert "4 bad rows" in result.reading.notices[-1]
    assert "more than 3" in refusal(text, table_schema, max_bad_rows=3, required=["N"]).cause


@pytest.mark.parametrize("cell", ["7,x\n" * 2000 + "end", "x,7\n" * 2000 + "x,7"], ids=["alike", "unlike"])
def test_quoted_cells_that_look_like_rows_are_not_taken_for_rows(cell):
    result = table("n,v\n" + "".join(f'{n},"{cell}"\n' for n in range(2500)))
    assert result.types == ["number", "text"]
    assert result.rows == [(str(n), cell) for n in range(2500)]


def test_a_second_table_is_found_near_the_top_of_a_large_file():
    assert refusal(STAYS + "\nroom,view,floor\n" + BODY * MANY).line == 6


@pytest.mark.parametrize("header", ["seat,guest,nights\n", '"seat";"guest";"nights"', "seat\tguest\tnights\r\n"])
def test_a_title_over_a_header_with_no_rows(header):
    result = table("Stays in May" + ("\r\n" if "\r" in header else "\n") + header)
    assert (result.names, result.rows, result.skipped) == (NAMES, [], [(1, "title")])


@pytest.mark.parametrize(("text", "rows"), [("seat\n11\n12\n", 2), ("seat,guest\n", 0)])
def test_a_title_that_could_be_a_one_column_header_needs_known_columns_or_skip_rows(text, rows):
    titled, plain = f"Stays in May\n{text}", table(text)
    assert "--skip-rows" in refusal(titled).fix
    for result in (table(titled, plain.table_schema), table(titled, skip_rows=1)):
        assert (result.names, len(result.rows)) == (plain.names, rows)
    assert table("Full name\nBerg, Ida\n").rows == [("Berg, Ida",)]


def test_account_details_above_a_wider_table_are_skipped_as_titles():
    result = table("Booking,40417\nCurrency,CHF\nDeposit,100.00\n\n" + STAYS)
    assert (result.names, result.rows) == (NAMES, ROWS)
    assert "second table" in refusal("shop,sold\nPier,5\nQuay,6\n\n" + STAYS).cause
    assert table(STAYS + "\nClosing balance,,111\n").rows == ROWS

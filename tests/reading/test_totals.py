"""Totals never load, wherever they stand, and a skipped row that could be data leaves a trace."""

import pytest
from tests.reading.support import MANY, advised, refusal, table

HEADER, BODY = "town,guests,nights\n", "Bergen,412,1180\nPisa,97,305\nWuxi,260,777\n"
VISITS = HEADER + BODY
TOTAL = "Total,769,2262\n"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (VISITS + TOTAL, [5]),
        (HEADER + TOTAL + BODY, [2]),
        (HEADER + TOTAL + BODY + TOTAL, [2, 6]),
        (HEADER + ",769,2262\n" + BODY, [2]),
        (VISITS + "Total,770,2261\n", [5]),
        (VISITS + "Total guests,769,\n", [5]),
        (VISITS + "Total: Towns,769,2262\nTotal: Account,900,3000\n", [5, 6]),
        (VISITS + "\nThe figures leave out day guests,,\n", [6]),
    ],
)
def test_a_skipped_row_that_could_be_data_goes_to_the_rejects_but_is_no_bad_row(text, lines):
    result = table(text)
    assert result.rows == table(VISITS).rows
    assert [(line, row) for line, _, _, row in result.rejects] == [(n, text.split("\n")[n - 1]) for n in lines]
    assert (result.reading.bad_rows, len(result.reading.notices)) == (0, 1)
    assert not table(text, result.table_schema).reading.notices


def test_a_row_that_cannot_be_data_is_only_recorded():
    result = table("Guests in May\n" + VISITS + "TRL,3\n")
    assert (result.skipped, result.rejects, result.reading.notices) == ([(1, "title"), (6, "trailer")], [], ())


def test_a_last_row_with_no_label_is_in_doubt_only_if_the_sender_writes_totals_so():
    small = HEADER + "Cork,2,3\nLund,1,4\n,3,7\n"
    assert len(table(small, table(VISITS + TOTAL).table_schema).rows) == 3
    assert refusal(small, table(VISITS + ",769,2262\n").table_schema).line == 4


@pytest.mark.parametrize(
    "text",
    [
        "guest,calls,talk\nIda,131,01:10:00\nWen,242,02:20:10\nTotal,373,03:30:10\n",
        "day,town,sold\n2030-05-03,Pisa,331\n2030-05-03,Total,331\n",
        "account,paid\nCash,10.50\nSales,-10.50\nTotal,0.00\n",
    ],
)
def test_a_total_may_have_a_duration_a_date_or_a_zero(text):
    assert len(table(text).rows) == text.count("\n") - 2


def test_a_long_identifier_is_no_sum():
    assert len(table("id,card\n1,89470000112233445566\n,89470000112233445577\n").rows) == 2


@pytest.mark.parametrize("groups", [2, 6000])
@pytest.mark.parametrize("label", ["{} Total", "Subtotal", ""])
def test_subtotals_are_skipped_when_the_user_says_so(groups, label):
    text, sold = "area,guest,sold\n", [(f"A{n}", 1000 + n, 217) for n in range(groups)]
    for area, ida, wen in sold:
        text += f"{area},Ida,{ida}\n{area},Wen,{wen}\n{label.format(area)},,{ida + wen}\n"
    text += f"Grand Total,,{sum(ida + wen for _, ida, wen in sold)}\n"
    result = table(text, **advised(refusal(text), "To skip it"))
    assert [int(row[2]) for row in result.rows] == [n for _, *pair in sold for n in pair]
    assert [reject[0] for reject in result.rejects] == [*range(4, 3 * groups + 2, 3), 3 * groups + 2]
    assert result.reading.decisions["skipped_rows"] == {"totals": groups + 1}


def test_skipping_a_footer_does_not_let_a_total_in():
    text = VISITS + TOTAL + "Thanks\n"
    assert table(text, skip_footer=1).rows == table(VISITS).rows
    assert len(table(text, skip_footer=1, totals="load").rows) == 4


def test_totals_can_be_loaded_while_the_trailer_is_still_checked():
    assert len(table(VISITS + TOTAL + "TRL,4\n", totals="load").rows) == 4
    assert "trailer" in refusal(VISITS + TOTAL + "TRL,9\n", totals="load").cause


@pytest.mark.parametrize("rows", [1000, MANY])
@pytest.mark.parametrize(
    ("header", "plain", "group"),
    [
        ("town,guests\n", "Bergen,5\n", "North,100\nNorth,23\nNorth total,123\n"),
        ("town,guests\n", "Bergen,5\n", "Pisa,1\nPisa,2\nSUBTOTAL,3\n"),
        ("n,day,town,guest,paid\n", "1,2030-05-01,Pisa,Ida,5\n", "2,2030-05-01,Cork,Al,1\n" * 2 + ",,,Subtotal,2\n"),
    ],
)
def test_a_lone_subtotal_is_found_at_any_depth(header, plain, group, rows):
    refused = refusal(header + plain * rows + group + plain * rows)
    assert (refused.line, "subtotal" in refused.cause) == (rows + 4, True)


def test_a_product_called_total_is_data_however_often_it_sums_its_neighbours():
    items = ["Soap", "Soap Total", "Tea", "Total Wash"]
    text = "item,sold\n" + "".join(f"{items[n * n % 7 % 4]},{1 + n * 7 % 5}\n" for n in range(MANY))
    result = table(text)
    assert (len(result.rows), result.reading.notices) == (MANY, ())


def test_stray_quotes_are_found_deep_in_a_large_file():
    plain = "1\tplain\n" * MANY
    assert refusal(f'n\tv\n{plain}2\t"so\n3\tit ends"\n{plain}').line == MANY + 2
    assert len(table('name,address\nIda,"Pier 4\nBergen, Norway"\n').rows) == 1


@pytest.mark.parametrize("separator", ";, ")
def test_row_names_from_r_get_a_column(separator):
    result = table('"beds";"price"\n"Attic";2;81.5\n"Yard";1;60.5\n'.replace(";", separator))
    assert (result.names, result.rows[0]) == (["column_1", "beds", "price"], ("Attic", "2", "81.5"))


@pytest.mark.parametrize("rows", [1, MANY])
def test_short_rows_are_padded_and_long_ones_are_still_bad(rows):
    text = "n,v,note\n" + '1,"a\nb"\n2\n3,c,d\n' * rows + "4,e,f,g\n"
    result = table(text, short_rows="pad", max_bad_rows=1)
    assert result.rows == [("1", "a\nb", None), ("2", None, None), ("3", "c", "d")] * rows
    assert [reject[0] for reject in result.rejects] == [4 * rows + 2]


@pytest.mark.parametrize("money", ["CHF {}", "R$ {}", "{} kr", "₹{}", "$({})", "$  {}", "{} kg"])
def test_a_total_is_found_whatever_its_unit(money):
    text = "town,paid\nPisa,{}\nCork,{}\nTotal,{}\n".format(*map(money.format, ("310.25", "18.50", "328.75")))
    assert len(table(text).rows) == 2


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("code,area,people\nN01,Fjords,30117\nN02,Coast,48260\nN99,The land,78377\n", 4),
        ("no,area,people\n0,The land,178377\n1,Fjords,130117\n2,Coast,48260\n", 2),
        (HEADER + BODY.replace("Wuxi", TOTAL + "Wuxi"), 4),
        (HEADER + "Cork,31,90\n" + BODY.replace("Pisa", "Everywhere,800,2352\nPisa"), 4),
        ("year,room,nights\n2029,Attic,512\n2029,Yard,377\n2029,All,889\n2030,Attic,14\n2030,Yard,99\n", 4),
        (
            "room,year,n\nAttic,2029,512\nAttic,2030,14\nTotal,2029,889\nTotal,2030,113\nYard,2029,377\nYard,2030,99\n",
            4,
        ),
        (VISITS + TOTAL + "All Saints,4,7\n", 6),
    ],
)
def test_a_total_that_looks_like_a_record_refuses_the_file(text, line):
    assert refusal(text).line == line


def test_a_bad_row_excuses_only_a_total_that_is_too_high():
    assert len(table(VISITS + 'Cork,31,90,"\n' + "Total,800,2352\n", max_bad_rows=1).rows) == 3
    assert "add up" in refusal("firm,price\nEsso,1.81\nAral,1,80\nAgip,1.77\nTotal,1.79\n", max_bad_rows=1).cause

"""Large files take fast paths that small ones do not. Each must give the same result as the slow path."""

import json
import random

import pytest
from tests.reading.support import MANY, refusal, schema_of, table

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.formats.csv import clean_copy, scan
from snowdock.reading.formats.json import reader as json_reader

LINE = '{"n":1,"price":2.50,"tags":{"a":[1.5,"x"]},"note":"plain enough"}\n'


def around(middle):
    return LINE * 3000 + middle + "\n" + LINE * 3000


@pytest.fixture
def both_ways(monkeypatch):
    """Reads JSON with and without the fast path, checks that both agree, and returns whether it was taken."""
    fast = json_reader.fast_grid

    def read(text, table_schema=None, **options):
        used = []

        def spy(*given):
            used.append(fast(*given))
            return used[0]

        monkeypatch.setattr(json_reader, "fast_grid", spy)
        first = table(text, table_schema, **options)
        monkeypatch.setattr(json_reader, "fast_grid", lambda *given: None)
        second = table(text, table_schema, **options)
        assert (first.reading.columns, first.rejects) == (second.reading.columns, second.rejects)
        assert first.rows == second.rows
        return bool(used[0])

    return read


@pytest.mark.parametrize(
    ("middle", "fast"),
    [
        ('{"n":2,"price":0.1234567890123456789012}', True),
        ('{"n":123456789012345678901234567890,"price":1e-3}', True),
        ('{"n":2,"price":"7","note":"\\"price\\":9, \\u00e9\\ud83d\\ude00\\u0000"}', True),
        ('{"n": 2, "price": null, "tags": 5, "a/b~": true}', True),
        ('{"n":2,"note":{"deep":[]}}', True),
        ("", True),
        ('{"n":2,"tags":{"a":[0.1234567890123456789012]}}', False),
        ('{"n":2,"price":3.10,"tags":{"price":4.5}}', False),
        ('{"n":2,"x\\"price":4.5,"price":3.10}', False),
        ('{"price":1.5,"n":2}', True),
        ('{"price":1.5,"n":2,"price":2.5}', False),
        ('{"note":"no first key"}', True),
        ('{"n":2,"tags":{"a":[0.0000001]}}', False),
        ('{"n":2,"tags":{"a":[0.000001,0.0000012345678]}}', True),
        ('{"n":2,"price":0.10000000000000000001,"net_price":0.1,"note":""}', True),
        ('\t{ "n" : 2 , "price" :\t2.50 , "tags" : { "a" : [ ] } } ', True),
        ('{"n":2,"n":3}', False),
        ('{"n":2,"tags":{"a":[],"a":[]}}', False),
        ('{"n":2,"note":"\\ud83d"}', False),
        ('{"n":NaN}', False),
        ('{"n":2,}', False),
        ('{"n":2}{"n":3}', False),
        ("{}", False),
        ('{"n":2}\x01{"n":3}', False),
    ],
)
def test_an_unusual_line_deep_in_json_lines_is_the_same_on_both_paths(both_ways, middle, fast):
    assert both_ways(around(middle), max_bad_rows=1) == fast


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_json_lines_keep_their_numbers_as_written_and_their_lines(both_ways, end):
    text = "\ufeff" + around('\n\n{"n":"x"}').replace("\n", end)
    assert both_ways(text, schema_of(n="integer", price="text"), max_bad_rows=1)


ITEMS = ",\n".join([LINE.strip()] * 5000)


@pytest.mark.parametrize(
    ("before", "after", "key", "fast"),
    [
        ("\ufeff [", "]\n", None, True),
        ("[", ',\n\n{"n":"x"}]', None, True),
        ('{"count": 5, "data": [', '], "next": {"pages": [1]}}', "data", True),
        ('{"about": {"data": [{"n": 0}]},\n"result": {"data": [', ',{"n":"x"}]}, "errors": []}', "result.data", True),
        ('{"data": [', '], "other": [{"n": 2}]}', "data", False),
        ('{"data": [', ']}\n{"data": [{"n": 2}]}', "data", False),
        ("[", ']\n[{"n":2}]', None, False),
        ("[", ",null]", None, False),
        ("[", ',{"n":2,"n":3}]', None, False),
    ],
)
def test_an_array_of_records_is_the_same_on_both_paths(both_ways, before, after, key, fast):
    assert both_ways(before + ITEMS + after, schema_of(n="integer"), records=key, max_bad_rows=1) == fast


@pytest.mark.parametrize("after", ["", ",", ",]", ',{"n":[1]', ',{"n":[{"a":1}]', "]]"])
@pytest.mark.parametrize("key", [None, "data"])
def test_a_long_array_that_is_cut_short_or_broken_is_refused(after, key):
    before = '{"data":[' if key else "["
    assert "JSON" in refusal(before + ITEMS + after, records=key).cause


@pytest.mark.parametrize("seed", range(9))
def test_json_of_any_structure_is_the_same_on_both_paths(both_ways, seed):
    rng = random.Random(seed)

    def maker(depth):
        kind = rng.choice(["scalar"] * 3 + ["list", "object"] * depth)
        if kind == "list":
            item = maker(depth - 1)
            return lambda: [item() for _ in range(rng.randrange(3))]
        if kind == "object":
            members = {f"k{depth}{n}": maker(depth - 1) for n in range(3)}
            return lambda: {key: make() for n, (key, make) in enumerate(members.items()) if not n or rng.random() < 0.7}
        values = rng.sample([None, True, -7, 2**70, 0.25, 3.0, "", " é\n", '",\\', "2030-01-02"], 3)
        return lambda: rng.choice(values)

    columns = {name: maker(2) for name in ("a", "B c", "é.1", "d")}
    records = ({"n": n, **{key: make() for key, make in columns.items()}} for n in range(6000))
    if seed % 3 == 0:
        assert both_ways("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    elif seed % 3 == 1:
        assert both_ways(json.dumps(list(records), ensure_ascii=False, indent=2))
    else:
        shuffled = [{"n": 0} | dict(rng.sample(list(record.items()), 4)) for record in records]
        assert both_ways(json.dumps({"rows": shuffled}, ensure_ascii=False), records="rows")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("note", ["plain words here", '"two\nlines"'])
@pytest.mark.parametrize("last", ["", "\n"])
def test_cast_failures_are_reported_with_their_line_numbers(end, note, last):
    rows, bad = [f"{n},{note}" for n in range(4 * MANY)], [0, MANY, MANY + 1, 3 * MANY, 4 * MANY - 1]
    for n in bad:
        rows[n] = f"{n}x,{note}"
    text = ("Stock\n\nn,note\n" + "\n".join(rows) + last).replace("\n", end)
    result = table(text, schema_of(n="integer", note="text"), max_bad_rows=5, header_rows=1, skip_rows=2)
    height = 1 + note.count("\n")
    assert [reject[0] for reject in result.rejects] == [4 + n * height for n in bad]
    assert [reject[3] for reject in result.rejects[:-1]] == [rows[n].replace("\n", end) for n in bad[:-1]]
    assert len(result.rows) == 4 * MANY - 5


def test_an_ordinary_large_file_is_scanned_once(monkeypatch):
    query, queries = scan.ScannedGrid.query, []
    monkeypatch.setattr(scan.ScannedGrid, "query", lambda *given: queries.append(1) or query(*given))
    rows = "".join(f"{n + 10**6},depot {n % 9},{(n * 37 % 2000 - 900) / 4:.2f}\n" for n in range(2 * MANY))
    assert (len(table("id,depot,change\n" + rows).rows), len(queries)) == (2 * MANY, 1)


def test_text_that_outgrows_the_limit_as_utf_8_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    assert "as UTF-8" in refusal(("v\n" + "€€€\n" * 200).encode("cp1252"), encoding="cp1252").cause


FAULTS = [
    "1,short",
    "1,2,3,too long",
    "",
    ",,",
    "n,size,note",
    '7,5" nail,plain',
    '7,5" nail,"two\n8,lines,6" more"',
    '7,"a"b,plain',
    '7,"a" "b",plain',
    '7,x,"two\n8,x,lines"',
    '7,x,"never closed',
    "7,\0,plain",
    "7,\udcff,plain",
    "many,x,plain",
    "n, size, note",
    '7,  "padded",plain',
]


@pytest.mark.parametrize("seed", range(25))
def test_skimming_finds_the_same_bad_rows_as_full_parsing(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(clean_copy, "_BLOCK_BYTES", rng.choice([100, 5000]))
    rows = [f'{n},"é, ""{n}""",plain' for n in range(MANY // 2)]
    for fault in [FAULTS[0], *rng.sample(FAULTS, 2)]:
        rows.insert(rng.randrange(1000, len(rows) - 1000), fault)
    text = "\n".join(["n,size,note", *rows, ""]).replace("\n", rng.choice(["\n", "\r\n"]))
    data, most = text.encode(errors="surrogateescape"), rng.choice([1, 10, 10])

    def outcome():
        try:
            result = table(data, schema_of(n="integer", size="text", note="text"), max_bad_rows=most)
        except Refused as refused:
            return str(refused)
        return result.rows, result.rejects

    skimmed = outcome()
    monkeypatch.setattr(scan, "make_clean_copy", lambda body, context, skim: clean_copy.make_clean_copy(body, context))
    assert skimmed == outcome()


def test_rows_keep_their_order_and_lines_when_many_threads_set_some_aside():
    bad = set(range(500, 20 * MANY, 9001))
    text = "n,note\n" + "".join(f"{n}{'x' if n in bad else ''},{'padding ' * 5}.\n" for n in range(20 * MANY))
    result = table(text, schema_of(n="integer", note="text"), max_bad_rows=100)
    assert [reject[0] for reject in result.rejects] == [n + 2 for n in sorted(bad)]
    assert [int(n) for n, _ in result.rows] == [n for n in range(20 * MANY) if n not in bad]


def test_bad_values_in_several_columns_and_a_bad_byte_are_each_set_aside_once():
    rows = [f"{n},{n},2030-01-02,plain" for n in range(2 * MANY)]
    bad = {1000: "x,1,2030-01-02,a", 2000: "1,x,2030-01-02,a", 3000: "x,x,x,a", 59_000: "x,1,2030-01-02,\udcff"}
    text = "a,b,due,note\n" + "".join(f"{bad.get(n, row)}\n" for n, row in enumerate(rows))
    data, table_schema = (
        text.encode(errors="surrogateescape"),
        schema_of(a="integer", b="integer", due="date", note="text"),
    )
    result = table(data, table_schema, encoding="utf-8", max_bad_rows=4)
    assert [reject[:2] for reject in result.rejects] == [(1002, "a"), (2002, "b"), (3002, "a"), (59_002, "note")]
    assert len(result.rows) == 2 * MANY - 4
    assert refusal(data, table_schema, encoding="utf-8", max_bad_rows=3).line == 1002


@pytest.mark.parametrize("short", [False, True])
def test_padding_deep_in_a_large_file_is_read_as_at_its_start(short):
    rows = [f"{n},plain,1.5,2030-01-02" for n in range(MANY)]
    if short:
        rows[MANY - 500] += "\n1,short"
    for odd, kept in [("n, note, price, due", 0), ('7,  "padded",1.5,2030-01-02', 1)]:
        text = "\n".join(["n,note,price,due", *rows[: MANY // 2], odd, *rows[MANY // 2 :]])
        result = table(text, max_bad_rows=1)
        assert (result.types, len(result.rows)) == (["number", "text", "number", "date"], MANY + kept)
        assert {row[1] for row in result.rows} <= {"plain", "padded"}


def test_a_malformed_row_has_the_right_line_number_below_multiline_cells():
    rows = [f'{n},"two\nlines"' if n % 100 == 50 else f"{n},plain" for n in range(MANY)]
    text = "\r\n".join(["n,note", *rows, "1,too,long", *rows[:2000]])
    assert [reject[0] for reject in table(text, max_bad_rows=1).rejects] == [MANY + MANY // 100 + 2]


@pytest.mark.parametrize("late", ["n,due,paid,note", ",,,", "", "N,Due,Paid,Note"])
def test_a_header_or_blank_row_below_a_bad_value_is_not_a_bad_row(late):
    rows = [f"{n},2030-01-02,true,{'padding ' * 20}." for n in range(4 * MANY)]
    rows[1000] = "x,2030-01-02,true,plain"
    text = "\n".join(["n,due,paid,note", *rows, late, *rows[2000:3000]])
    result = table(text, schema_of(n="integer", due="date", paid="boolean", note="text"), max_bad_rows=5)
    assert ([reject[0] for reject in result.rejects], len(result.rows)) == ([1002], 4 * MANY + 999)

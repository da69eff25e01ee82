"""Each value arrives as the source holds it, or the copy is refused with its column."""

import json
import math
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from snowdock.jobs.action import StepFailed

TEXTS = [
    "",
    None,
    " a ",
    "\\N",
    "NULL",
    "\\.",
    '"',
    '""',
    "a,b",
    "a\r\nb\n",
    "\r",
    "\ufeffx",
    "é漢😀",
    "\\",
    "007",
    "#",
]
MOMENT = datetime(2031, 3, 30, 0, 59, 59, 999999)
WIDEST = "1234567890123456789012345678.0123456789"

POSTGRES = {
    "boolean": {"true": True, "false": False},
    "smallint": {"-32768": -32768},
    "bigint": {"-9223372036854775808": -(2**63), "9223372036854775807": 2**63 - 1},
    "numeric(38, 10)": {WIDEST: Decimal(WIDEST), "-0.0000000001": Decimal("-1E-10")},
    "numeric": {
        "100": 100,
        "1.10": Decimal("1.1"),
        "-0.000000000000000000012": Decimal("-1.2E-20"),
        "7." + "0" * 50: 7,
    },
    "numeric(5, -2)": {"12300": 12300},
    "numeric(60, 30)": {"1.5": Decimal("1.5")},
    "money": {"1234.56": Decimal("1234.56")},
    "real": {"0.1": 0.1},
    "float8": {"0.30000000000000004": 0.1 + 0.2, "-Infinity": -math.inf, "5e-324": 5e-324},
    "date": {"0001-01-01": date.min, "9999-12-31": date.max},
    "time": {"23:59:59.999999": time.max},
    "timestamp": {str(MOMENT): MOMENT},
    "timestamptz": {
        "2031-03-30 01:59:59.999999+01": MOMENT.replace(tzinfo=UTC),
        "1880-01-01 00:00+00": datetime(1880, 1, 1, tzinfo=UTC),
    },
    "bytea": {"\\x00ff5c": b"\0\xff\\", "": b""},
    "uuid": {"00000000-0000-0000-0000-00000000000a": "00000000-0000-0000-0000-00000000000a"},
    "interval": {"1 month 2 days 00:00:03.5": "P1M2DT3.5S"},
    "timetz": {"10:00+05:30": "10:00:00+05:30"},
    "char(3)": {"a": "a  "},
}
MARIADB = {
    "tinyint(1)": {"2": 2},
    "bigint unsigned": {str(2**64 - 1): 2**64 - 1},
    "int(6) zerofill": {"42": 42},
    "decimal(38, 10)": {WIDEST: Decimal(WIDEST)},
    "decimal(4, 2) unsigned": {"99.99": Decimal("99.99")},
    "decimal(65, 30)": {"-1.5": Decimal("-1.5")},
    "float": {"0.1": 0.1, "16777215": 16777215.0},
    "double": {"0.30000000000000004": 0.1 + 0.2},
    "year": {"2031": 2031},
    "bit(16)": {"AB": 0x4142},
    "date": {"9999-12-31": date.max},
    "time(6)": {"23:59:59.999999": time.max},
    "datetime(6)": {str(MOMENT): MOMENT},
    "timestamp(6) null": {"2031-03-30 06:29:59.999999": MOMENT.replace(tzinfo=UTC)},
    "varbinary(9)": {"a\\0": b"a\0", "": b""},
    "blob": {"é": "é".encode()},
    "text charset latin1": {"é€": "é€"},
    "varchar(9) collate utf8mb4_bin": {"a\\0b": "a\0b"},
    "enum('s', 'm')": {"m": "m"},
}


def check_every_type(server, steps, cases):
    """One table with a column of each type, whose last row is all NULL."""
    height = max(map(len, cases.values())) + 1
    columns = [[f"'{text}'" for text in values] + ["NULL"] * height for values in cases.values()]
    server.run(
        f"CREATE TABLE orders ({', '.join(f'v{n} {kind}' for n, kind in enumerate(cases))})",
        *(f"INSERT INTO orders VALUES ({', '.join(column[row] for column in columns)})" for row in range(height)),
    )
    steps.copy()
    arrived = {kind: steps.column(f"v{n}") for n, kind in enumerate(cases)}
    assert arrived == {kind: [*values.values(), *[None] * height][:height] for kind, values in cases.items()}


def test_every_postgres_type_arrives_exactly(postgres, steps, each_warehouse):
    check_every_type(postgres, steps, POSTGRES)


def test_every_mariadb_type_arrives_exactly(mariadb, steps, each_warehouse):
    check_every_type(mariadb, steps, MARIADB)


def test_a_decimal_keeps_its_size_and_names_become_plain(server, steps, each_warehouse):
    quote = '"' if server.engine == "postgres" else "`"
    server.run(f"CREATE TABLE orders ({quote}Net Price %{quote} decimal(12, 2), _load_id text)")
    server.run("INSERT INTO orders VALUES (1.5, 'theirs')")
    steps.copy()
    assert steps.types() == {"net_price": "number(12,2)", "file_load_id": "text"}


def test_any_text_arrives_as_it_is(server, steps, each_warehouse):
    chance = random.Random(6)
    texts = TEXTS + ["".join(chance.choices(list(filter(None, TEXTS)), k=5)) for _ in range(300)]
    server.run("CREATE TABLE orders (note text)")
    with server.connect() as connection:
        connection.cursor().executemany("INSERT INTO orders VALUES (%s)", [[text] for text in texts])
    steps.copy()
    assert steps.column("note") == texts


def test_documents_and_arrays_become_variants(postgres, steps, each_warehouse):
    steps.copy(query="""SELECT '{"a": [1, null, "é"]}'::jsonb AS doc, ARRAY['x', NULL] AS tags, NULL::json AS absent""")
    assert set(steps.types().values()) == {"variant"}
    assert [json.loads(steps.column(name)[0]) for name in ("doc", "tags")] == [{"a": [1, None, "é"]}, ["x", None]]
    assert steps.column("absent") == [None]


@pytest.mark.parametrize(
    ("engine", "kind", "value", "expected"),
    [
        ("postgres", "date", "infinity", "an infinity"),
        ("postgres", "timestamptz", "-infinity", "an infinity"),
        ("postgres", "timestamp", "0044-03-15 12:00 BC", "a date before the year 1"),
        ("postgres", "date", "10000-01-01", "a date after the year 9999"),
        ("postgres", "time", "24:00", "a time outside"),
        ("postgres", "numeric(5, 2)", "NaN", "NaN"),
        ("postgres", "numeric", "Infinity", "an infinity"),
        ("postgres", "numeric", "1e38", "39 digits before the point"),
        ("mariadb", "date", "0000-00-00", "a zero date"),
        ("mariadb", "datetime", "2031-02-00 10:00:00", "a zero date"),
        ("mariadb", "timestamp", "0000-00-00 00:00:00", "a zero date"),
        ("mariadb", "time", "-01:00:00", "a time outside"),
        ("mariadb", "time", "838:59:59", "a time outside"),
    ],
)
def test_a_value_that_snowflake_cannot_hold_is_refused_by_name(request, steps, world, engine, kind, value, expected):
    request.getfixturevalue(engine).run(f"CREATE TABLE orders (due {kind})", f"INSERT INTO orders VALUES ('{value}')")
    with pytest.raises(StepFailed, match=f'shop/orders: column "due": .*{expected}.*query'):
        steps.copy()
    assert steps.types() == {}


def test_a_later_copy_widens_numbers_and_adds_columns(postgres, steps, each_warehouse):
    steps.copy(query="SELECT 1::numeric AS price", mode="append")
    steps.copy(query="SELECT 0.1234567::numeric AS price, 'new' AS note", mode="append")
    assert sorted(steps.column("price")) == [Decimal("0.1234567"), 1]
    assert set(steps.column("note")) == {None, "new"}


@pytest.mark.parametrize(
    ("held", "value", "expected"),
    [
        ("decimal(9, 2)", "1.005::numeric(9, 3)", "more digits after the point than the 2"),
        ("integer", "1.5::numeric", "more digits after the point than the 0"),
        ("timestamp_s", "'2031-01-01 00:00:00.5'::timestamp", "more digits after the point than the 0"),
        ("double", "1.1::numeric", "the source has number values"),
        ("timestamp", "now()", "the source has timestamp_tz values"),
        ("date", "now()::timestamp", "the source has timestamp values"),
        ("integer NOT NULL", "NULL::int", "it has a NULL"),
        ("integer", "1 AS extra, 2", "has no such column"),
        ("decimal(3, 0)", "1000", "rejected one of its values"),
    ],
)
def test_the_users_own_table_never_changes_a_value(postgres, steps, world, held, value, expected):
    world.query(f"CREATE SCHEMA lnd; CREATE TABLE lnd.orders (v {held})")
    with pytest.raises(StepFailed, match=expected):
        steps.copy(query=f"SELECT {value} AS v", mode="replace")
    assert world.rows("orders", "v") == []


def test_the_users_own_table_takes_values_that_fit(postgres, steps, world):
    world.query("CREATE SCHEMA lnd; CREATE TABLE lnd.orders (netprice decimal(9, 2), code text, seen text)")
    steps.copy(
        query="SELECT 1.500::numeric(9, 3) AS net_price, 1.10 AS code, '2031-01-01 01:00+01'::timestamptz AS seen",
        mode="replace",
    )
    assert world.rows("orders", "*") == [(Decimal("1.5"), "1.10", "2031-01-01 00:00:00+00:00")]

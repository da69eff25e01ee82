import json
import ssl
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import oracledb
import pytest
from tests.databases.fake_oracle import Moment, column, error

from snowdock.errors import SetupFault, Transient
from snowdock.jobs.action import OutcomeUnknown, StepFailed

ORDERS = 'SELECT * FROM "ORDERS"'
NOON = datetime(2031, 7, 1, 12, 30, 5)
LONG_NUMBER = Decimal("12345678901234567890.123456789012345678")


def test_every_type_arrives_exactly(oracle, steps, each_warehouse):
    london = Moment(NOON.replace(tzinfo=ZoneInfo("Europe/London")))
    cases = [
        (column("ID", "NUMBER", 10, 0), Decimal(7), 7),
        (column("PRICE", "NUMBER", 5, 2), Decimal("-0.05"), Decimal("-0.05")),
        (column("ANY_SIZE", "NUMBER", 0, -127), LONG_NUMBER, LONG_NUMBER),
        (column("SMALL", "NUMBER", 126, -127), Decimal("0.5"), Decimal("0.5")),
        (column("RATIO", "BINARY_DOUBLE"), 0.1 + 0.2, 0.1 + 0.2),
        (column("SOLD", "DATE"), Moment(NOON), NOON),
        (column("PAID", "TIMESTAMP_TZ", scale=6), london, NOON.replace(hour=11, tzinfo=UTC)),
        (column("NOTE", "CLOB"), 'é\n"', 'é\n"'),
        (column("BLANK", "VARCHAR"), "", None),
        (column("SCAN", "BLOB"), b"\0\xff", b"\0\xff"),
        (column("GIFT", "BOOLEAN"), True, True),
        (column("WAIT", "INTERVAL_YM"), "+01-02", "+01-02"),
    ]
    oracle.tables[ORDERS] = [case[0] for case in cases], [[case[1] for case in cases], [None] * len(cases)]
    steps.copy()
    assert [steps.column(f'"{about.name}"') for about, _, _ in cases] == [[case[2], None] for case in cases]


def test_nanoseconds_and_documents_are_kept(oracle, steps):
    columns = [column("TICK", "TIMESTAMP", scale=9), column("DOC", "VARCHAR", is_json=True)]
    oracle.tables[ORDERS] = columns, [[Moment(NOON, nanoseconds=789), '{"a":1}']] * 4500
    assert steps.copy() == "4,500 rows are in LND.ORDERS."
    assert set(steps.column("tick::text")) == {"2031-07-01 12:30:05.000000789"}
    assert json.loads(steps.column("doc")[0]) == {"a": 1}


@pytest.mark.parametrize(
    ("about", "value", "expected"),
    [
        (column("V", "DATE"), Moment(NOON, before_christ=True), "a date before the year 1"),
        (column("V", "NUMBER", 0, -127), Decimal("1E+100"), "more than 38 digits"),
        (column("V", "OBJECT"), None, "its type is OBJECT"),
    ],
)
def test_what_snowflake_cannot_hold_is_refused_by_name(oracle, steps, about, value, expected):
    oracle.tables[ORDERS] = [about], [[value]]
    with pytest.raises(StepFailed, match=f'column "V": .*{expected}'):
        steps.copy()


@pytest.mark.parametrize(
    ("settings", "sql"),
    [
        ({"call": "billing.load", "arguments": ["${key}"]}, 'BEGIN "BILLING"."LOAD"(:v0); END;'),
        ({"call": "load", "arguments": {"p_key": "${key}"}}, 'BEGIN "LOAD"("P_KEY" => :v0); END;'),
        ({"statement": "begin load('${key}'); end;\n/\n"}, "begin load(:v0); end;"),
        ({"statement": "DELETE t WHERE d < date '${key}'"}, "DELETE t WHERE d < TO_date(:v0)"),
        ({"statement": "DELETE t WHERE d < TIMESTAMP'${key}'"}, "DELETE t WHERE d < TO_TIMESTAMP(:v0)"),
        ({"statement": "DELETE t WHERE k = :k;", "arguments": {"k": "${key}"}}, "DELETE t WHERE k = :v0"),
    ],
)
def test_a_call_is_bound_and_committed(oracle, steps, settings, sql):
    steps.procedure(**settings, variables={"key": "it's"})
    assert oracle.committed == [(sql, {"v0": "it's"})]


@pytest.mark.parametrize(
    ("point", "code", "message", "kind", "expected"),
    [
        ("execute", "ORA-20001", "closed\nORA-06512: at line 1", StepFailed, r"closed ORA-06512: at line 1\.$"),
        ("execute", "DPY-4024", "call timeout exceeded", StepFailed, "outlasted"),
        ("commit", "DPY-4011", "the database or network closed the connection", OutcomeUnknown, "may or may not"),
        ("connect", "DPY-6005", "cannot connect to database", Transient, "can reach the server"),
    ],
)
def test_errors_are_classified_by_who_must_act(oracle, steps, point, code, message, kind, expected):
    oracle.faults[point] = error(oracledb.DatabaseError, code, message)
    with pytest.raises(kind, match=expected) as failure:
        steps.procedure(call="load")
    assert isinstance(failure.value, OutcomeUnknown) == (kind is OutcomeUnknown)
    assert len(oracle.committed) == (1 if point == "commit" else 0)


def test_tls_checks_the_certificate_and_the_name(oracle, steps, world):
    world.secrets["shop"] |= {"tls": "verify"}
    steps.procedure(call="load")
    [login] = oracle.logins
    assert (login["protocol"], login["port"], login["ssl_server_dn_match"]) == ("tcps", 2484, True)
    assert login["ssl_context"].verify_mode is ssl.CERT_REQUIRED


def test_a_secret_needs_a_service_or_a_sid(oracle, steps, world):
    del world.secrets["shop"]["dbname"]
    with pytest.raises(SetupFault, match="Add dbname, or sid"):
        steps.procedure(call="load")

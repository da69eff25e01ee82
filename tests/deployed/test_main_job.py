"""The one deployed test in `make test`: a file lands in S3, and its rows can be queried in Snowflake."""

from datetime import date
from decimal import Decimal

from tests.deployed.support import audited

FEEDS = {"orders": {"path": "orders/*.csv"}}


def test_rows_arrive_typed_with_their_lineage_and_audit(stack):
    stack.upload("orders/a.csv", "code,day,total,note\n007,2031-05-06,12.50,crème brûlée à emporter\n".encode("cp1252"))

    [audit] = audited(stack, "orders", 1)
    [row] = stack.query("SELECT * FROM orders")
    values = [row[name] for name in ("CODE", "DAY", "TOTAL", "NOTE")]
    assert values == ["007", date(2031, 5, 6), Decimal("12.50"), "crème brûlée à emporter"]
    assert (row["_SOURCE_FILE"], row["_SOURCE_ROW"]) == (f"s3://{stack.bucket}/orders/a.csv", 1)
    assert (audit["STATUS"], audit["ROWS_LOADED"], audit["LOAD_ID"]) == ("loaded", 1, row["_LOAD_ID"])
    assert "brûlée" not in str(stack.logs("inspector") + stack.logs("loader"))

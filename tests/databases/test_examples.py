from datetime import timedelta
from pathlib import Path

from snowdock.jobs.triggers import start_on_schedule

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_row_in_the_control_table_adds_a_table(postgres, world, snowflake):
    postgres.run(
        "CREATE TABLE shop.customers AS SELECT 1 AS id",
        "CREATE TABLE shop.order_lines AS SELECT 1 AS order_id, line, 5 AS quantity FROM generate_series(1, 2) line",
        'CREATE TABLE shop."Price List" AS SELECT 9 AS id',
    )
    snowflake((EXAMPLES / "control-table/copied_tables.sql").read_text())
    world.deploy((EXAMPLES / "control-table/snowdock.yaml").read_text())
    assert world.run_job("shop-tables").status == "succeeded"
    assert (world.rows("customers"), world.rows("lines", "line, quantity")) == ([1], [(1, 5), (2, 5)])

    postgres.run("UPDATE shop.order_lines SET quantity = 6 WHERE line = 2")
    snowflake("INSERT INTO copied_tables (source_table, enabled) VALUES ('gone', TRUE), ('shop.Price List', TRUE)")
    error = world.run_job("shop-tables").error
    assert "1 of 4 items failed" in error
    assert 'relation "gone" does not exist' in error
    assert (world.rows("price_list"), world.rows("lines", "line, quantity")) == ([9], [(1, 5), (2, 6)])


def test_oracle_is_told_where_the_days_invoices_are(oracle, world, snowflake):
    today = world.now.date()
    snowflake(
        "CREATE TABLE invoices (invoice_id INT, customer VARCHAR, total NUMBER(9, 2), issued_on DATE);"
        f"INSERT INTO invoices VALUES (2, 'Åsa, Ltd', 10.5, '{today}'), (1, 'Old', 1, '{today - timedelta(days=1)}')"
    )
    world.secrets["erp"] = world.secrets["shop"]
    world.deploy((EXAMPLES / "send-back/snowdock.yaml").read_text())
    start_on_schedule(world.services(), "invoices-to-erp", world.now)
    world.run(minutes=20)

    [run], key = world.runs("invoices-to-erp"), f"exports/invoices/{today}.csv"
    assert world.bucket.objects[key].body.decode() == '"INVOICE_ID","CUSTOMER","TOTAL"\n2,"Åsa, Ltd",10.50\n'
    call = 'BEGIN "BILLING"."IMPORT_INVOICES"("P_BUCKET" => :v0, "P_KEY" => :v1, "P_RUN_ID" => :v2); END;'
    assert oracle.committed == [(call, {"v0": "landing", "v1": key, "v2": run.id})]

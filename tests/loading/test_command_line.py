"""`snowdock load`, `snowdock setup`, and the Python API behind them."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives import serialization

import snowdock
from snowdock.cli.main import main
from snowdock.localstack.keys import new_key

CONFIG = """
environment: prod-eu
snowflake: {database: RAW, schema: LND, warehouse: W}
feeds:
  tolls: {path: "tolls/*.csv", table: roads.tolls}
jobs:
  tidy: {snowflake: {role: tidier}, steps: [{sql: SELECT 1}]}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**files):
    for name, text in files.items():
        Path(f"{name}.csv").write_text(text)


def load(*arguments, db="x.duckdb"):
    return CliRunner().invoke(main, ["load", *arguments, "--db", db, "--table", "t"], catch_exceptions=False)


def query(sql):
    with duckdb.connect("x.duckdb") as connection:
        return connection.sql(sql).fetchall()


def run(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-c", "from snowdock.cli.main import main; main()", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


def test_a_refused_file_does_not_stop_the_others():
    write(a="id,v\n1,2.5\n", b="id,v\n2,3\n3,4.O\n", c="id,v\n4,5\n")
    result = load("a.csv", "b.csv", "c.csv")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "a.csv: loaded 1 row into MAIN.T.",
        "c.csv: loaded 1 row into MAIN.T.",
        "3 files: 2 loaded, 1 refused; 2 rows.",
    ]
    assert result.stderr.startswith('b.csv: refused: line 3, column "v"')
    assert query("SELECT id FROM t ORDER BY id") == [(1,), (4,)]
    assert query("SELECT component FROM snowdock.errors") == [("inspector",)]


def test_a_file_is_recognised_through_any_path_or_link_and_is_not_read_again():
    write(a="id,v\n1,x\n2,y,z\n3,w\n4,u\n")
    Path("link.csv").symlink_to("a.csv")
    assert "1 row went to SNOWDOCK.REJECTS" in load("a.csv", "./a.csv", "--max-bad-rows", "1").stdout
    [result] = json.loads(load("link.csv", "--json").stdout)
    assert (result["status"], result["file"]) == ("unchanged", str(Path("a.csv").resolve()))
    assert query("SELECT count(*) FROM t") == [(3,)]


def test_a_duplicate_is_reported_once_and_loads_when_that_is_asked_for():
    write(a="id\n1\n", b="id\n1\n")
    load("a.csv")
    result = load("b.csv")
    assert (result.exit_code, result.output) == (
        0,
        "b.csv: It was skipped, because it has the same content as a.csv."
        " To load such files, set duplicates to load.\n",
    )
    assert load("b.csv", "a.csv", "--force").stdout.splitlines()[:2] == [
        "b.csv: skipped: it has the same content as a.csv.",
        "a.csv: loaded 1 row into MAIN.T.",
    ]
    assert query("SELECT id FROM t") == [(1,)]
    load("b.csv", "--duplicates", "load")
    assert query("SELECT id FROM t") == [(1,), (1,)]


def test_a_file_that_is_compressed_anew_is_unchanged():
    statuses = []
    for mtime in (1, 1, 2, 2, 3):
        Path("a.csv.gz").write_bytes(gzip.compress(b"id\n1\n", mtime=mtime))
        statuses += [result.status for result in snowdock.load("a.csv.gz", table="t", db="x.duckdb", mode="append")]
    assert statuses == ["loaded", *["unchanged"] * 4]
    assert query("SELECT id FROM t") == [(1,)]


def test_the_file_loaded_last_is_the_newest():
    write(a="id\n1\n", b="id\n2\n")
    assert "--together" in load("b.csv", "a.csv", "--mode", "replace").stdout
    assert query("SELECT id FROM t") == [(1,)]
    load("b.csv", "--mode", "replace")
    assert query("SELECT id FROM t") == [(2,)]


def test_files_together_load_all_or_none():
    write(a="id,zip\n1,4100\n", b="id,zip\n2,0042\n", typo="id,zip\nx3,1\n")
    assert load("a.csv", "typo.csv", "--together").exit_code == 1
    assert query("SELECT id FROM t") == []
    assert load("a.csv", "b.csv", "--together", "--mode", "replace").exit_code == 0
    assert query("SELECT zip FROM t ORDER BY id") == [("4100",), ("0042",)]


def test_control_characters_in_a_file_name_are_escaped_in_the_output():
    name = os.fsdecode(b"\x1b[2J\xff.csv")
    Path(name).write_text("id\n1\n")
    assert load(name).stdout == "\\x1b[2J\\xff.csv: loaded 1 row into MAIN.T.\n"


@pytest.mark.parametrize(
    "arguments",
    [["absent.csv"], ["."], ["a.csv", "--mode", "merge"], ["a.csv", "--key", "id"], ["a.csv", "--connection", "dev"]],
)
def test_wrong_usage_starts_no_work(arguments):
    write(a="id\n1\n")
    assert load(*arguments).exit_code == 2
    assert not Path("x.duckdb").exists()


@pytest.mark.parametrize("db", ["a.csv", "absent/x.duckdb", "."])
def test_a_path_that_is_not_a_database_is_reported_and_left_alone(db):
    write(a="id\n1\n")
    result = load("a.csv", db=db)
    assert (result.exit_code, "cannot be opened as a DuckDB database" in result.stderr) == (1, True)
    assert Path("a.csv").read_text() == "id\n1\n"


def test_a_database_named_like_the_audits_schema_works():
    write(a="id\n1\n")
    assert load("a.csv", db="snowdock.duckdb").exit_code == 0


def test_a_database_in_use_is_reported():
    write(a="id\n1\n")
    with duckdb.connect("x.duckdb"):
        result = run("load", "a.csv", "--db", "x.duckdb", "--table", "t")
    assert (result.returncode, "in use by another program" in result.stderr) == (1, True)


def test_a_damaged_database_is_not_reported_as_in_use():
    write(a="id\n1\n")
    assert load("a.csv").exit_code == 0
    with Path("x.duckdb").open("r+b") as file:
        file.seek(4096 + 16)
        file.write(b"\xff" * 8192)
    result = load("a.csv")
    assert (result.exit_code, "cannot be opened as a DuckDB database" in result.stderr) == (1, True)


def test_loading_into_duckdb_imports_nothing_slow():
    write(a="id\n1\n")
    result = run("load", "a.csv", "--db", "x.duckdb", "--table", "t")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert imported & {"duckdb", "pydantic", "rich", "snowflake.connector", "boto3", "pyarrow"} == {"duckdb"}


def test_a_connection_loads_into_snowflake_except_where_a_feed_writes(stand_in, login):
    settings = login | {"database": "RAW", "schema": "LND", "warehouse": "W"}
    Path("connections.toml").write_text("[dev]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
    Path("connections.toml").chmod(0o600)
    Path("snowdock.yaml").write_text(CONFIG)
    write(a="id\n1\n")

    def into(table, connection="dev"):
        return run("load", "a.csv", "--connection", connection, "--table", table, SNOWFLAKE_HOME=str(Path.cwd()))

    assert into(stand_in.table.name).returncode == 0
    assert stand_in.rows("id") == [(1,)]
    assert stand_in.run("LIST @RAW.SNOWDOCK.PARTS/_manual/") == []
    stand_in.fill("id\n2\n")
    assert "The feed feed writes" in into(stand_in.table.name).stderr
    assert "The feed tolls writes" in into("roads.tolls").stderr
    assert "It has: dev" in into("t", "prod").stderr


def test_the_api_raises_once_the_other_files_have_loaded():
    write(a="id\n1\n")
    snowdock.load("a.csv", table="t", db="x.duckdb")
    write(a="id\n2\n", b="id\n3\n")
    with pytest.raises(snowdock.Refused, match="replace-file") as raised:
        snowdock.load(["a.csv", Path("b.csv")], table="t", db="x.duckdb")
    assert [result.status for result in raised.value.results] == ["waiting", "loaded"]
    with pytest.raises(snowdock.UsageError, match="encodng: unknown option"):
        snowdock.load("a.csv", table="t", db="x.duckdb", encodng="utf-8")


def test_a_file_that_changes_while_it_is_read_is_refused():
    write(a="id\n1\n")
    with pytest.raises(snowdock.NotLoaded, match="changed while"):
        snowdock.load("a.csv", table="t", db="x.duckdb", progress=lambda *_: write(a="id\n1\n2\n"))


def test_the_examples_in_the_apis_page_print_what_it_shows(capsys):
    page = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    names = {}
    for code, shown in examples:
        exec(code, names)
        assert capsys.readouterr().out.replace(f"{Path.cwd().resolve()}/", "") == shown
    assert len(examples) == page.count("```python")


def test_setup_covers_each_schema_and_takes_only_a_public_key():
    Path("snowdock.yaml").write_text(CONFIG)
    key, pem = new_key(), serialization.Encoding.PEM
    Path("key.pub").write_bytes(key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo))
    Path("key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    sql = CliRunner().invoke(main, ["setup", "--public-key", "key.pub"]).stdout
    assert re.findall(r'CREATE TABLE ON SCHEMA "RAW"."(\w+)" TO ROLE "SNOWDOCK_PROD_EU"', sql) == [
        "LND",
        "ROADS",
        "SNOWDOCK",
    ]
    assert f"RSA_PUBLIC_KEY = '{''.join(Path('key.pub').read_text().splitlines()[1:-1])}';" in sql
    assert 'GRANT ROLE "TIDIER" TO USER "SNOWDOCK_PROD_EU";' in sql
    refused = CliRunner().invoke(main, ["setup", "--public-key", "key.pem"])
    assert (refused.exit_code, refused.stdout) == (2, "")


def test_a_database_file_stays_small_over_many_small_loads():
    for n in range(20):
        write(**{f"day{n}": f"id,note\n{n},day {n}\n"})
        snowdock.load(f"day{n}.csv", table="t", db="x.duckdb")
    assert Path("x.duckdb").stat().st_size < 5_000_000


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t ADD PRIMARY KEY (id); CREATE TABLE c (id BIGINT REFERENCES t (id)); INSERT INTO c VALUES (2)",
        "ALTER TABLE t ADD UNIQUE (id); CREATE TABLE c (id BIGINT REFERENCES t (id)); INSERT INTO c VALUES (2)",
        "CREATE UNIQUE INDEX by_id ON t (id)",
        "ALTER TABLE t ALTER seen SET DEFAULT 'no'",
    ],
)
def test_merge_respects_keys_and_defaults_that_were_added_to_the_table(change):
    write(a="id,v,seen\n1,a,yes\n2,b,yes\n", b="id,v\n2,c\n3,d\n")
    snowdock.load("a.csv", table="t", db="x.duckdb", mode="merge", key="id")
    with duckdb.connect("x.duckdb") as db:
        db.execute(change)
    snowdock.load("b.csv", table="t", db="x.duckdb", mode="merge", key="id")
    added = (3, "d", "no" if "DEFAULT" in change else None)
    assert query("SELECT id, v, seen FROM t ORDER BY id") == [(1, "a", "yes"), (2, "c", "yes"), added]


def test_deleted_rows_do_not_pile_up_over_many_large_merges():
    for n in range(8):
        ids = f"range(0, 250_000, {2 if n else 1})"
        duckdb.execute(f"COPY (SELECT range AS id, {n} AS v FROM {ids}) TO 'day{n}.csv'")
        snowdock.load(f"day{n}.csv", table="t", db="x.duckdb", mode="merge", key="id")
    assert query("SELECT count(*), sum(v) FROM t") == [(250_000, 7 * 125_000)]
    assert query("SELECT estimated_size FROM duckdb_tables() WHERE table_name = 't'") < [(500_000,)]

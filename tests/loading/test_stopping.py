"""Ctrl-C and a full disk, each met by a real process. A limit on the size of files stands for the disk."""

import gzip
import os
import random
import subprocess
import sys

import duckdb
import pytest

import snowdock

RUN = "from snowdock.cli.process import run; sys.exit(run())"
PRELUDE = """
import os, resource, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)

def press():
    os.kill(os.getpid(), signal.SIGINT)

def press_in_a_query():
    import duckdb
    db = duckdb.connect()
    threading.Timer(0.05, press).start()
    while True:  # not one endless query, since DuckDB may let a thread finish its task
        db.execute("SELECT sum(hash(range)) FROM range(30_000_000)")

def press_in_a_finalizer():
    type("Dropped", (), {"__del__": lambda self: press()})()
    threading.Event().wait()

def press_unheard():
    try:
        press()
        threading.Event().wait()
    except KeyboardInterrupt:
        pass
    threading.Event().wait()

def at(event, word, act):
    pending = [act]
    sys.addaudithook(lambda name, facts: pending and name == event and word in str(facts[0]) and pending.pop()())

def limit(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
"""
LOAD = ["load", "--db", "x.duckdb", "--table", "t"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance = random.Random(1)
    text = "id,v\n" + "".join(f"{n},é{chance.getrandbits(128):x}\n" for n in range(10_000))
    (tmp_path / "scratch").mkdir()
    (tmp_path / "first.csv").write_text("id,v\n0,x\n")
    (tmp_path / "plain.csv").write_text(text)
    (tmp_path / "western.csv").write_text(text, encoding="cp1252")
    (tmp_path / "packed.gz").write_bytes(gzip.compress(text.encode()))
    duckdb.execute("COPY (FROM 'plain.csv') TO 'typed.parquet'")
    snowdock.load("first.csv", db="x.duckdb", table="t")


def stopped(before, *arguments, command=RUN):
    """Runs the command, and checks that it left nothing behind."""
    done = subprocess.run(
        [sys.executable, "-B", "-c", f"{PRELUDE}\n{before}\n{command}", *arguments],
        env=os.environ | {"TMPDIR": "scratch"},
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
    )
    with duckdb.connect("x.duckdb") as db:
        assert db.execute("SELECT id, v FROM t").fetchall() == [(0, "x")]
    assert os.listdir("scratch") == []  # noqa: PTH208
    return done.returncode, done.stderr.strip()


@pytest.mark.parametrize(
    ("moment", "arguments"),
    [
        ("at('import', 'click', press)", ["status"]),
        ("at('import', 'duckdb', press)", [*LOAD, "plain.csv"]),
        ("at('import', 'duckdb', press_unheard)", ["inspect", "plain.csv"]),
        ("at('import', 'duckdb', press_in_a_finalizer)", ["inspect", "plain.csv"]),
        ("at('open', 'scratch/snowdock-', press)", [*LOAD, "packed.gz"]),
        ("at('open', 'scratch/snowdock-', press)", [*LOAD, "packed.gz", "western.csv"]),
        ("at('open', 'scratch/snowdock-', press_in_a_query)", [*LOAD, "western.csv"]),
        ("at('shutil.move', '.parquet', press)", [*LOAD, "plain.csv"]),
    ],
    ids=["starting", "importing", "dropped", "finalizer", "unpacking", "worker thread", "query", "staging"],
)
def test_ctrl_c_ends_with_one_word(moment, arguments):
    assert stopped(moment, *arguments) == (130, "Interrupted.")


@pytest.mark.parametrize(
    "arguments",
    [
        *([*LOAD, name] for name in ("plain.csv", "western.csv", "packed.gz", "typed.parquet")),
        [*LOAD, "plain.csv", "packed.gz"],
        ["inspect", "typed.parquet"],
    ],
    ids=" ".join,
)
def test_a_full_disk_while_reading_is_not_the_files_fault(arguments):
    code, message = stopped("limit(50_000)", *arguments)
    assert (code, message.startswith("Error: The disk is full"), message.count("\n")) == (1, True, 0)


def test_a_full_disk_under_the_database_leaves_the_table_whole():
    code, message = stopped("at('shutil.move', '.parquet', lambda: limit(50_000))", *LOAD, "plain.csv")
    assert (code, message.startswith("Error: The disk is full")) == (1, True)
    assert snowdock.load("plain.csv", db="x.duckdb", table="t")[0].rows == 10_000


def test_a_database_that_there_was_no_room_to_make_can_be_made_later():
    assert stopped("limit(5000)", "load", "first.csv", "--db", "new.duckdb", "--table", "t")[0] == 1
    assert snowdock.load("first.csv", db="new.duckdb", table="t")[0].rows == 1


@pytest.mark.parametrize("call", ["inspect('packed.gz')", "load('plain.csv', db='x.duckdb', table='t')"])
def test_the_library_raises_a_setup_fault_for_a_full_disk(call):
    command = f"import snowdock\ntry: snowdock.{call}\nexcept snowdock.SetupFault as error: sys.exit(str(error))"
    assert stopped("limit(50_000)", command=command)[1].startswith("The disk is full")

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from tests.reading.support import fetch, table

from snowdock.cli.inspect import command
from snowdock.cli.main import main
from snowdock.errors import UsageError
from snowdock.reading.inspection import inspect
from snowdock.reading.options import ReadOptions
from snowdock.reading.output import convert, parquet_copy
from snowdock.reading.read import read


@pytest.fixture
def stays(tmp_path):
    path = tmp_path / "stays [may]*.csv"
    path.write_bytes("Stays\n\nSeat;Guest;Zip\n11;Zoë \x1b[31m;4100\n12;Wen;0150\n".encode("utf-16"))
    return path


def run(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)])


def test_inspect_shows_what_was_decided_and_why(stays):
    shown = " ".join(run(stays).output.split())
    for fact in ("utf-16-le", "';'", "line 1 title: Stays", "zip text", ": 0150", "12 Wen 0150", r"\x1b[31m"):
        assert fact in shown
    assert "\x1b" not in shown


def test_inspect_gives_the_same_facts_as_json(stays):
    report = json.loads(run(stays, "--json", "--column", "seat=text").stdout)
    assert (report["rows"], report["layout"]["separator"], report["columns"][0]["type"]) == (2, ";", "text")
    assert report["sample"][1] == ["12", "Wen", "0150"]
    assert "0150" not in json.dumps(inspect(stays).to_json(values=False))


def test_a_refusal_is_exit_1_with_its_line(stays):
    result = run(stays, "--json", "--column", "guest=date")
    assert (result.exit_code, json.loads(result.stdout)["refused"]["line"]) == (1, 4)


def test_inspecting_twice_leaves_one_set_of_parts(stays, tmp_path):
    for _ in range(2):
        assert run(stays, "--parquet", tmp_path / "o'neil [x]=1").exit_code == 0
    (part,) = (tmp_path / "o'neil [x]=1").iterdir()
    assert fetch(part.rename(tmp_path / "part"), "zip") == [("4100",), ("0150",)]


def test_parts_are_in_row_order(monkeypatch):
    monkeypatch.setattr(convert, "PART_BYTES", 1)
    monkeypatch.setattr(parquet_copy, "_ROW_GROUP_ROWS", 2048)
    result = table("n\n" + "".join(f"{n}\n" for n in range(60_000)))
    assert len(result.reading.parts) > 10
    assert result.rows == [(str(n),) for n in range(60_000)]


def test_constants_are_in_rows_and_rejects(tmp_path):
    (tmp_path / "file").write_text("a,b\n1,2\n3\n")
    reading = read(tmp_path / "file", tmp_path, ReadOptions(max_bad_rows=1), constants={"_load_id": "it's"})
    assert fetch(reading.parts[0].path, "_load_id") == fetch(reading.rejects.path, "_load_id") == [("it's",)]


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "utf-7"}, {"encoding": "base64"}, {"separator": '"'}, {"separator": ""}, {"quote": "ab"},
        {"max_bad_rows": -1}, {"widths": (0,)}, {"types": "none"}, {"columns": {"a": "money"}},
        {"columns": {"a": "number(40,2)"}}, {"columns": {"a": "date %d/%m/%Y"}},
        {"columns": {"a": "date DD/MM/YYYY DD"}},
    ],
    ids=str,
)  # fmt: skip
def test_a_wrong_option_is_named(options):
    with pytest.raises(UsageError, match=f"^{next(iter(options))}: "):
        ReadOptions(**options)


def test_each_option_has_a_flag():
    assert {field.name for field in dataclasses.fields(ReadOptions)} <= {flag.name for flag in command.params}


def test_options_result_names_and_limits_import_no_parser():
    modules = ", ".join(f"snowdock.reading.{name}" for name in ("options", "result", "names", "limits"))
    check = f"import sys, {modules}; assert not {{'duckdb', 'chardet'}} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_the_manual_has_every_option_and_a_true_example(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reading.md").read_text(encoding="utf-8")
    assert all(f"| `{field.name}: " in manual for field in dataclasses.fields(ReadOptions))
    rows = "Room;Arrival;Price\n007;03.05.2030;1.250,50\n112;14.05.2030;79,50\nTotal;;1.330,00\n"
    (tmp_path / "stays.csv").write_text("Stays in May\n\n" + rows)
    assert run(tmp_path / "stays.csv").output in manual
    (tmp_path / "visits.csv").write_text("town,guests\nBergen,412\nPisa,97\nWuxi,260\nKaikki,769\n")
    assert run(tmp_path / "visits.csv").output in manual

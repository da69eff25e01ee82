"""Each limit is tried in a process of its own, whose processor time and memory are capped."""

import bz2
import gzip
import json
import subprocess
import sys

import pytest
from tests.reading.support import table, workbook, zipped

from snowdock.reading import limits
from snowdock.reading.unpack import zstd

MB = limits.MB
CAPPED = """
import resource, sys
from snowdock.cli.main import main
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (700_000_000, 700_000_000))
main(["inspect", *sys.argv[1:]])
"""


def far_cell(book):
    book.active["XFD1048576"] = 1


PAST_A_LIMIT = {
    "highly compressed": (lambda: bz2.compress(b"1,2\n" * MB) * 2000, "unpacked"),
    "highly compressed twice": (lambda: gzip.compress(gzip.compress(b"1,2\n" * MB) * 2000), "unpacked"),
    "nested archives": (lambda: gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a\n1\n")))), "nested"),
    "members": (lambda: zipped({f"{n}.csv": "a\n1\n" for n in range(limits.MAX_MEMBERS + 1)}), "members"),
    "endless line": (lambda: zstd.compress(b"x" * MB) * 150, "longer"),
    "endless line of fields": (lambda: zstd.compress(b"x," * MB) * 75, "longer"),
    "endless quote": (lambda: zstd.compress(b'a,b\n1,"') + zstd.compress(b"x" * MB) * 150, "longer"),
    "endless JSON": (lambda: zstd.compress(b'{"a": "') + zstd.compress(b"x" * MB) * 150, "longer"),
    "long cell far down": (lambda: b"a,b\n" + b"1,x\n" * 99_000 + b"2," + b"x" * 17 * MB + b"\n1,x" * 99_000, "longer"),
    "columns": (lambda: b"a," * MB + b"a\n", "columns"),
    "JSON keys": (lambda: "\n".join(json.dumps({f"k{n}": 1}) for n in range(50_000)).encode(), "columns"),
    "JSON nesting": (lambda: b'{"a":' * 101 + b"1" + b"}" * 101, "nested"),
    "endless JSON nesting": (lambda: b"[" * 10 * MB, "nested"),
    "sheet": (lambda: workbook(far_cell, Data=[["a"], [1]]), "cells"),
}  # fmt: skip


def refusal_under_caps(path, *flags):
    done = subprocess.run([sys.executable, "-c", CAPPED, path, *flags], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "limit of" in done.stderr
    return done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("make", "word"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(make, word, tmp_path):
    (tmp_path / "file").write_bytes(make())
    assert word in refusal_under_caps(tmp_path / "file")


@pytest.mark.parametrize("flags", [("--format", "text"), ("--widths", "4,4")])
def test_prose_and_fixed_width_lines_have_the_row_limit(flags, tmp_path):
    (tmp_path / "file").write_bytes(b"x" * (limits.MAX_ROW_BYTES + 1))
    assert "longer" in refusal_under_caps(tmp_path / "file", *flags)


def test_too_large_a_file_is_refused_unread(tmp_path):
    with (tmp_path / "file").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    assert "larger" in refusal_under_caps(tmp_path / "file")


@pytest.mark.slow
def test_a_file_at_the_limits_is_read():
    wide = table("\n".join(",".join(f"{mark}{n}" for n in range(limits.MAX_COLUMNS)) for mark in ("name", "")))
    assert wide.rows == [tuple(map(str, range(limits.MAX_COLUMNS)))]
    cell = "x" * (limits.MAX_ROW_BYTES - 10)
    assert table(f'a,b\n1,"{cell}"\n').rows == [("1", cell)]
    assert table('{"a":' * limits.MAX_JSON_DEPTH + "1" + "}" * limits.MAX_JSON_DEPTH).types == ["variant"]


def test_a_million_empty_rows_hide_neither_the_table_nor_its_footnote():
    result = table("a,b\n1,x\n" + ",\n" * 1_000_000 + "2,y\n,\nSource: desk,\n" + ",\n" * 1_000_000)
    assert (result.rows, result.skipped) == ([("1", "x"), ("2", "y")], [(1_000_005, "footnote")])

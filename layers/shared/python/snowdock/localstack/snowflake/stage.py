"""The stand-in's LIST, REMOVE, and COPY of named Parquet files through a SELECT."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from email.utils import formatdate
from pathlib import Path

import pyarrow
import pyarrow.parquet
from fakesnow.copy_into import stage_url_from_var
from sqlglot import exp

from snowdock.localstack.snowflake.account import ACCOUNT, ResultSet, Session, snowflake_error

MAX_FILES = 1000
# Snowflake takes only listed functions in a COPY. These are the ones on its list that snowdock might use.
COPY_FUNCTIONS = (exp.Cast, exp.GetExtract, exp.JSONExtract, exp.ParseJSON, exp.SplitPart, exp.If, exp.Nullif)


def _locate(session: Session, location: str) -> tuple[Path, str, str]:
    """The stage's directory, its name as results show it, and the path within it."""
    stage, _, path = location.strip("'").removeprefix("@").partition("/")
    connection = session.connection
    url = stage_url_from_var(
        stage, session.duck, connection.database, connection.schema, connection.table_stages, exp.Table()
    )
    session.duck.fetchall()  # fakesnow leaves the result of its own query unread
    return Path(url), stage.rpartition(".")[2].strip('"').lower(), path


def _matching(session: Session, location: str, pattern: str | None) -> dict[str, Path]:
    root, stage, prefix = _locate(session, location)
    files = {f"{stage}/{path.relative_to(root).as_posix()}": path for path in root.rglob("*") if path.is_file()}
    wanted = re.compile(exp.maybe_parse(pattern, dialect="snowflake").name if pattern else ".*")
    return {n: files[n] for n in sorted(files) if n.startswith(f"{stage}/{prefix}") and wanted.fullmatch(n)}


def list_files(session: Session, location: str, pattern: str | None) -> ResultSet:
    rows = [
        # The real digest is of the encrypted bytes, so it never matches the file's.
        (
            name,
            path.stat().st_size,
            hashlib.md5(name.encode()).hexdigest(),
            formatdate(path.stat().st_mtime, usegmt=True),
        )
        for name, path in _matching(session, location, pattern).items()
    ]
    return ResultSet(("name", "size", "md5", "last_modified"), rows)


def remove(session: Session, location: str, pattern: str | None) -> ResultSet:
    files = _matching(session, location, pattern)
    for path in files.values():
        path.unlink()
    return ResultSet(("name", "result"), [(name, "removed") for name in files])


def copy_parquet(session: Session, copy: exp.Copy, to_duckdb: Callable[[exp.Expr], str]) -> ResultSet | None:
    """Runs a COPY of named Parquet files. Returns None for any other kind of COPY, which is left to fakesnow."""
    options = {option.name.upper(): option for option in copy.args.get("params", [])}
    select = copy.args["files"][0].this
    file_format = options["FILE_FORMAT"].sql("snowflake").upper() if "FILE_FORMAT" in options else ""
    if not (isinstance(select, exp.Select) and "FILES" in options and "PARQUET" in file_format):
        return None
    names = [literal.name for literal in options["FILES"].find_all(exp.Literal, bfs=False)]
    _check_copy(select, names, file_format)
    root, stage, folder = _locate(session, select.args["from_"].this.this.name)
    if missing := [name for name in names if not (root / f"{folder}{name}").is_file()]:
        raise snowflake_error(100112, f"Remote file '{stage}/{folder}{missing[0]}' was not found.")

    forced = "FORCE" in options and options["FORCE"].expression.this is True
    target = copy.this.find(exp.Table)
    copied = ACCOUNT.tables[session.key(target)].copied
    inserts: dict[tuple[str, ...], str] = {}
    results: list[tuple[str, str, int, int]] = []
    for name in (folder + name for name in names):
        if name in copied and not forced:
            results.append((f"{stage}/{name}", "LOAD_SKIPPED", 0, 0))
            continue
        rows = pyarrow.parquet.ParquetFile(root / name).read()
        keys = tuple(rows.column_names)
        if keys not in inserts:
            inserts[keys] = to_duckdb(exp.Insert(this=copy.this.copy(), expression=_from_rows(select, keys)))
        rows = rows.rename_columns([f"c{position}" for position in range(len(keys))])
        rows = rows.append_column("METADATA$FILE_ROW_NUMBER", pyarrow.arange(1, len(rows) + 1))
        session.duck.register("staged_rows", rows.append_column("METADATA$FILENAME", pyarrow.repeat(name, len(rows))))
        session.duck.execute(inserts[keys]).fetchall()
        results.append((f"{stage}/{name}", "LOADED", len(rows), len(rows)))
    copied.update(folder + name for name in names)
    return ResultSet(("file", "status", "rows_parsed", "rows_loaded"), results)


def _check_copy(select: exp.Select, names: list[str], file_format: str) -> None:
    if len(names) > MAX_FILES:
        raise snowflake_error(1003, f"SQL compilation error: FILES takes at most {MAX_FILES} names.")
    clauses = [name for name, value in select.args.items() if value and name not in ("expressions", "from_")]
    calls = [call.sql_name() for call in select.find_all(exp.Func) if not isinstance(call, COPY_FUNCTIONS)]
    if clauses or calls:
        raise snowflake_error(2300, f"SQL compilation error: '{(clauses + calls)[0]}' is not supported within a COPY.")
    if not re.search(r"USE_(LOGICAL_TYPE|VECTORIZED_SCANNER) ?= ?TRUE", file_format):
        raise snowflake_error(1003, "Without USE_LOGICAL_TYPE, Snowflake would misread this file's timestamps.")


def _from_rows(select: exp.Select, keys: tuple[str, ...]) -> exp.Select:
    positions = {key: position for position, key in enumerate(keys)}

    def column(node: exp.Expr) -> exp.Expr:
        if not (isinstance(node, exp.GetExtract | exp.JSONExtract) and isinstance(node.this, exp.Parameter)):
            return node
        # Keys are case-sensitive, and one that is not there is silently null.
        key = (node.expression.find(exp.JSONPathKey) or node.expression).name
        return exp.column(f"c{positions[key]}") if key in positions else exp.null()

    return exp.select(*(value.transform(column) for value in select.expressions)).from_("staged_rows")

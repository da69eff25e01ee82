"""`snowdock.load`: reads local files and loads them into a table, all in one process."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snowdock.errors import Refused, SnowdockError, UsageError, is_disk_full, reporting_full_disk
from snowdock.loading.decision import DONE_STATUSES
from snowdock.loading.local_files import LocalLoad, ProgressCallback, owned_by_feed_error
from snowdock.loading.model import OWN_SCHEMA, FileStatus, TableName
from snowdock.loading.rules import LoadRules
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.options import ReadOptions

PathLike = str | os.PathLike[str]
STAGE_FOLDER = "_manual"  # the other folders are named after environments, whose names cannot start with an underscore


@dataclass(frozen=True)
class FileResult:
    file: str
    table: str
    load_id: str
    status: FileStatus
    rows: int
    rejected_rows: int
    message: str
    """Why the file's rows were not loaded, and what to do."""
    notices: tuple[str, ...]

    @property
    def done(self) -> bool:
        """Whether the file was loaded, or did not need to be."""
        return self.status in DONE_STATUSES


class NotLoaded(Refused):
    """At least one file did not load. `results` has an entry for every file, including those that did load."""

    def __init__(self, results: list[FileResult]) -> None:
        self.results = results
        first, *others = (result for result in results if not result.done)
        more = f"{len(others)} more did not load either." if others else ""
        super().__init__(f"{first.file}: {first.message}", fix=more)


def load(
    files: PathLike | Iterable[PathLike],
    *,
    table: str,
    db: PathLike | None = None,
    connection: str | None = None,
    force: bool = False,
    together: bool = False,
    progress: ProgressCallback = lambda done, total: None,
    **settings: Any,
) -> list[FileResult]:
    """Loads files into a table of the DuckDB file `db`, or of a `connection` in Snowflake's connections.toml.

    `settings` are a feed's options for reading and loading, such as `mode`, `key` and `encoding`. The last file is the
    newest. A file that cannot load does not stop the others, unless `together`. NotLoaded is raised at the end.
    """
    options, rules = _split_settings(settings)
    paths = _paths([files] if isinstance(files, str | os.PathLike) else files)
    try:
        with reporting_full_disk(), TemporaryDirectory(prefix="snowdock-") as scratch:
            warehouse, name = _open(table, db, connection, Path(scratch))
            with warehouse:
                loading = LocalLoad(warehouse, name, options, rules, Path(scratch), progress)
                outcomes = loading.run(paths, force=force, together=together)
    except OSError as error:
        raise SnowdockError(f"The load stopped: {error}.") from error
    results = [
        FileResult(s.file, str(name), s.load_id, o.status, o.rows, o.rejected_rows, o.message, o.notices)
        for s, o in outcomes
    ]
    if not all(result.done for result in results):
        raise NotLoaded(results)
    return results


def _split_settings(settings: dict[str, Any]) -> tuple[ReadOptions, LoadRules]:
    reading, loading = ({field.name for field in fields(kind)} for kind in (ReadOptions, LoadRules))
    if unknown := sorted(settings.keys() - reading - loading):
        raise UsageError(f"{unknown[0]}: unknown option. The options: {', '.join(sorted(reading | loading))}.")
    return (
        ReadOptions(**{name: settings[name] for name in reading & settings.keys()}),
        LoadRules(**{name: settings[name] for name in loading & settings.keys()}),
    )


def _paths(files: Iterable[PathLike]) -> list[Path]:
    """Resolves links, so that each file has one name. A file that is listed twice keeps its last position."""
    paths = [Path(os.path.realpath(file)) for file in files]
    if not paths:
        raise UsageError("There is no file to load.")
    for path in paths:
        if not os.access(path, os.R_OK) or not path.is_file():
            problem = "is not a readable file" if os.access(path, os.F_OK) else "does not exist"
            raise UsageError(f"{path} {problem}.")
    return list(dict.fromkeys(reversed(paths)))[::-1]


def _table_name(text: str, default_schema: str | None) -> TableName:
    *schema, name = text.split(".")
    if len(schema) > 1 or not all(part.strip() and part.isprintable() and '"' not in part for part in (*schema, name)):
        raise UsageError(f"table: {text!r} is not a table's name. Write TABLE or SCHEMA.TABLE, without quotes.")
    if not (in_schema := schema[0] if schema else default_schema):
        raise UsageError("table: the connection names no schema. Add one to it, or write SCHEMA.TABLE.")
    if in_schema.lower() == OWN_SCHEMA:
        raise UsageError(f"table: the schema {OWN_SCHEMA} holds the audit. Choose another.")
    return TableName(in_schema, name)


def _open(table: str, db: PathLike | None, connection: str | None, scratch: Path) -> tuple[Warehouse, TableName]:
    # Each driver takes a while to import, so only the one in use is imported.
    if connection and not db:
        return _open_snowflake(table, connection)
    if connection or not db:
        raise UsageError("Give either db, a DuckDB file, or connection, a name in Snowflake's connections.toml.")
    from snowdock.loading.duckdb.warehouse import connect_duckdb

    name, is_new = _table_name(table, "main"), not os.path.lexists(db)
    try:
        return connect_duckdb(Path(db), stage=scratch / "stage"), name
    except SnowdockError as error:
        if is_new and is_disk_full(error):
            Path(db).unlink(missing_ok=True)  # DuckDB could never open the half-written file
        raise


def _open_snowflake(table: str, connection: str) -> tuple[Warehouse, TableName]:
    from snowdock.config.file import DEFAULT_PATH, configs_beside, read_config
    from snowdock.loading.snowflake.login import named_login
    from snowdock.loading.snowflake.warehouse import connect_snowflake

    path = Path(os.environ.get("SNOWDOCK_CONFIG", DEFAULT_PATH))
    config = read_config(path) if path.exists() else None
    login = (config.snowflake.model_dump(by_alias=True) if config else {}) | named_login(connection)
    if not (database := login.get("database")):
        raise UsageError(f"connection: [{connection}] names no database. Add one to it.")
    name = _table_name(table, login.get("schema"))
    for _, other in configs_beside(path):
        if other.snowflake.database == database.upper() and (feed := other.writes_table(name)):
            raise owned_by_feed_error(feed, name)
    session = connect_snowflake(login, database=database, warehouse=login.get("warehouse"), stage_folder=STAGE_FOLDER)
    return session, name

"""The stand-in's DDL: comments, the metadata that replacing a table loses, and type changes that Snowflake refuses."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from snowdock.localstack.snowflake.account import ACCOUNT, ResultSet, Session, TableKey, TableMetadata, snowflake_error

TYPE_NAMES = {
    "VARCHAR": "VARCHAR(16777216)",
    "BIGINT": "NUMBER(38,0)",
    "INTEGER": "NUMBER(38,0)",
    "DOUBLE": "FLOAT",
    "BLOB": "BINARY(8388608)",
    "JSON": "VARIANT",
    "TIME": "TIME(9)",
    "TIME_NS": "TIME(9)",
    "TIMESTAMP": "TIMESTAMP_NTZ(9)",
    "TIMESTAMP_NS": "TIMESTAMP_NTZ(9)",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_TZ(9)",
}
KEYS = (exp.PrimaryKey, exp.PrimaryKeyColumnConstraint, exp.UniqueColumnConstraint)


def table_key(session: Session, name: str) -> TableKey:
    return session.key(exp.to_table(name, dialect="snowflake"))


def duck_name(*names: str) -> str:
    return ".".join(exp.to_identifier(name, quoted=True).sql() for name in names)


def _columns(session: Session, key: TableKey) -> list[tuple[Any, ...]]:
    query = (
        "SELECT column_name, data_type, is_nullable, column_default, comment FROM duckdb_columns()"
        " WHERE table_name = $3 AND (database_name = 'temp' OR (database_name = $1 AND schema_name = $2))"
        " ORDER BY column_index"
    )
    if not (rows := session.duck.execute(query, key).fetchall()):
        raise snowflake_error(
            2003, f"SQL compilation error:\nTable '{'.'.join(key)}' does not exist or not authorized."
        )
    declared = ACCOUNT.tables[key].types
    return [
        (name, declared.get(name) or TYPE_NAMES.get(kind, kind.replace("DECIMAL", "NUMBER")), *rest)
        for name, kind, *rest in rows
    ]


def describe(session: Session, name: str) -> ResultSet:
    rows = [
        (column, kind, "COLUMN", "Y" if nullable else "N", default, comment or None, None)
        for column, kind, nullable, default, comment in _columns(session, table_key(session, name))
    ]
    return ResultSet(("name", "type", "kind", "null?", "default", "comment", "policy name"), rows)


def show_tables(session: Session, schema: str, prefix: str) -> ResultSet:
    qualifiers = table_key(session, f"{schema}.x")[:2]
    query = "SELECT table_name FROM duckdb_tables() WHERE database_name = ? AND schema_name = ? ORDER BY 1"
    names = [name for (name,) in session.duck.execute(query, qualifiers).fetchall()]
    tables = {name: ACCOUNT.tables[*qualifiers, name] for name in names if name.startswith(prefix.replace("''", "'"))}
    return ResultSet(
        ("name", "kind", "comment", "retention_time", "change_tracking"),
        [(n, t.kind, t.comment, str(t.retention), "ON" if t.change_tracking else "OFF") for n, t in tables.items()],
    )


def get_ddl(session: Session, name: str, alias: str | None) -> ResultSet:
    key = table_key(session, name.replace("''", "'"))
    columns = ", ".join(
        f"{duck_name(column)} {kind}" + (f" COMMENT {exp.Literal.string(comment).sql()}" if comment else "")
        for column, kind, _, _, comment in _columns(session, key)
    )
    ddl = " ".join([f"create or replace TABLE {key[2]} ({columns})", *ACCOUNT.tables[key].clauses])
    return ResultSet(((alias or "ddl").upper(),), [(ddl,)])


def track_changes(session: Session, name: str) -> ResultSet:
    """A stream turns change tracking on."""
    ACCOUNT.tables[table_key(session, name)].change_tracking = True
    return ResultSet()


def add_clause(session: Session, name: str, clause: str) -> ResultSet:
    ACCOUNT.tables[table_key(session, name)].clauses.append(f"WITH {clause}")
    return ResultSet()


def grant(session: Session, privileges: str, name: str, role: str) -> ResultSet:
    granted = [(privilege.strip().upper(), role.upper()) for privilege in privileges.split(",")]
    ACCOUNT.tables[table_key(session, name)].grants += granted
    return ResultSet()


def show_grants(session: Session, name: str) -> ResultSet:
    return ResultSet(("privilege", "grantee_name"), ACCOUNT.tables[table_key(session, name)].grants)


def change_table(session: Session, statement: exp.Expr, run: Callable[[exp.Expr], None]) -> None:
    """Has fakesnow run a CREATE, ALTER or DROP TABLE, and does what it leaves out."""
    table = statement.find(exp.Table)
    assert table
    key, metadata = session.key(table), ACCOUNT.tables[session.key(table)]
    if isinstance(statement, exp.Create):
        exists = session.duck.execute(
            "FROM duckdb_tables() WHERE database_name = ? AND schema_name = ? AND table_name = ?", key
        ).fetchall()
        if exists and statement.args.get("exists"):
            return run(statement)
        if exists and not statement.args.get("replace"):
            raise snowflake_error(2002, f"SQL compilation error:\nObject '{key[2]}' already exists.")
        metadata = _new_table(session, statement, table, metadata)
    for change in statement.find_all(exp.AlterColumn):
        if new := change.args.get("dtype"):
            _check_type_change(session, key, _name(change.this), new.sql("snowflake"))
    follow_up = _record_column_metadata(statement, key, metadata)
    run(statement)
    ACCOUNT.tables[key] = TableMetadata() if isinstance(statement, exp.Drop) else metadata
    with session.duck.cursor() as other:
        for sql in follow_up:
            other.execute(sql).fetchall()
    return None


def comment_on_column(session: Session, statement: exp.Comment) -> ResultSet:
    *table, column = statement.this.parts
    key = table_key(session, ".".join(part.sql("snowflake") for part in table))
    session.duck.execute(
        f"COMMENT ON COLUMN {duck_name(*key, _name(column))} IS {statement.expression.sql('duckdb')}"
    ).fetchall()
    return ResultSet()


def _name(identifier: exp.Expr) -> str:
    return identifier.name if identifier.args.get("quoted") else identifier.name.upper()


def _new_table(session: Session, create: exp.Create, table: exp.Table, old: TableMetadata) -> TableMetadata:
    metadata = TableMetadata(owner=session.role, grants=old.grants if create.find(exp.CopyGrantsProperty) else [])
    for setting in list(create.find_all(exp.Property)):
        if isinstance(setting, exp.TransientProperty):
            metadata.kind = "TRANSIENT"
        elif isinstance(setting, exp.SchemaCommentProperty):
            metadata.comment = setting.name
        elif setting.name.upper() == "DATA_RETENTION_TIME_IN_DAYS":
            metadata.retention = int(setting.text("value"))
        elif isinstance(setting, exp.TemporaryProperty) and table.db:
            # DuckDB has no temporary tables within a schema.
            session.temporary_tables.add(duck_name(*session.key(table)))
            setting.pop()
    for constraint in list(create.find_all(*KEYS)):
        # Snowflake records keys, and does not enforce them.
        metadata.clauses.append(constraint.sql("snowflake"))
        (constraint.find_ancestor(exp.ColumnConstraint, exp.Constraint) or constraint).pop()
    return metadata


def _record_column_metadata(statement: exp.Expr, key: TableKey, metadata: TableMetadata) -> list[str]:
    follow_up = []
    for column in statement.find_all(exp.ColumnDef, exp.AlterColumn):
        name = _name(column.this)
        if commented := column.find(exp.CommentColumnConstraint) or column.args.get("comment"):
            comment = exp.Literal.string(commented.name)
            follow_up.append(f"COMMENT ON COLUMN {duck_name(*key, name)} IS {comment.sql('duckdb')}")
        if column.find(exp.NotNullColumnConstraint) and statement.expression:
            follow_up.append(f"ALTER TABLE {duck_name(*key)} ALTER {duck_name(name)} SET NOT NULL")
        if kind := column.args.get("kind") or column.args.get("dtype"):
            written = re.sub(r"^TIMESTAMP(?=[A-Z])", "TIMESTAMP_", kind.sql("snowflake"))
            metadata.types[name] = written if re.fullmatch(r"(VARCHAR|TIME|TIMESTAMP_\w+)\(\d+\)", written) else ""
    return follow_up


def _check_type_change(session: Session, key: TableKey, column: str, new: str) -> None:
    old = {name: kind for name, kind, *_ in _columns(session, key)}.get(column, "")
    new = TYPE_NAMES.get(new, new.replace("DECIMAL", "NUMBER").replace(" ", ""))
    (old_name, *old_size), (new_name, *new_size) = re.findall(r"\w+", old or new), re.findall(r"\w+", new)
    same_scale = old_name == new_name == "NUMBER" and old_size[1:] == new_size[1:]
    longer = old_name == new_name == "VARCHAR" and int(new_size[0]) >= int(old_size[0])
    if not (same_scale or longer or old == new):
        raise snowflake_error(2108, f"SQL compilation error: cannot change column {column} from type {old} to {new}")

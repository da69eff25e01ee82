"""One table in a warehouse, with shortcuts to stage and load files and to query the result."""

import hashlib
import uuid
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import count

from snowdock.loading.audit import AUDIT
from snowdock.loading.cycle import read_and_stage
from snowdock.loading.file_reader import read_for_table
from snowdock.loading.file_state import FileProgress, FileState
from snowdock.loading.load import load_batch
from snowdock.loading.model import Batch, FileStatus, Source, Staged, TableName
from snowdock.loading.rules import LoadRules
from snowdock.loading.table_schema import describe_schema
from snowdock.loading.table_state import read_head
from snowdock.reading.options import ReadOptions

FLAGS = ("force", "chosen", "accepted", "any_case", "dated")


def feed_order(key, *, sent, dated=None):
    """The order of a feed's file. `sent` and `dated` count days, and a fraction of `sent` is the time of day."""
    sent_at = datetime(2030, 1, 1) + timedelta(days=sent)
    day = sent_at.date() if dated is None else date(2030, 1, 1) + timedelta(days=dated)
    return f"{day} {sent_at:%Y-%m-%dT%H:%M:%S} {key} 00000001"


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


class UnreadFile(FileProgress):
    state = FileState.UNREAD


class TableHarness:
    def __init__(self, connect, schema, scratch):
        self.connect, self.scratch = connect, scratch
        self.table = TableName(schema, f"t_{uuid.uuid4().hex[:12]}")
        self.warehouse = connect()
        self.rules = LoadRules()
        self.learned_hints = read_head(self.warehouse, self.warehouse.describe(self.table)).state.learned_hints
        self._clock = count(100)
        self._texts = {}

    @contextmanager
    def another_table(self):
        self.table = replace(self.table, name=f"t_{uuid.uuid4().hex[:12]}")
        self.learned_hints = {}
        yield
        self.run("DROP TABLE IF EXISTS {t}")

    @property
    def name(self):
        return self.warehouse.sql.table(self.table)

    def use(self, **rules):
        self.rules = LoadRules(**rules)

    def source(self, text, name=None, order=None, delivery="", **flags):
        order = next(self._clock) if order is None else order
        sha256 = hashlib.sha256(as_bytes(text)).hexdigest()
        file = f"s3://inbox/{name or f'file{order}.csv'}"
        order = order if isinstance(order, str) else f"{order:06}"
        return Source(uuid.uuid4().hex, "feed", file, sha256, order, datetime.now(UTC), delivery, **flags)

    def withdrawal(self, name, **how):
        return replace(self.source("", name, withdraws=True, **how), sha256=""), Staged(columns=(), parts=())

    def stage(self, text, name=None, *, order=None, delivery="", **options):
        flags = {flag: options.pop(flag) for flag in FLAGS if flag in options}
        source = self.source(text, name, order, delivery, **flags)
        self._texts[source.load_id] = text, ReadOptions(**options)
        return self.read(source)

    def read(self, source):
        text, options = self._texts[source.load_id]
        folder = self.scratch / uuid.uuid4().hex
        (folder / "out").mkdir(parents=True)
        (folder / "in").write_bytes(as_bytes(text))
        table_schema, file = self.table_schema(), UnreadFile()
        reading = read_for_table(source, folder / "in", folder / "out", options, self.rules, table_schema)
        read_and_stage(file, self.warehouse, table_schema, lambda put: reading, frozen=options.schema == "frozen")
        return source, file.staged

    def table_schema(self):
        return describe_schema(self.warehouse, self.table, self.learned_hints)

    def load(self, *files, decided=()):
        result = load_batch(self.warehouse, self.table, Batch(files, decided), self.rules)
        self.learned_hints = result.learned_hints
        return [result.outcomes[source.load_id] for source, _ in (*files, *decided)]

    def statuses(self, *files):
        return [outcome.status for outcome in self.load(*files)]

    def send(self, text, name=None, **how):
        [outcome] = self.load(self.stage(text, name, **how))
        return outcome

    def settle(self, *files):
        """Loads the files, reading again those that must be, and gives each one's last outcome."""
        outcomes = {}
        for _ in range(5):
            outcomes |= zip((source.load_id for source, _ in files), self.load(*files), strict=True)
            statuses = [outcomes[source.load_id].status for source, _ in files]
            if FileStatus.READ_AGAIN not in statuses:
                return list(outcomes.values())
            pending = [(file, status) for file, status in zip(files, statuses, strict=True) if not status.is_final]
            files = [self.read(file[0]) if status is FileStatus.READ_AGAIN else file for file, status in pending]
        raise AssertionError("Reading again never ends")

    def fill(self, *texts):
        for text in texts:
            assert self.send(text).status is FileStatus.LOADED

    def run(self, statement):
        """Runs SQL as another user would, with {t} for the table."""
        with self.connect() as other:
            rows = other.execute(statement.replace("{t}", self.name))
            if statement.startswith(("INSERT", "UPDATE", "DELETE")) and self.on_snowflake:
                other.execute("COMMIT")
        return [tuple(row.values()) for row in rows]

    def rows(self, columns):
        return self.run(f"SELECT {columns} FROM {{t}} ORDER BY {columns}")

    def audit(self, columns="status", table=AUDIT):
        order = "load_number, file_order" if table == AUDIT else columns
        name = self.warehouse.sql.table(table)
        return self.run(f"SELECT {columns} FROM {name} WHERE table_name = '{self.table}' ORDER BY {order}")

    def kinds(self):
        return {column.name: column.type.kind for column in self.table_schema().columns}

    def column_names(self):
        return list(self.warehouse.describe(self.table).columns)

    @property
    def on_snowflake(self):
        return type(self.warehouse).__name__ == "SnowflakeWarehouse"

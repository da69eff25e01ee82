"""Columns that Python has parsed, handed to DuckDB in batches through a scratch file."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from snowdock.reading.context import Job
from snowdock.reading.engine import exact_path
from snowdock.reading.grid import Grid, Place


class Spool:
    """Each line of the file is one batch: a JSON object with a list of values for each column."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = self._longest = 0
        path.write_bytes(b"")

    def add(self, columns: Mapping[str, Sequence[object]]) -> None:
        batch = msgspec.json.encode(columns) + b"\n"
        self.size += len(batch)
        self._longest = max(self._longest, len(batch))
        with self.path.open("ab") as file:
            file.write(batch)

    def rows_sql(self, names: Sequence[str]) -> str:
        """The rows as text. A column that a batch lacks is null there."""
        if not self.size:
            return f"(SELECT {', '.join(f'NULL::VARCHAR AS {name}' for name in names)} WHERE false)"
        columns = ", ".join(f"{name}: 'VARCHAR[]'" for name in names)
        return (
            f"(SELECT {', '.join(f'unnest({name}) AS {name}' for name in names)} "
            f"FROM read_json({exact_path(self.path)}, columns = {{{columns}}}, format = 'newline_delimited', "
            f"compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {self._longest + 64}))"
        )


class SpooledGrid(Grid):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.spool = Spool(job.new_file())
        self.lines = array("I")

    def rows_sql(self) -> str:
        return self.spool.rows_sql([f"c{n}" for n in range(len(self.fields))])

    def locate(self, positions: Sequence[int], rows: int) -> list[Place]:
        return [(self.lines[position], "") for position in positions]

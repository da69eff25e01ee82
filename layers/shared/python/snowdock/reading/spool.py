"""Passes values that Python has parsed to DuckDB, in batches, through a scratch file."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from snowdock.reading.context import ReadContext
from snowdock.reading.engine import exact_path
from snowdock.reading.grid import Grid, RowLocation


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
        """A subquery of the rows, with text columns. A column is null in the rows of a batch that lacks it."""
        if not self.size:
            return f"(SELECT {', '.join(f'NULL::VARCHAR AS {name}' for name in names)} WHERE false)"
        columns = ", ".join(f"{name}: 'VARCHAR[]'" for name in names)
        return (
            f"(SELECT {', '.join(f'unnest({name}) AS {name}' for name in names)} "
            f"FROM read_json({exact_path(self.path)}, columns = {{{columns}}}, format = 'newline_delimited', "
            f"compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {self._longest + 64}))"
        )


class SpooledGrid(Grid):
    """A grid whose rows are in a spool. `lines` has the line number of each row."""

    def __init__(self, context: ReadContext) -> None:
        super().__init__(context)
        self.spool = Spool(context.new_file())
        self.lines = array("I")

    def rows_sql(self) -> str:
        return self.spool.rows_sql([f"c{n}" for n in range(len(self.fields))])

    def locate(self, positions: Sequence[int], rows: int) -> list[RowLocation]:
        return [(self.lines[position], "") for position in positions]

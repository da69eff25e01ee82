"""Shows what reading a file would give, and why, without loading it."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from snowdock.errors import UsageError, is_disk_full, reporting_full_disk
from snowdock.reading import engine
from snowdock.reading.options import ReadOptions
from snowdock.reading.read import read
from snowdock.reading.result import Part, ReadResult

SAMPLE_ROWS = 5
_MAX_SHOWN_CHARS = 200


@dataclass(frozen=True)
class Inspection:
    file: str
    reading: ReadResult
    sample: list[list[str | None]]
    """The first rows, as text."""
    parquet: tuple[Path, ...] = ()

    def to_json(self, *, values: bool = True) -> dict[str, Any]:
        """Plain JSON data. With `values=False` it has no sample and no cell values, so it is safe in an event."""
        reading = self.reading
        columns = []
        for column in reading.columns:
            reason = reading.reasons[column.name]
            facts = {"name": column.name, "type": str(column.type), "header": reason.header, "why": reason.why}
            columns.append(
                facts | ({"example": reason.example[:_MAX_SHOWN_CHARS]} if values and reason.example else {})
            )
        return {
            "file": self.file,
            "encoding": reading.encoding,
            "rows": reading.rows,
            "bad_rows": reading.bad_rows,
            "layout": reading.decisions,
            "columns": columns,
            "notices": list(reading.notices),
            **({"sample": self.sample} if values else {}),
            **({"parquet": list(map(str, self.parquet))} if self.parquet else {}),
        }


@reporting_full_disk()
def inspect(
    path: Path | str, *, parquet: Path | str | None = None, name: str | None = None, **options: Any
) -> Inspection:
    """Reads the whole file as a load would. With `parquet`, the parts are kept in that folder.

    `options` are those of ReadOptions. Raises Refused if a load would refuse the file.
    """
    path = Path(path)
    try:
        settings = ReadOptions(**options)
    except TypeError as error:
        raise UsageError(f"{error}. The options are: {', '.join(ReadOptions.__annotations__)}.") from error
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Give the path of one.")
    try:
        if parquet:
            Path(parquet).mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=parquet)
    except OSError as error:
        if is_disk_full(error):
            raise
        raise UsageError(f"cannot write to {parquet}: {error.strerror}. Choose another folder.") from error
    with scratch as folder:
        reading = read(path, Path(folder), settings, name=name)
        inspection = Inspection(name or path.name, reading, _sample(reading))
        return replace(inspection, parquet=_keep_parts(reading, Path(parquet), path)) if parquet else inspection


def _sample(reading: ReadResult) -> list[list[str | None]]:
    if not reading.parts:
        return []
    with engine.connect() as db:
        source = f"read_parquet({engine.exact_path(reading.parts[0].path)}, hive_partitioning = false)"
        rows = db.execute(f"SELECT left(COLUMNS(*)::VARCHAR, {_MAX_SHOWN_CHARS}) FROM {source} LIMIT {SAMPLE_ROWS}")
        return [list(row) for row in rows.fetchall()]


def _keep_parts(reading: ReadResult, folder: Path, source: Path) -> tuple[Path, ...]:
    """Names the parts after the file, so that inspecting it again replaces them."""
    named: list[tuple[Part, str]] = [(part, f"{number:05}") for number, part in enumerate(reading.parts)]
    if reading.rejects:
        named.append((reading.rejects, "rejects"))
    return tuple(Path(shutil.move(part.path, folder / f"{source.name[:200]}.{tag}.parquet")) for part, tag in named)

"""Times several tools on one sample. Their runs alternate, so that other load on the machine affects all alike."""

from __future__ import annotations

import functools
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.files import Sample
from benchmarks.tables import output_matches
from benchmarks.timing import Timing, measure, summary
from snowdock.ops.builds import cached, uv

SNOWDOCK, BARE, DLT, DLT_DEFAULT, PANDAS = "snowdock", "bare library", "dlt, fast path", "dlt, defaults", "pandas"
PEERS = (
    *("dlt[duckdb,parquet]==1.31.0", "duckdb==2.0.1", "pyarrow==27.0.0"),
    *("pandas==3.1.2", "numpy==2.4.6", "python-calamine==0.12.0"),
)


@functools.cache
def peers_python() -> Path:
    def build(folder: Path) -> None:
        uv("venv", "--relocatable", "--python", sys.executable, folder)
        uv("pip", "install", "--compile-bytecode", "--python", folder, *PEERS)

    return cached("benchmark-peers", [*PEERS, sys.version], build) / "bin" / "python"


@dataclass(frozen=True)
class Comparison:
    sample: Sample
    output_kind: str
    """`parquet` or `table`."""
    out: Path
    watch_disk: bool = False

    def run(self, tools: Sequence[str], rounds: int) -> dict[str, Timing]:
        """Stops the suite if a tool's table is wrong. The last tool's result is left in `out`."""
        runs: dict[str, list[Timing]] = {tool: [] for tool in tools}
        for number in range(rounds):
            for tool in tools:
                if number and tool == DLT_DEFAULT and runs[tool][0].seconds > 10:
                    continue  # too slow to repeat
                self._set_up(tool)
                runs[tool].append(self._measure(tool, self.sample.files))
                if number == 0 and not output_matches(self.out, self.sample.query):
                    raise SystemExit(f"{tool} gave the wrong table")
        timings = {tool: summary(measured) for tool, measured in runs.items()}
        for tool, timing in timings.items():
            print(f"  {tool:16}{timing.seconds:7.2f} s{timing.cpu_seconds:7.2f} s CPU{timing.peak_megabytes:7.0f} MB")
        return timings

    def _set_up(self, tool: str) -> None:
        """Makes `out` an empty folder, or a copy of the folder in which the tool has loaded the earlier files."""
        shutil.rmtree(self.out, ignore_errors=True)
        loaded = self.out.with_name(tool)
        if loaded.exists():
            shutil.copytree(loaded, self.out)
            return
        for name in ("tmp", "parts"):
            (self.out / name).mkdir(parents=True)
        if self.sample.earlier:
            self._measure(tool, self.sample.earlier)
            shutil.copytree(self.out, loaded, ignore=shutil.ignore_patterns("in"))

    def _measure(self, tool: str, files: Sequence[Path]) -> Timing:
        # A new version of a file must have the path that the old one had.
        (self.out / "in").mkdir(exist_ok=True)
        links = [self.out / "in" / file.name for file in files]
        for link, file in zip(links, files, strict=True):
            link.unlink(missing_ok=True)
            link.hardlink_to(file)
        environment = {
            # Every tool keeps its bytecode, as it does for its users.
            "PYTHONDONTWRITEBYTECODE": "",
            "TMPDIR": str(self.out / "tmp"),
            "DLT_DATA_DIR": str(self.out / "tmp"),
            "RUNTIME__DLTHUB_TELEMETRY": "false",
            "RUNTIME__LOG_LEVEL": "ERROR",
        }
        os.sync()  # otherwise this tool would wait while the previous tool's writes are flushed to disk
        return measure(self._command(tool, links), environment, self.out if self.watch_disk else None)

    def _command(self, tool: str, files: list[Path]) -> list[str | Path]:
        sample, snowdock = self.sample, Path(sys.executable).with_name("snowdock")
        if tool != SNOWDOCK:
            task = [tool, self.output_kind, sample.mode, json.dumps(sample.hints), self.out, *files]
            return [peers_python(), "-P", Path(__file__).with_name("peers.py"), *task]
        if self.output_kind == "parquet":
            return [snowdock, "inspect", *files, "--parquet", self.out / "parts", *sample.flags]
        return [snowdock, "load", *files, "--db", self.out / "db.duckdb", "--table", "t", *sample.flags]

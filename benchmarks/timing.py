"""Measures one whole process, and compares a figure with its target."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# A child starts with its parent's peak memory as its own, so a small process in between does the measuring.
_MEASURE = """
import contextlib, json, pathlib, resource, subprocess, sys, threading, time
disk = [0]
def watch():
    while True:
        with contextlib.suppress(OSError):
            disk.append(sum(path.stat().st_size for path in pathlib.Path(sys.argv[1]).rglob("*")))
        time.sleep(0.05)
if sys.argv[1]:
    threading.Thread(target=watch, daemon=True).start()
start = time.perf_counter()
subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, check=True)
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, max(disk) / 1e6]))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    disk_megabytes: float
    """The peak size of the watched folder."""


def measure(command: Sequence[str | Path], environment: dict[str, str], watched: Path | None = None) -> Timing:
    measured = [sys.executable, "-c", _MEASURE, watched or "", *command]
    return Timing(*json.loads(subprocess.check_output(measured, env=os.environ | environment)))


def summary(timings: Sequence[Timing]) -> Timing:
    """The median times, and the greatest memory and disk."""
    return Timing(
        statistics.median(timing.seconds for timing in timings),
        statistics.median(timing.cpu_seconds for timing in timings),
        max(timing.peak_megabytes for timing in timings),
        max(timing.disk_megabytes for timing in timings),
    )


def report_target(met: bool, text: str) -> bool:
    print(f"{'met   ' if met else 'MISSED'} {text}", flush=True)
    return met


def at_most(what: str, measured: float, target: float) -> bool:
    return report_target(measured <= target, f"{what}: {measured:.2f}, at most {target:g}")


def at_least(what: str, measured: float, target: float) -> bool:
    return report_target(measured >= target, f"{what}: {measured:.2f}, at least {target:g}")

"""Times whole processes, taking turns so that a busy moment falls on all of them alike."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

# A child starts with its parent's peak memory as its own, so a small process in between does the measuring.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, peak / 1e6]))
"""


@dataclass(frozen=True)
class Contender:
    name: str
    command: Callable[[Path], Sequence[str | Path]]
    """Given an empty folder to write to."""
    check: Callable[[Path], bool]
    """Whether what it wrote there is the right table."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def race(contenders: Sequence[Contender], scratch: Path, rounds: int) -> dict[str, Timing]:
    """Each one's median time and greatest memory. A first round, not timed, warms the caches and checks results."""
    runs: dict[str, list[Timing]] = {contender.name: [] for contender in contenders}
    for round_number in range(rounds + 1):
        for contender in contenders:
            out = scratch / "out"
            out.mkdir()
            timing = measure(contender.command(out))
            if round_number:
                runs[contender.name].append(timing)
            elif not contender.check(out):
                raise SystemExit(f"{contender.name} gave the wrong table")
            shutil.rmtree(out)
    return {name: _summary(timings) for name, timings in runs.items()}


def measure(command: Sequence[str | Path]) -> Timing:
    return Timing(*json.loads(subprocess.check_output([sys.executable, "-c", _MEASURE, *command])))


def _summary(timings: list[Timing]) -> Timing:
    return Timing(
        statistics.median(timing.seconds for timing in timings),
        statistics.median(timing.cpu_seconds for timing in timings),
        max(timing.peak_megabytes for timing in timings),
    )


def show(timings: dict[str, Timing]) -> None:
    print(f"{'':44}{'seconds':>9}{'CPU':>7}{'peak MB':>9}")
    for name, timing in timings.items():
        print(f"{name:44}{timing.seconds:9.2f}{timing.cpu_seconds:7.2f}{timing.peak_megabytes:9.0f}")


def at_most(what: str, measured: float, target: float) -> bool:
    print(f"{'met   ' if measured <= target else 'MISSED'} {what}: {measured:.2f}, at most {target:g}")
    return measured <= target

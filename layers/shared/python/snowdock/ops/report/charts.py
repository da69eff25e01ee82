"""Charts as SVG paths in a box 100 high and one wide for each day, which the page stretches to fit."""

from __future__ import annotations

from dataclasses import dataclass
from math import log

from snowdock.ops.report.facts import Loads

DELAY_MARKS = (1, 10, 60, 600, 3600, 6 * 3600, 86400, 7 * 86400, 365 * 86400, 36500 * 86400)
MAX_MARKS = 4
TIDY_TOPS = (10, 12, 16, 20, 24, 30, 40, 50, 60, 80)


@dataclass(frozen=True)
class Chart:
    marks: list[tuple[str, float]]
    """Each gridline's label and height."""
    bars: str = ""
    spans: str = ""
    dots: str = ""


def rows_chart(loads: Loads) -> Chart:
    most = max(day.rows for day in loads.days)
    top = next(tidy for power in range(40) for lead in TIDY_TOPS if (tidy := lead * 10**power) >= most)
    heights = [(place, max(1.0, 100 * day.rows / top)) for place, day in enumerate(loads.days) if day.rows]
    bars = "".join(f"M{place}.15 100v-{height:.1f}h.7V100z" for place, height in heights)
    return Chart([(short_number(top * half // 2), 50.0 * half) for half in range(3)], bars=bars)


def delay_chart(loads: Loads) -> Chart:
    """On a logarithmic scale, so that one held delivery does not flatten all the other days."""
    days = [(place, day.median_delay or 0, day.longest_delay or 0) for place, day in enumerate(loads.days) if day.files]
    longest = max((longest for *_, longest in days), default=0)
    marks = list(DELAY_MARKS[: 1 + max(2, sum(mark < longest for mark in DELAY_MARKS))])

    def height(seconds: float) -> float:
        return 100 * log(max(seconds, 1)) / log(marks[-1])

    labelled = marks[:: -(1 + (len(marks) - 1) // MAX_MARKS)]
    return Chart(
        [(duration(mark), height(mark)) for mark in labelled],
        spans="".join(f"M{place}.5 {100 - height(usual):.1f}V{100 - height(most):.1f}" for place, usual, most in days),
        dots="".join(f"M{place}.5 {100 - height(usual):.1f}v.01" for place, usual, _ in days),
    )


def short_number(number: int) -> str:
    for size, letter in ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= max(size * 0.9995, 1000):
            return f"{number / size:.3g}{letter}"
    return str(number)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= pair[0]), (1, "s"))
    return f"{seconds / size:,.{int(seconds < 10 * size)}f}".removesuffix(".0") + f"\N{NO-BREAK SPACE}{unit}"

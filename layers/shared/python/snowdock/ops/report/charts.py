"""Charts as SVG paths. The view box is 100 units high and one unit wide per day; the page stretches it to fit."""

from __future__ import annotations

from dataclasses import dataclass
from math import log

from snowdock.ops.report.summary import LoadSummary

DELAY_TICKS = (1, 10, 60, 600, 3600, 6 * 3600, 86400, 7 * 86400, 365 * 86400, 36500 * 86400)
MAX_TICKS = 4
ROUND_AXIS_TOPS = (10, 12, 16, 20, 24, 30, 40, 50, 60, 80)


@dataclass(frozen=True)
class Chart:
    ticks: list[tuple[str, float]]
    """Each gridline's label and height."""
    bars: str = ""
    spans: str = ""
    dots: str = ""


def rows_chart(loads: LoadSummary) -> Chart:
    most = max(day.rows for day in loads.days)
    top = next(rounded for power in range(40) for lead in ROUND_AXIS_TOPS if (rounded := lead * 10**power) >= most)
    heights = [(index, max(1.0, 100 * day.rows / top)) for index, day in enumerate(loads.days) if day.rows]
    bars = "".join(f"M{index}.15 100v-{height:.1f}h.7V100z" for index, height in heights)
    return Chart([(short_number(top * half // 2), 50.0 * half) for half in range(3)], bars=bars)


def delay_chart(loads: LoadSummary) -> Chart:
    """On a logarithmic scale, so that one held delivery does not flatten all the other days."""
    days = [(index, day.median_delay or 0, day.longest_delay or 0) for index, day in enumerate(loads.days) if day.files]
    longest = max((longest for *_, longest in days), default=0)
    ticks = list(DELAY_TICKS[: 1 + max(2, sum(tick < longest for tick in DELAY_TICKS))])

    def height(seconds: float) -> float:
        return 100 * log(max(seconds, 1)) / log(ticks[-1])

    labelled = ticks[:: -(1 + (len(ticks) - 1) // MAX_TICKS)]
    return Chart(
        [(duration(tick), height(tick)) for tick in labelled],
        spans="".join(
            f"M{index}.5 {100 - height(median):.1f}V{100 - height(most):.1f}" for index, median, most in days
        ),
        dots="".join(f"M{index}.5 {100 - height(median):.1f}v.01" for index, median, _ in days),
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
    decimals = 1 if seconds < 10 * size else 0
    return f"{seconds / size:,.{decimals}f}".removesuffix(".0") + f"\N{NO-BREAK SPACE}{unit}"

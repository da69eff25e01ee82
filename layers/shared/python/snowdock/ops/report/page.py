"""Fills the page's template. Every value is escaped, and the page may neither run a script nor fetch anything."""

from __future__ import annotations

import re
import shlex
from collections import Counter

from jinja2 import Environment, PackageLoader, StrictUndefined

from snowdock.ops.report import charts
from snowdock.ops.report.feed_calendar import DayState
from snowdock.ops.report.summary import MAX_LISTED, Report

# A right-to-left override would show "fdp.exe" as "exe.pdf".
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(report: Report) -> str:
    templates = Environment(
        loader=PackageLoader("snowdock.ops.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "short": charts.short_number,
        "duration": charts.duration,
        "day": lambda day: f"{day.day} {day:%b}",
        "moment": lambda moment: f"{moment.day} {moment:%b, %H:%M}",
        "shell": shlex.quote,
    }
    templates.globals |= {"charts": charts, "max_listed": MAX_LISTED}
    feeds = report.feeds
    refusals = [refusal for feed in feeds for refusal in feed.refusals]
    refusals.sort(key=lambda refusal: (not refusal.mended, refusal.file.arrived_at), reverse=True)
    page = templates.get_template("page.html").render(
        report=report,
        feeds=sorted(feeds, key=lambda feed: not feed.needs_attention),
        counts=sum((feed.counts for feed in feeds), Counter[str]()),
        states=Counter(cell.state.value for feed in feeds for cell in feed.calendar),
        legend=[
            DayState.ON_TIME,
            DayState.LATE,
            DayState.MISSING,
            DayState.REFUSED,
            DayState.PENDING,
            DayState.ARRIVED,
        ],
        refusals=refusals[:MAX_LISTED],
    )
    return CONTROL_CHARACTERS.sub(lambda found: found[0].encode("unicode_escape").decode(), page)

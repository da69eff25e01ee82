"""Summarises the ledger for the report. The field names of these classes are the keys of `snowdock report --json`.

It reads the ledger once, and keeps only totals and the latest entries of each list, so the page stays small.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from statistics import median

from snowdock.ledger.deadlines import MissedDeadline, missed_deadlines
from snowdock.ledger.job_runs import past_runs
from snowdock.ops.history import FileEntry, history, select_feeds
from snowdock.ops.report.feed_calendar import CalendarDay, DayState, FeedCalendar
from snowdock.runtime.incidents import ongoing_incidents
from snowdock.runtime.services import Services

MAX_LISTED = 50
MAX_RUNS_LISTED = 28
MAX_FAILURES_LISTED = 3

NOT_LOADED = ("refused", "failed", "waiting")


@dataclass(frozen=True)
class DayOfLoads:
    """The files that arrived on a day (UTC) and loaded. A delay runs from the upload to the load, in seconds."""

    day: date
    files: int
    rows: int
    median_delay: float | None
    longest_delay: float | None


@dataclass(frozen=True)
class LoadSummary:
    days: list[DayOfLoads]
    files: int
    rows: int
    median_delay: float | None


@dataclass(frozen=True)
class Refusal:
    file: FileEntry
    mended: bool
    """Whether the refusal is resolved: a later arrival of the same key has loaded."""


@dataclass(frozen=True)
class ColumnChange:
    at: datetime
    feed: str
    key: str
    change: str


@dataclass(frozen=True)
class FeedSummary:
    name: str
    path: str
    calendar: list[CalendarDay]
    loads: LoadSummary
    last_loaded_at: datetime | None
    refusals: list[Refusal]
    changes: list[ColumnChange]
    misses: list[MissedDeadline]
    counts: Counter[str]
    """The length of each list above before it was cut, and `unmended`: how many keys' last arrival did not load."""

    @property
    def needs_attention(self) -> bool:
        due = [cell.state for cell in self.calendar if cell.state not in (DayState.QUIET, DayState.PENDING)]
        stuck = any(cell.state is DayState.MISSING and cell.files["held"] for cell in self.calendar)
        return bool(self.counts["unmended"]) or stuck or due[-1:] == [DayState.MISSING]


@dataclass(frozen=True)
class RunEntry:
    id: str
    status: str
    cause: str
    created_at: datetime
    ended_at: datetime | None
    error: str


@dataclass(frozen=True)
class JobSummary:
    name: str
    counts: Counter[str]
    """How many runs have each status."""
    median_seconds: float | None
    runs: list[RunEntry]
    failures: list[RunEntry]

    @property
    def is_failing(self) -> bool:
        return next((run.status for run in self.runs if run.ended_at), "") == "failed"


@dataclass(frozen=True)
class Report:
    environment: str
    made_at: datetime
    days: list[date]
    loads: LoadSummary
    feeds: list[FeedSummary]
    jobs: list[JobSummary]
    faults: list[str]
    """What is holding up the whole stack now."""


@dataclass
class _LoadTotals:
    rows: Counter[date] = field(default_factory=Counter)
    delays: dict[date, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, other: _LoadTotals) -> None:
        self.rows.update(other.rows)
        for day, delays in other.delays.items():
            self.delays[day] += delays

    def over(self, days: list[date]) -> LoadSummary:
        each = [
            DayOfLoads(day, len(delays), self.rows[day], _median(delays), max(delays, default=None))
            for day, delays in ((day, self.delays[day]) for day in days)
        ]
        delays = [delay for day in days for delay in self.delays[day]]
        return LoadSummary(each, len(delays), sum(day.rows for day in each), _median(delays))


def summarise(services: Services, *, days: int = 28, feed: str | None = None) -> Report:
    """Never wakes the warehouse. With `feed`, it covers that feed and the jobs that it starts."""
    config, now, names = services.config, services.now(), select_feeds(services, feed)
    today = max(now.astimezone(zone).date() for zone in (UTC, *(config.feeds[name].zone for name in names)))
    span = [today - timedelta(back) for back in reversed(range(days))]
    start, feeds, all_feeds = datetime.combine(span[0], time(), UTC), [], _LoadTotals()
    for summary, totals in services.parallel_map(lambda name: _summarise_feed(services, name, span, start), names):
        feeds.append(summary)
        all_feeds.add(totals)
    jobs = services.parallel_map(
        lambda job: _summarise_job(services, job, start), config.jobs_after(feed) if feed else config.jobs
    )
    faults = [incident.message for incident in ongoing_incidents(services)]
    return Report(config.environment, now, span, all_feeds.over(span), feeds, list(jobs), faults)


def _summarise_feed(
    services: Services, name: str, span: list[date], start: datetime
) -> tuple[FeedSummary, _LoadTotals]:
    calendar, totals, counts = FeedCalendar(services, name, span), _LoadTotals(), Counter[str]()
    refusals: list[Refusal] = []
    changes: list[ColumnChange] = []
    last_status: dict[str, str] = {}
    last_loaded_at = None
    for file in history(services, feed=name, since=span[0]):  # newest first
        calendar.count(file.status, file.day, file.sent_at, file.arrived_at)
        is_last = file.key not in last_status
        latest_status = last_status.setdefault(file.key, file.status)
        if file.status in NOT_LOADED:
            counts["refusals"] += 1
            counts["unmended"] += 1 if is_last else 0  # the key appears in --json even when it is 0
            if is_last or counts["refusals"] <= MAX_LISTED:
                refusal = Refusal(file, mended=latest_status in ("loaded", "unchanged"))
                refusals = _unresolved_first([*refusals, refusal])
        elif file.status == "loaded" and file.ended_at:
            last_loaded_at = max(file.ended_at, last_loaded_at or file.ended_at)
            totals.rows[file.arrived_at.date()] += file.rows
            totals.delays[file.arrived_at.date()].append(max(0, (file.ended_at - file.sent_at).total_seconds()))
            found = [ColumnChange(file.ended_at, name, file.key, text) for text in file.column_changes]
            counts["changes"] += len(found)
            changes += found[: MAX_LISTED - len(changes)]
    missed = missed_deadlines(services.ledger, name, start)
    counts["misses"] = len(missed)
    summary = FeedSummary(
        name=name,
        path=services.config.feeds[name].path,
        calendar=calendar.days_with_states(missed),
        loads=totals.over(span),
        last_loaded_at=last_loaded_at,
        refusals=refusals,
        changes=changes,
        misses=missed[:MAX_LISTED],
        counts=counts,
    )
    return summary, totals


def _unresolved_first(refusals: list[Refusal]) -> list[Refusal]:
    return sorted(refusals, key=lambda refusal: refusal.mended)[:MAX_LISTED]


def _summarise_job(services: Services, job: str, start: datetime) -> JobSummary:
    runs = past_runs(services.ledger, job, start)
    seconds = [(run.ended_at - run.started_at).total_seconds() for run in runs if run.started_at and run.ended_at]
    entries = [RunEntry(run.id, run.status, run.cause, run.created_at, run.ended_at, run.error) for run in runs]
    failures = [entry for entry in entries if entry.status == "failed"]
    counts = Counter(run.status.value for run in runs)
    return JobSummary(job, counts, _median(seconds), entries[:MAX_RUNS_LISTED], failures[:MAX_FAILURES_LISTED])


def _median(values: list[float]) -> float | None:
    return median(values) if values else None

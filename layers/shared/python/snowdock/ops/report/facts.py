"""Reads the ledger once, and keeps only totals and the latest few of each list, however many files there are."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from statistics import median

from snowdock.ledger.deadlines import MissedDeadline, missed_deadlines
from snowdock.ledger.job_runs import past_runs
from snowdock.ops.history import FileEntry, feeds_named, history
from snowdock.ops.report.days import CalendarDay, FeedCalendar, State
from snowdock.runtime.incidents import ongoing_incidents
from snowdock.runtime.services import Services

MAX_LISTED = 50
RUNS_LISTED = 28
FAILURES_LISTED = 3

STOPPED = ("refused", "failed", "waiting")


@dataclass(frozen=True)
class DayOfLoads:
    """The files that arrived on a day (UTC) and loaded. A delay runs from the upload to the load, in seconds."""

    day: date
    files: int
    rows: int
    median_delay: float | None
    longest_delay: float | None


@dataclass(frozen=True)
class Loads:
    days: list[DayOfLoads]
    files: int
    rows: int
    median_delay: float | None


@dataclass(frozen=True)
class Refusal:
    file: FileEntry
    mended: bool
    """The key has loaded since."""


@dataclass(frozen=True)
class ColumnChange:
    at: datetime
    feed: str
    key: str
    change: str


@dataclass(frozen=True)
class FeedFacts:
    name: str
    path: str
    calendar: list[CalendarDay]
    loads: Loads
    last_loaded_at: datetime | None
    refusals: list[Refusal]
    changes: list[ColumnChange]
    misses: list[MissedDeadline]
    counts: Counter[str]
    """The whole length of each list above, and `unmended`: the keys whose last arrival did not load."""

    @property
    def needs_attention(self) -> bool:
        due = [cell.state for cell in self.calendar if cell.state not in (State.QUIET, State.PENDING)]
        stuck = any(cell.state is State.MISSING and cell.files["held"] for cell in self.calendar)
        return bool(self.counts["unmended"]) or stuck or due[-1:] == [State.MISSING]


@dataclass(frozen=True)
class RunEntry:
    id: str
    status: str
    cause: str
    created_at: datetime
    ended_at: datetime | None
    error: str


@dataclass(frozen=True)
class JobFacts:
    name: str
    counts: Counter[str]
    """Runs, by status."""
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
    loads: Loads
    feeds: list[FeedFacts]
    jobs: list[JobFacts]
    faults: list[str]
    """What is holding up the whole stack now."""


@dataclass
class _Tally:
    rows: Counter[date] = field(default_factory=Counter)
    delays: dict[date, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, other: _Tally) -> None:
        self.rows.update(other.rows)
        for day, delays in other.delays.items():
            self.delays[day] += delays

    def over(self, days: list[date]) -> Loads:
        each = [
            DayOfLoads(day, len(delays), self.rows[day], _median(delays), max(delays, default=None))
            for day, delays in ((day, self.delays[day]) for day in days)
        ]
        delays = [delay for day in days for delay in self.delays[day]]
        return Loads(each, len(delays), sum(day.rows for day in each), _median(delays))


def gather(services: Services, *, days: int = 28, feed: str | None = None) -> Report:
    """Never wakes the warehouse. With `feed`, it covers that feed and the jobs that it starts."""
    config, now, names = services.config, services.now(), feeds_named(services, feed)
    today = max(now.astimezone(zone).date() for zone in (UTC, *(config.feeds[name].zone for name in names)))
    span = [today - timedelta(back) for back in reversed(range(days))]
    start, feeds, everything = datetime.combine(span[0], time(), UTC), [], _Tally()
    for facts, tally in services.parallel_map(lambda name: _feed_facts(services, name, span, start), names):
        feeds.append(facts)
        everything.add(tally)
    jobs = services.parallel_map(
        lambda job: _job_facts(services, job, start), config.jobs_after(feed) if feed else config.jobs
    )
    faults = [episode.message for episode in ongoing_incidents(services)]
    return Report(config.environment, now, span, everything.over(span), feeds, list(jobs), faults)


def _feed_facts(services: Services, name: str, span: list[date], start: datetime) -> tuple[FeedFacts, _Tally]:
    calendar, tally, counts = FeedCalendar(services, name, span), _Tally(), Counter[str]()
    refusals: list[Refusal] = []
    changes: list[ColumnChange] = []
    last_status: dict[str, str] = {}
    last_loaded_at = None
    for file in history(services, feed=name, since=span[0]):  # newest first
        calendar.count(file.status, file.day, file.sent_at, file.arrived_at)
        is_last = file.key not in last_status
        since = last_status.setdefault(file.key, file.status)
        if file.status in STOPPED:
            counts.update(refusals=1, unmended=is_last)
            if is_last or counts["refusals"] <= MAX_LISTED:
                refusals = _most_pressing([*refusals, Refusal(file, mended=since in ("loaded", "unchanged"))])
        elif file.status == "loaded" and file.ended_at:
            last_loaded_at = max(file.ended_at, last_loaded_at or file.ended_at)
            tally.rows[file.arrived_at.date()] += file.rows
            tally.delays[file.arrived_at.date()].append(max(0, (file.ended_at - file.sent_at).total_seconds()))
            found = [ColumnChange(file.ended_at, name, file.key, text) for text in file.column_changes]
            counts["changes"] += len(found)
            changes += found[: MAX_LISTED - len(changes)]
    missed = missed_deadlines(services.ledger, name, start)
    counts["misses"] = len(missed)
    facts = FeedFacts(
        name=name,
        path=services.config.feeds[name].path,
        calendar=calendar.judged(missed),
        loads=tally.over(span),
        last_loaded_at=last_loaded_at,
        refusals=refusals,
        changes=changes,
        misses=missed[:MAX_LISTED],
        counts=counts,
    )
    return facts, tally


def _most_pressing(refusals: list[Refusal]) -> list[Refusal]:
    return sorted(refusals, key=lambda refusal: refusal.mended)[:MAX_LISTED]


def _job_facts(services: Services, job: str, start: datetime) -> JobFacts:
    runs = past_runs(services.ledger, job, start)
    seconds = [(run.ended_at - run.started_at).total_seconds() for run in runs if run.started_at and run.ended_at]
    entries = [RunEntry(run.id, run.status, run.cause, run.created_at, run.ended_at, run.error) for run in runs]
    failures = [entry for entry in entries if entry.status == "failed"]
    counts = Counter(run.status.value for run in runs)
    return JobFacts(job, counts, _median(seconds), entries[:RUNS_LISTED], failures[:FAILURES_LISTED])


def _median(values: list[float]) -> float | None:
    return median(values) if values else None

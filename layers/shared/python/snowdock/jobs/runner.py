"""Takes a run as far as it can go now: through its stages, a few lanes at a time, to its end."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from snowdock.config.jobs import Job, Stage
from snowdock.digest import digest
from snowdock.errors import SnowdockError, Transient
from snowdock.events import Event, Happened
from snowdock.jobs.action import StepFailed
from snowdock.jobs.audit import StepRow
from snowdock.jobs.built_ins import Scope
from snowdock.jobs.items import check_lanes, check_run, make_lanes, refresh_failed_lanes
from snowdock.jobs.lanes import Mover
from snowdock.jobs.records import Cause, Lane, OpenRun, Run, Status, active_lanes, lane_address, lanes_of
from snowdock.jobs.starting import job_named, steps_have_moved, take_loads
from snowdock.ledger.records import Change
from snowdock.services import Services

NAMED_FAILURES = 10


def advance(services: Services, run: Run) -> datetime | None:
    """Returns when to look again, or None once the run has ended."""
    if run.status is Status.QUEUED and run.cause is Cause.LOAD and not run.resumes:
        take_loads(services, run)
    try:
        if run.status is Status.QUEUED:
            _begin(services, run)
        job = Job.model_validate_json(run.definition)
        # Whatever was deployed since, the run's SQL keeps the role and schema that it began with.
        config = services.config.model_copy(update={"jobs": services.config.jobs | {run.job: job}})
        services = replace(services, config=config)
        scope = Scope(services, run, job)
        for stage in job.stages[run.stage :]:
            if run.items is None:
                _open_stage(services, run, scope, stage)
            if look_at := _move_lanes(Mover(services, run, stage, scope)):
                return look_at
            if error := _failures(lanes_of(services.ledger, run), stage):
                _end(services, run, error)
                return None
            run.stage, run.items, run.next_item, run.active = run.stage + 1, None, 0, ()
            services.ledger.save(run)
    except StepFailed as failure:
        row = StepRow.of(services, run, digest(run.id, run.resumes), "start", failure, None)
        _end(services, run, str(failure), row)
    else:
        _end(services, run, "")
    return None


def _begin(services: Services, run: Run) -> None:
    with _failing_the_run():
        job = job_named(services, run.job)
        if problem := steps_have_moved(run, job):
            raise StepFailed(problem)
        check_run(services, run, scope := Scope(services, run, job), job)
        if run.items:
            refresh_failed_lanes(services, run, scope, job.stages[run.stage])
    run.definition = job.model_dump_json(by_alias=True, exclude_defaults=True)
    run.status, run.started_at, run.next_item, run.active = Status.RUNNING, run.started_at or services.now(), 0, ()
    services.ledger.save(run)


def _open_stage(services: Services, run: Run, scope: Scope, stage: Stage) -> None:
    with _failing_the_run():
        lanes = make_lanes(services, run, scope, stage)
        if stage.for_each and stage.for_each.query:
            check_lanes(services, run, scope, stage, lanes[:1])
    services.ledger.delete(*lanes_of(services.ledger, run))  # a crash may have left some, from other rows
    services.ledger.apply(Change(save=[lane]) for lane in lanes)
    run.items = len(lanes)
    services.ledger.save(run)


@contextmanager
def _failing_the_run() -> Iterator[None]:
    try:
        yield
    except Transient:
        raise
    except SnowdockError as error:
        raise StepFailed(str(error)) from error


def _move_lanes(mover: Mover) -> datetime | None:
    services = mover.services
    lanes = active_lanes(services.ledger, mover.run)
    while lanes := _fill_up(mover, [lane for lane in lanes if lane.status is Status.RUNNING]):
        now = services.now()
        due = [lane for lane in lanes if (lane.look_at or now) <= now and mover.has_time_for(lane)]
        if not due:
            return min(lane.look_at or now for lane in lanes)
        list(services.each(mover.move, due))
    return None


def _fill_up(mover: Mover, lanes: list[Lane]) -> list[Lane]:
    """Only the lanes under way are read, so that a look costs the same however many items there are."""
    ledger, run, for_each = mover.services.ledger, mover.run, mover.stage.for_each
    resumed = []
    while len(lanes) < (for_each.concurrency if for_each else 1) and run.next_item < (run.items or 0):
        lane = ledger.get(Lane, lane_address(run.id, run.stage, run.next_item))
        run.next_item += 1
        if lane and lane.status is not Status.SUCCEEDED:
            if lane.resumes < run.resumes:
                lane.go_to(lane.step)
                lane.resumes = run.resumes
                resumed.append(lane)
            if lane.status is Status.RUNNING:
                lanes.append(lane)
    if (active := tuple(lane.number for lane in lanes)) != run.active and active:
        run.active = active
        ledger.save(run, *resumed)
    return lanes


def _failures(lanes: list[Lane], stage: Stage) -> str:
    errors = [lane.error for lane in lanes if lane.status is not Status.SUCCEEDED]
    if not errors or not stage.for_each:
        return "".join(errors)
    unknown = sum(lane.status is Status.UNKNOWN for lane in lanes)
    heading = f"{len(errors):,} of {len(lanes):,} items failed" + (
        f", {unknown:,} with outcome unknown." if unknown else "."
    )
    more = [f"The other {len(errors) - NAMED_FAILURES:,} are in the errors table."] * (len(errors) > NAMED_FAILURES)
    return "\n".join([heading, *(error[:500] for error in errors[:NAMED_FAILURES]), *more])


def _end(services: Services, run: Run, error: str, *rows: StepRow) -> None:
    run.status, run.error, run.ended_at = Status.FAILED if error else Status.SUCCEEDED, error, services.now()
    check_first = "Find out whether the step ran. Resuming runs it again." * (Status.UNKNOWN in error)
    event = Event(
        kind=Happened.JOB_FAILED if error else Happened.JOB_SUCCEEDED,
        id=digest(run.id, run.resumes, run.status),
        job=run.job,
        subject=run.id,
        message=error
        or f"All steps succeeded, in {(run.ended_at - (run.started_at or run.ended_at)).total_seconds():,.0f} s.",
        fix=check_first,
        command=f"snowdock run --resume {run.id}" if error else "",
        notify=bool(error or services.config.slack_of(job_name=run.job).successes),
        data={"run": run.id, "cause": run.cause},
    )
    services.bus.publish([event])  # first, so that a crash repeats the news instead of losing it
    listed = services.ledger.current(OpenRun(job=run.job, run=run.id, at=run.created_at))
    services.ledger.apply([Change(save=[run, *rows], delete=[listed])])
    services.count("RunsFailed" if error else "RunsSucceeded", 1)

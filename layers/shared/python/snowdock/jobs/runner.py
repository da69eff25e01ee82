"""Takes a run as far as it can go now: through its step groups in order, a few iterations at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from snowdock.config.jobs import Job, StepGroup
from snowdock.digest import digest
from snowdock.errors import SnowdockError, Transient
from snowdock.events import Event, EventType
from snowdock.jobs.action import StepFailed
from snowdock.jobs.audit import step_row
from snowdock.jobs.built_in_variables import VariableScope
from snowdock.jobs.iterations import check_iterations, check_run, make_iterations, refresh_failed_iterations
from snowdock.jobs.step_executor import StepExecutor
from snowdock.jobs.triggers import changed_steps_error, job_named, take_job_inputs
from snowdock.ledger.job_runs import (
    Cause,
    Iteration,
    OpenRun,
    Run,
    RunStatus,
    StepRow,
    iterations_of,
    numbered_iterations,
)
from snowdock.ledger.ledger import Change
from snowdock.runtime.services import Services

MAX_NAMED_FAILURES = 10


def advance(services: Services, run: Run) -> datetime | None:
    """Returns when to poll again, or None once the run has ended."""
    if run.status is RunStatus.QUEUED and run.cause is Cause.LOAD and not run.resumes:
        take_job_inputs(services, run)
    try:
        if run.status is RunStatus.QUEUED:
            _begin(services, run)
        job = Job.model_validate_json(run.definition)
        # Whatever was deployed since, the run's SQL keeps the role and schema that it began with.
        config = services.config.model_copy(update={"jobs": services.config.jobs | {run.job: job}})
        services = replace(services, config=config)
        scope = VariableScope(services, run, job)
        for group in job.step_groups[run.group :]:
            if run.iteration_count is None:
                _open_group(services, run, scope, group)
            if poll_at := _advance_iterations(StepExecutor(services, run, group, scope)):
                return poll_at
            iterations = iterations_of(services.ledger, run)
            if error := _failure_summary(iterations, group):
                _end(services, run, error, outcome_unknown=any(i.status is RunStatus.UNKNOWN for i in iterations))
                return None
            run.group, run.iteration_count, run.next_iteration, run.active = run.group + 1, None, 0, ()
            services.ledger.save(run)
    except StepFailed as failure:
        row = step_row(services, run, digest(run.id, run.resumes), "start", failure, None)
        _end(services, run, str(failure), row)
    else:
        _end(services, run, "")
    return None


def _begin(services: Services, run: Run) -> None:
    with _failing_the_run():
        job = job_named(services, run.job)
        if problem := changed_steps_error(run, job):
            raise StepFailed(problem)
        check_run(services, run, scope := VariableScope(services, run, job), job)
        if run.iteration_count:
            refresh_failed_iterations(services, run, scope, job.step_groups[run.group])
    run.definition = job.model_dump_json(by_alias=True, exclude_defaults=True)
    run.status, run.started_at = RunStatus.RUNNING, run.started_at or services.now()
    run.next_iteration, run.active = 0, ()
    services.ledger.save(run)


def _open_group(services: Services, run: Run, scope: VariableScope, group: StepGroup) -> None:
    with _failing_the_run():
        iterations = make_iterations(services, run, scope, group)
        if group.for_each and group.for_each.query:
            check_iterations(services, run, scope, group, iterations[:1])
    # A crash may have left iterations that were made from an earlier result of the `for_each` query.
    services.ledger.delete(*iterations_of(services.ledger, run))
    services.ledger.save_each(iterations)
    run.iteration_count = len(iterations)
    services.ledger.save(run)


@contextmanager
def _failing_the_run() -> Iterator[None]:
    try:
        yield
    except Transient:
        raise
    except SnowdockError as error:
        raise StepFailed(str(error)) from error


def _advance_iterations(executor: StepExecutor) -> datetime | None:
    services = executor.services
    iterations = numbered_iterations(services.ledger, executor.run, executor.run.active)
    while iterations := _top_up_iterations(executor, [i for i in iterations if i.status is RunStatus.RUNNING]):
        now = services.now()
        due = [
            iteration
            for iteration in iterations
            if (iteration.poll_at or now) <= now and executor.has_time_for(iteration)
        ]
        if not due:
            return min(iteration.poll_at or now for iteration in iterations)
        list(services.parallel_map(executor.advance, due))
    return None


def _top_up_iterations(executor: StepExecutor, iterations: list[Iteration]) -> list[Iteration]:
    """Adds waiting iterations to those under way, up to the group's concurrency.

    Only these are read from the ledger, so that a poll costs the same however many items there are.
    """
    ledger, run, for_each = executor.services.ledger, executor.run, executor.group.for_each
    concurrency = for_each.concurrency if for_each else 1
    resumed = []
    while len(iterations) < concurrency and run.next_iteration < (run.iteration_count or 0):
        iteration = next(iter(numbered_iterations(ledger, run, [run.next_iteration])), None)
        run.next_iteration += 1
        if iteration and iteration.status is not RunStatus.SUCCEEDED:
            if iteration.resumes < run.resumes:
                iteration.go_to(iteration.step)
                iteration.resumes = run.resumes
                resumed.append(iteration)
            if iteration.status is RunStatus.RUNNING:
                iterations.append(iteration)
    if (active := tuple(iteration.number for iteration in iterations)) != run.active and active:
        run.active = active
        ledger.save(run, *resumed)
    return iterations


def _failure_summary(iterations: list[Iteration], group: StepGroup) -> str:
    errors = [iteration.error for iteration in iterations if iteration.status is not RunStatus.SUCCEEDED]
    if not errors or not group.for_each:
        return "".join(errors)
    unknown = sum(iteration.status is RunStatus.UNKNOWN for iteration in iterations)
    heading = f"{len(errors):,} of {len(iterations):,} items failed"
    heading += f", {unknown:,} with outcome unknown." if unknown else "."
    lines = [heading, *(error[:500] for error in errors[:MAX_NAMED_FAILURES])]
    if len(errors) > MAX_NAMED_FAILURES:
        lines.append(f"The other {len(errors) - MAX_NAMED_FAILURES:,} are in the errors table.")
    return "\n".join(lines)


def _end(services: Services, run: Run, error: str, *rows: StepRow, outcome_unknown: bool = False) -> None:
    run.status, run.error, run.ended_at = RunStatus.FAILED if error else RunStatus.SUCCEEDED, error, services.now()
    check_first = "Find out whether the step ran. Resuming runs it again." if outcome_unknown else ""
    seconds = (run.ended_at - (run.started_at or run.ended_at)).total_seconds()
    event = Event(
        kind=EventType.JOB_FAILED if error else EventType.JOB_SUCCEEDED,
        id=digest(run.id, run.resumes, run.status),
        job=run.job,
        subject=run.id,
        message=error or f"All steps succeeded, in {seconds:,.0f} s.",
        fix=check_first,
        command=f"snowdock run --resume {run.id}" if error else "",
        notify=bool(error or services.config.slack_of(job_name=run.job).successes),
        data={"run": run.id, "cause": run.cause},
    )
    services.bus.publish([event])  # first, so that a crash repeats the event instead of losing it
    listed = services.ledger.stored_or(OpenRun(job=run.job, run=run.id, at=run.created_at))
    services.ledger.apply([Change(save=[run, *rows], delete=[listed])])
    services.add_metric("RunsFailed" if error else "RunsSucceeded", 1)

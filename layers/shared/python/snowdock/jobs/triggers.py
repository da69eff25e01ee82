"""Turns every way of starting a job into a queued run.

A run's id is derived from what caused it, so a repeated request or event does not add a second run.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches

from snowdock.config.jobs import Job
from snowdock.config.model import JOB_OWNER
from snowdock.digest import digest
from snowdock.errors import SetupFault, Transient, UsageError
from snowdock.jobs.built_in_variables import BUILT_IN, PLURAL
from snowdock.ledger.deliveries import pending_markers
from snowdock.ledger.job_inputs import JobInput, pending_job_inputs
from snowdock.ledger.job_runs import (
    Cause,
    OpenRun,
    Run,
    RunInput,
    RunStatus,
    VariableValue,
    open_runs,
    run_inputs,
    stored_run,
)
from snowdock.ledger.ledger import Change, Record
from snowdock.ledger.store import Conflict
from snowdock.pipeline.messages import enqueue_launcher
from snowdock.runtime.services import Services

MAX_VARIABLE_BYTES = 100_000


def start_run(services: Services, job: str, variables: Mapping[str, object], cause: Cause, request_id: str) -> Run:
    """Queues a run, or returns the one that this request has queued before."""
    run = _new_run(services, job, cause, request_id, _parse_variables(job_named(services, job), variables))
    with suppress(Conflict):
        _queue(services, run)
    run = services.ledger.stored_or(run)
    if not run.is_saved:
        raise Conflict("The ledger was busy. Try again.")
    _wake_launcher(services, run)
    return run


def resume_run(services: Services, run_id: str, variables: Mapping[str, object]) -> Run:
    """Queues a failed run again. It goes on from each failed step, with the job's settings as they are now."""
    run = find_run(services, run_id)
    job = job_named(services, run.job)
    if run.status is not RunStatus.FAILED:
        raise UsageError(f"Only a failed run can be resumed, and the status of {run.id} is {run.status}.")
    if problem := changed_steps_error(run, job):
        raise UsageError(problem)
    run.variables |= _parse_variables(job, variables)
    run.status, run.ended_at, run.error, run.resumes = RunStatus.QUEUED, None, "", run.resumes + 1
    _queue(services, run)
    _wake_launcher(services, run)
    return run


def find_run(services: Services, run_id: str) -> Run:
    if run := stored_run(services.ledger, run_id[:200]):
        return run
    raise UsageError(f"There is no run {run_id[:200]} in {services.config.environment}. Copy its id from Slack.")


def job_named(services: Services, name: str) -> Job:
    if name not in services.config.jobs:
        raise UsageError(f"There is no job {name[:200]}. The jobs: {', '.join(services.config.jobs) or 'none'}.")
    return services.config.jobs[name]


def changed_steps_error(run: Run, job: Job) -> str:
    """Says why the run cannot continue under this version of its job. An empty string means that it can."""

    def outline(job: Job) -> list[list[str]]:
        return [[label for label, _ in group.steps] for group in job.step_groups]

    begun = run.group or run.iteration_count is not None
    if begun and outline(Job.model_validate_json(run.definition)) != outline(job):
        return f"Steps were added, removed or renamed since {run.id} began, so it cannot go on. Start a new run."
    return ""


def start_on_schedule(services: Services, job: str, due_at: datetime) -> None:
    """Queues a run, unless an earlier scheduled run is still queued."""
    if not any(run.cause is Cause.SCHEDULE for run in _queued(open_runs(services.ledger, job))):
        run = _new_run(services, job, Cause.SCHEDULE, due_at.isoformat(), {})
        run.created_at = due_at
        if not services.ledger.stored_or(run).is_saved:
            _queue(services, run)


def has_files_to_start_for(services: Services, job: str) -> bool:
    return bool(pending_markers(services.ledger, JOB_OWNER + job) or _ready_inputs(services, job))


def start_for_files(services: Services, job: str) -> None:
    """Queues runs for trigger files and loads. Only the holder of the job's lease may call this."""
    queued = _queued(open_runs(services.ledger, job))
    for marker in pending_markers(services.ledger, JOB_OWNER + job):
        given: dict[str, VariableValue] = {"trigger": marker.key}
        if marker.day:
            given["date"] = str(marker.day)
        if any(run.cause is Cause.TRIGGER and run.variables == given for run in queued):
            services.ledger.delete(marker)
        else:
            queued.append(run := _new_run(services, job, Cause.TRIGGER, marker.id, given))
            _queue(services, run, consumed=[marker])
    if not any(run.cause is Cause.LOAD for run in queued) and (loads := _ready_inputs(services, job)):
        _queue(services, _new_run(services, job, Cause.LOAD, loads[0].id, {}))


def take_job_inputs(services: Services, run: Run) -> None:
    """A run takes its job inputs only as it begins, so one follow-up run gets every load that finished meanwhile."""
    taken = run_inputs(services.ledger, run)
    loads = _ready_inputs(services, run.job, have={load.feed for load in taken})
    moved = ((RunInput(run=run.id, **load.model_dump()), load) for load in loads)
    services.ledger.apply(Change(save=[new], delete=[old]) for new, old in moved)


def _ready_inputs(services: Services, job: str, have: set[str] | None = None) -> list[JobInput]:
    if job not in services.config.jobs:
        return []
    loads, wanted = pending_job_inputs(services.ledger, job), set(services.config.jobs[job].after)
    complete = wanted <= {load.feed for load in loads} | (have or set())
    return [load for load in loads if complete or load.feed not in wanted]


def _queued(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.status is RunStatus.QUEUED and not run.resumes]


def _new_run(services: Services, job: str, cause: Cause, request_id: str, given: dict[str, VariableValue]) -> Run:
    name = f"{job}-{digest(services.config.environment, cause, request_id)[:16]}"
    return Run(id=name, job=job, cause=cause, created_at=services.now(), variables=given)


def _queue(services: Services, run: Run, consumed: Sequence[Record] = ()) -> None:
    services.ledger.apply([Change(save=[run, OpenRun(job=run.job, run=run.id, at=services.now())], delete=consumed)])


def _wake_launcher(services: Services, run: Run) -> None:
    try:
        enqueue_launcher(services, [run.job])
    except Transient:
        pass  # the sweep will find the run, and an error would only make the caller start a second run
    except SetupFault as error:
        raise SetupFault(
            f"{run.id} is queued, but no message could be sent to the launcher. Is the job deployed? {error}"
        ) from error


def _parse_variables(job: Job, variables: Mapping[str, object]) -> dict[str, VariableValue]:
    if len(json.dumps(variables)) > MAX_VARIABLE_BYTES:
        raise UsageError(f"The variables take more than {MAX_VARIABLE_BYTES:,} bytes. Pass a file's key instead.")
    known, parsed = [*job.variables, *BUILT_IN], dict[str, VariableValue]()
    for written, value in variables.items():
        if (name := written.lower()) not in known:
            close = get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"It has: {', '.join(job.variables) or 'none'}."
            raise UsageError(f"The job has no variable {written[:200]}. {hint}")
        if isinstance(value, list) or (name in PLURAL and value is not None):
            parsed[name] = [_text(item) for item in (value if isinstance(value, list) else [value])]
        elif value is not None:
            parsed[name] = _text(value)
    return parsed


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError("A variable's value is not valid Unicode. Send it as UTF-8.") from None
    return text

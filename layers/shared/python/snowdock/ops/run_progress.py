"""Describes the progress of a job run, from the ledger alone."""

from __future__ import annotations

from snowdock.config.jobs import Job
from snowdock.ledger.job_runs import Run, RunStatus, numbered_iterations
from snowdock.ledger.ledger import Ledger


def describe_progress(ledger: Ledger, run: Run) -> str:
    """One line about the current step, or "" if no step is running."""
    iterations = [
        iteration for iteration in numbered_iterations(ledger, run, run.active) if iteration.status is RunStatus.RUNNING
    ]
    if run.status is not RunStatus.RUNNING or not iterations:
        return ""
    iteration, group = iterations[0], Job.model_validate_json(run.definition).step_groups[run.group]
    item = f" for {iteration.item} ({iteration.number + 1:,} of {run.iteration_count:,})" if group.for_each else ""
    detail = f"is held up: {iteration.last_error}" if iteration.last_error else iteration.link
    return f"Step {group.steps[iteration.step][0]}{item} {detail}".strip()

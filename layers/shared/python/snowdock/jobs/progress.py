"""Says what a run is doing, from the ledger alone."""

from __future__ import annotations

from snowdock.config.jobs import Job
from snowdock.jobs.records import Run, Status, active_lanes
from snowdock.ledger.records import Ledger


def doing(ledger: Ledger, run: Run) -> str:
    """One line, or nothing if the run is not at a step."""
    lanes = [lane for lane in active_lanes(ledger, run) if lane.status is Status.RUNNING]
    if run.status is not Status.RUNNING or not lanes:
        return ""
    lane, stage = lanes[0], Job.model_validate_json(run.definition).stages[run.stage]
    item = f" for {lane.item} ({lane.number + 1:,} of {run.items:,})" if stage.for_each else ""
    detail = f"is held up: {lane.last_fault}" if lane.last_fault else lane.link
    return f"Step {stage.steps[lane.step][0]}{item} {detail}".strip()

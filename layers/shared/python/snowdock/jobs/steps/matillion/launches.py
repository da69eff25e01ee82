"""What a Matillion launch sends, and how to find its run after a lost reply.

Matillion lists no id of ours with a run, so the run can be recognised only by when it began.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from snowdock.config.service_steps import Matillion
from snowdock.errors import Postponed, UsageError
from snowdock.jobs.action import Attempt, OutcomeUnknown
from snowdock.jobs.http_client import Reply
from snowdock.jobs.variables import Variables
from snowdock.runtime.services import Services

REQUEST_SECONDS = 10
BEGINS_WITHIN = timedelta(seconds=30)
LISTED_WITHIN = timedelta(minutes=2)


def names_of(settings: Matillion, variables: Variables) -> dict[str, str]:
    named = {key: getattr(settings, key) for key in ("group", "project", "version", "environment", "job", "pipeline")}
    return {key: variables.text(name) for key, name in named.items() if name}


def scalars_of(settings: Matillion, variables: Variables) -> dict[str, str]:
    return {name: variables.text(value) for name, value in settings.variables.items()}


def variables_of(settings: Matillion, variables: Variables) -> dict[str, Any]:
    def rows(name: str, grid: str | list[list[str]]) -> list[list[str]]:
        if not isinstance(grid, str):
            return [[variables.text(cell) for cell in row] for row in grid]
        if not isinstance(column := variables.fill(grid), list):
            raise UsageError(f"The grid {name} needs a list of rows, or a list variable such as ${{files}}.")
        return [[cell] for cell in column]

    grids = {name: rows(name, grid) for name, grid in settings.grids.items()}
    return {"scalarVariables": scalars_of(settings, variables), "gridVariables": grids}


def note_launch(services: Services, attempt: Attempt, listing: Reply, seen: list[object]) -> None:
    """`listing` is a reply from just before the launch, which gives Matillion's own time. `seen` are its runs."""
    now = services.now()
    attempt.notes.update(sent_at=now.isoformat(), since=(listing.sent_at or now).isoformat(), seen=seen)
    attempt.record_launch()


def since(attempt: Attempt) -> datetime:
    return datetime.fromisoformat(attempt.notes["since"])


def pick_run(services: Services, attempt: Attempt, begun: Mapping[Any, datetime]) -> Any:
    """The one run that must be this attempt's, or None if no run has begun since the launch. Raises if in doubt."""
    new = {run: at for run, at in begun.items() if at >= since(attempt) and run not in attempt.notes["seen"]}
    timely = [run for run, at in new.items() if at <= since(attempt) + BEGINS_WITHIN]
    if len(timely) == 1 and attempt.runs_alone:
        return timely[0]
    if new:
        raise OutcomeUnknown(
            "Matillion's reply to the launch was lost, and it cannot say whether one of these runs is this step's:"
            f" {', '.join(map(str, list(new)[:10]))}."
        )
    if services.now() < datetime.fromisoformat(attempt.notes["sent_at"]) + LISTED_WITHIN:
        raise Postponed(15)
    return None

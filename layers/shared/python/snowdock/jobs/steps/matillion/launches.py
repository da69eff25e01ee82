"""What a launch sends, and how its run is told from others after a lost reply: Matillion marks a run with nothing."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from snowdock.config.service_steps import Matillion
from snowdock.errors import Postponed, UsageError
from snowdock.jobs.action import Attempt, OutcomeUnknown
from snowdock.jobs.remote import Reply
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


def note_launch(services: Services, attempt: Attempt, look: Reply, seen: list[object]) -> None:
    """`look` is a reply from just before the launch, which gives Matillion's own time, and `seen` the runs in it."""
    now = services.now()
    attempt.notes.update(sent_at=now.isoformat(), since=(look.sent_at or now).isoformat(), seen=seen)
    attempt.launching()


def since(attempt: Attempt) -> datetime:
    return datetime.fromisoformat(attempt.notes["since"])


def pick_run(services: Services, attempt: Attempt, begun: Mapping[Any, datetime]) -> Any:
    """Of the job's runs, the one that can only be the attempt's. None if there has been none since the launch."""
    new = {run: at for run, at in begun.items() if at >= since(attempt) and run not in attempt.notes["seen"]}
    timely = [run for run, at in new.items() if at <= since(attempt) + BEGINS_WITHIN]
    if len(timely) == 1 and attempt.alone:
        return timely[0]
    if new:
        raise OutcomeUnknown(
            "Matillion's reply to the launch was lost, and it cannot say whether one of these runs is this step's:"
            f" {', '.join(map(str, list(new)[:10]))}."
        )
    if services.now() < datetime.fromisoformat(attempt.notes["sent_at"]) + LISTED_WITHIN:
        raise Postponed(15)
    return None

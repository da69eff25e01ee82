"""The built-in variables, and the variables of each iteration.

Later sources override earlier ones: the built-in values, the job's defaults, the caller's values, then the item's.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from zoneinfo import ZoneInfo

from snowdock.config.jobs import Job
from snowdock.errors import UsageError
from snowdock.jobs.variables import Variables
from snowdock.ledger.job_runs import Cause, Iteration, Run, VariableValue, run_inputs
from snowdock.runtime.services import Services

SINGULAR = ("feed", "schema", "table", "date", "file", "load_id")
PLURAL = tuple(f"{name}s" for name in SINGULAR)
RUN_VARIABLES = ("job", "run_id", "environment", "bucket", "trigger")
BUILT_IN = (*RUN_VARIABLES, *SINGULAR, *PLURAL)
LoadedFile = dict[str, str]
"""A value for each of SINGULAR."""


class VariableScope:
    """Gives a run's variables. It reads the run's files from the ledger only if a step needs them, and only once."""

    def __init__(self, services: Services, run: Run, job: Job) -> None:
        self._services, self._run, self._job = services, run, job

    @cached_property
    def files(self) -> list[LoadedFile]:
        """Oldest first."""
        ledger = self._services.ledger
        loads = run_inputs(ledger, self._run) if self._run.cause is Cause.LOAD else []
        arrivals = sorted((file for load in loads for file in load.files(ledger)), key=lambda file: file.order)
        return [
            {
                "feed": file.feed,
                "schema": file.table.schema.upper(),
                "table": file.table.name.upper(),
                "date": str(file.day or ""),
                "file": file.moved_to or file.key,
                "load_id": file.load_id,
            }
            for file in arrivals
        ]

    def variables(self, iteration: Iteration | None = None) -> Variables:
        run, file_filter = self._run, iteration.file_filter if iteration else {}
        values: dict[str, VariableValue | Callable[[], VariableValue]] = {
            "job": run.job,
            "run_id": run.id,
            "environment": self._services.config.environment,
            "bucket": self._services.bucket.name,
            "trigger": "",
            **{name: partial(self._only_value, name, file_filter) for name in SINGULAR},
            **{f"{name}s": partial(self._all_values, name, file_filter) for name in SINGULAR},
        }
        declared, given = self._job.variables, run.variables | (iteration.variables if iteration else {})
        required = {name: partial(_required, name) for name, default in declared.items() if default is None}

        def with_defaults(defaults: Mapping[str, str]) -> Variables:
            def fill(name: str) -> VariableValue:
                # A default sees every variable but itself, so a circular reference fails instead of looping.
                others = {other: default for other, default in defaults.items() if other != name}
                filled: VariableValue = with_defaults(others).fill(defaults[name])
                return filled

            return Variables({**required, **values, **{name: partial(fill, name) for name in defaults}, **given})

        return with_defaults({name: default for name, default in declared.items() if default is not None})

    def _all_values(self, name: str, file_filter: Mapping[str, str]) -> list[str]:
        if given := self._run.variables.get(name) or self._run.variables.get(f"{name}s"):
            return [given] if isinstance(given, str) else given
        # A filter with a load id is a whole LoadedFile, so there is no need to read the run's other files.
        files = (
            [file_filter]
            if "load_id" in file_filter
            else [file for file in self.files if file_filter.items() <= file.items()]
        )
        return list(dict.fromkeys(file[name] for file in files if file[name])) or self._without_files(name)

    def _only_value(self, name: str, file_filter: Mapping[str, str]) -> str:
        values = self._all_values(name, file_filter)
        if not values:
            raise UsageError(f"The variable {name} has no value, since no load started this run. Pass it with --var.")
        if len(values) > 1:
            # Taking the newest would silently ignore the others.
            repeat = "files" if name not in ("table", "date") else f"{name}s"
            raise UsageError(
                f"The variable {name} has {len(values):,} values in this run, such as {values[0]} and {values[-1]}."
                f" Use the list ${{{name}s}}, or repeat the steps with `for_each: {repeat}`."
            )
        return values[0]

    def _without_files(self, name: str) -> list[str]:
        config = self._services.config
        if name == "date":
            zone = ZoneInfo(self._job.schedule.timezone if self._job.schedule else "UTC")
            return [str(self._run.created_at.astimezone(zone).date())]
        feeds = [feed for feed in config.feeds if self._run.job in config.jobs_after(feed)]
        tables = [table for feed in feeds if (table := config.table_of(feed))]
        known = {"feed": feeds, "schema": [t.schema for t in tables], "table": [t.name for t in tables]}
        return list(dict.fromkeys(known.get(name, ())))


def _required(name: str) -> VariableValue:
    raise UsageError(f"The variable {name} is required, and has no value. Pass it with --var {name}=VALUE.")

"""Turns a step group's `for_each` into iterations, and checks beforehand that its steps will have their variables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from snowdock.config.jobs import ForEach, Job, StepGroup
from snowdock.errors import Postponed, Transient, UsageError
from snowdock.jobs.action import action_of
from snowdock.jobs.built_in_variables import BUILT_IN, VariableScope
from snowdock.jobs.sql_variables import fill_sql, sql_placeholders
from snowdock.jobs.variables import as_text
from snowdock.ledger.job_runs import Iteration, Run, iterations_of
from snowdock.runtime.services import Services

MAX_ITEMS = 50_000
MAX_ROW_CHARACTERS = 60_000
GROUPED_BY = {"tables": ("schema", "table"), "dates": ("date",)}


def make_iterations(services: Services, run: Run, scope: VariableScope, group: StepGroup) -> list[Iteration]:
    items = _items(services, run, scope, group.for_each) if group.for_each else [{}]
    if len(items) > MAX_ITEMS:
        raise UsageError(f"for_each gives more than {MAX_ITEMS:,} items. Split them between jobs.")
    shared: dict[str, Any] = {"run": run.id, "group": run.group, "created_at": services.now(), "resumes": run.resumes}
    return [Iteration(number=number, **shared, **item) for number, item in enumerate(items)]


def refresh_failed_iterations(services: Services, run: Run, scope: VariableScope, group: StepGroup) -> None:
    """A person who fixes an item, or its row in a control table, expects `--resume` to use the new values."""
    fresh = make_iterations(services, run, scope, group)
    named = Counter(iteration.item for iteration in fresh)
    values = {iteration.item: iteration.variables for iteration in fresh if named[iteration.item] == 1}
    iterations = iterations_of(services.ledger, run)
    known = Counter(iteration.item for iteration in iterations)
    failed = [
        iteration
        for iteration in iterations
        if iteration.error and iteration.item in values and known[iteration.item] == 1
    ]
    for iteration in failed:
        iteration.variables = values[iteration.item]
    services.ledger.save_each(failed)


def check_run(services: Services, run: Run, scope: VariableScope, job: Job) -> None:
    """Raises UsageError for a missing variable. A control table's columns are not known until its query has run."""
    for group in job.step_groups[run.group :]:
        if group.for_each and group.for_each.query:
            _require_variables(scope, [None], sql_placeholders(group.for_each.query))
        else:
            check_iterations(services, run, scope, group, make_iterations(services, run, scope, group))
    required = {name for name, default in job.variables.items() if default is None}
    for for_each in (group.for_each for group in job.step_groups if group.for_each):
        required = required.difference(BUILT_IN, *for_each.items or ())
    _require_variables(scope, [None], required)


def check_iterations(
    services: Services, run: Run, scope: VariableScope, group: StepGroup, iterations: Iterable[Iteration]
) -> None:
    _require_variables(
        scope, iterations, {name for _, step in group.steps for name in action_of(services, run.job, step).needs()}
    )


def _require_variables(scope: VariableScope, iterations: Iterable[Iteration | None], names: set[str]) -> None:
    for variables in map(scope.variables, iterations):
        for name in sorted(names):
            variables[name]  # raises UsageError if it has no value


def _items(services: Services, run: Run, scope: VariableScope, for_each: ForEach) -> list[dict[str, Any]]:
    if for_each.loaded and not scope.files:
        name = for_each.loaded.removesuffix("s")
        return [
            _item_fields({name: value, for_each.loaded: [value]}) for value in scope.variables()[for_each.loaded] or ()
        ]
    if for_each.loaded == "files":
        return [{"item": file["file"], "file_filter": file} for file in scope.files]
    if for_each.loaded:
        names = GROUPED_BY[for_each.loaded]
        groups = dict.fromkeys(tuple(file[name] for name in names) for file in scope.files)
        return [{"item": ".".join(group), "file_filter": dict(zip(names, group, strict=True))} for group in groups]
    if for_each.query:
        return [
            _item_fields(row) for row in _query_rows(services, run.job, fill_sql(for_each.query, scope.variables()))
        ]
    return [_item_fields(scope.variables().fill(item)) for item in for_each.items or ()]


def _query_rows(services: Services, job: str, query: str) -> list[dict[str, str | None]]:
    from snowdock.jobs.snowflake_session import job_session  # the connector is slow to import

    launcher_seconds = services.config.tuning.launcher_timeout.total_seconds()
    if services.seconds_left < launcher_seconds / 2:
        raise Postponed(1)
    with job_session(services, job) as session:
        seconds, began = int(launcher_seconds * 0.4), services.now()
        try:
            return session.text_rows(query, max_rows=MAX_ITEMS + 1, seconds=seconds)
        except Transient as error:
            if (services.now() - began).total_seconds() < seconds:
                raise
            # No step's timeout covers this query, so it would be retried for ever, and hold up every later run.
            raise UsageError(
                f"The query of for_each took more than {seconds} s. Have a sql step put its rows in a table first."
            ) from error


def _item_fields(variables: dict[str, Any]) -> dict[str, Any]:
    """The fields of the Iteration for one item. The item is named by its first value."""
    texts = [as_text(value) for value in variables.values()]
    if sum(map(len, texts)) > MAX_ROW_CHARACTERS:
        raise UsageError(f"An item of for_each has more than {MAX_ROW_CHARACTERS:,} characters. Select fewer columns.")
    return {"item": next(iter(texts), "")[:200] or "(empty)", "variables": variables}

"""A job: when it starts, its variables and its steps."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from snowdock.config.paths import pattern
from snowdock.config.schedule import Schedule
from snowdock.config.step_settings import PLACEHOLDER, SecretName, Text, VariableName, shorthand
from snowdock.config.steps import Step
from snowdock.config.values import Identifier, KeyPattern, Name, Section, Slack, as_list

Loaded = Literal["files", "tables", "dates"]
LoopItem = Annotated[
    dict[VariableName, Text | None], BeforeValidator(lambda v: v if isinstance(v, dict) else {"item": v})
]


class ForEach(Section):
    loaded: Loaded | None = None
    """Repeat for each of the files, tables or dates that the run was started for."""
    items: tuple[LoopItem, ...] | None = None
    """A fixed list. A plain value becomes ${item}; a mapping's keys become variables."""
    query: str | None = None
    """A Snowflake query. Each row's columns become variables."""
    concurrency: int = Field(default=1, ge=1, le=50)
    """How many items are under way at a time."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.loaded, self.items, self.query)) != 1:
            raise ValueError("give exactly one of loaded, items and query")
        return self


def _for_each(value: object) -> object:
    return {"items": value} if isinstance(value, list) else shorthand("loaded")(value)


AnyForEach = Annotated[ForEach, BeforeValidator(_for_each, json_schema_input_type=Loaded | list[object] | ForEach)]


class Repeat(Section):
    """Some of a job's steps, run for each item."""

    for_each: AnyForEach
    steps: Annotated[tuple[Step, ...], BeforeValidator(as_list), Field(min_length=1)]


def _step_or_repeat(value: object) -> str:
    repeats = isinstance(value, Repeat) or (isinstance(value, dict) and {"for_each", "steps"} & value.keys())
    return "[repeat]" if repeats else "[step]"


StepOrRepeat = Annotated[
    Annotated[Step, Tag("[step]")] | Annotated[Repeat, Tag("[repeat]")], Discriminator(_step_or_repeat)
]


@dataclass(frozen=True)
class StepGroup:
    """Consecutive steps, each with its label, that share one `for_each`. A group ends before the next one begins."""

    steps: list[tuple[str, Step]]
    for_each: ForEach | None


class JobSnowflake(Section):
    role: Identifier | None = None
    """The role of the job's SQL. By default the secret's."""
    warehouse: Identifier | None = None
    database: Identifier | None = None
    schema_name: Identifier | None = Field(default=None, alias="schema")
    secret: SecretName = "snowflake"
    """The secret to log in with. Set it to run the job's SQL as another user."""


class Job(Section):
    trigger: KeyPattern | None = None
    """Start when this file lands."""
    after: Annotated[tuple[Name, ...], BeforeValidator(as_list)] = ()
    """Start once each of these feeds has loaded."""
    schedule: Annotated[Schedule, BeforeValidator(shorthand("cron"), json_schema_input_type=str | Schedule)] | None = (
        None
    )
    variables: dict[VariableName, Text | None] = Field(default_factory=dict)
    """Each variable's default. One with no value is required."""
    for_each: AnyForEach | None = None
    """Repeat all of the steps for each item."""
    steps: Annotated[tuple[StepOrRepeat, ...], BeforeValidator(as_list), Field(min_length=1)]
    snowflake: JobSnowflake = JobSnowflake()
    """The role, warehouse, database and schema for the job's SQL. By default those that load files."""
    slack: Slack | None = None
    """Where this job's Slack messages go, and whether its successes are posted."""

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.for_each and any(isinstance(entry, Repeat) for entry in self.steps):
            raise ValueError("for_each: the job and one of its steps both have for_each. Keep one")
        if twice := [label for label in self.labels if self.labels.count(label) > 1]:
            raise ValueError(f"steps: two steps are named {twice[0]}. Rename one")
        for key in (key for step in self.all_steps for key in step.settings.writes()):
            if self.trigger and pattern(self.trigger).match(PLACEHOLDER.sub("2000-01-01", key)):
                raise ValueError(f"trigger: the job writes {key}, so it would start itself for ever. Change the key")
        return self

    @property
    def all_steps(self) -> list[Step]:
        return [step for entry in self.steps for step in _steps_of(entry)]

    @property
    def labels(self) -> list[str]:
        return [step.name or f"{position}-{step.kind.rstrip('_')}" for position, step in enumerate(self.all_steps, 1)]

    @property
    def step_groups(self) -> list[StepGroup]:
        labels, step_groups = iter(self.labels), []
        for _, group in groupby(self.steps, key=lambda entry: id(entry) if isinstance(entry, Repeat) else None):
            entries = list(group)
            steps = [(next(labels), step) for entry in entries for step in _steps_of(entry)]
            step_groups.append(
                StepGroup(steps, entries[0].for_each if isinstance(entries[0], Repeat) else self.for_each)
            )
        return step_groups


def _steps_of(entry: Step | Repeat) -> tuple[Step, ...]:
    return entry.steps if isinstance(entry, Repeat) else (entry,)

"""One step of a job: exactly one kind, and what every kind shares."""

from __future__ import annotations

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from snowdock.config import database_steps, service_steps
from snowdock.config.step_settings import StepSettings
from snowdock.config.values import Duration, Name, Section


class Step(Section):
    name: Name | None = None
    """What messages and the audit call this step. By default its position and kind, as in 2-dbt."""
    timeout: Duration = timedelta(hours=4)
    """How long the step may take. After that its remote run is cancelled, and the step fails."""

    # One line for each kind. Its code is the module of the same name in jobs/steps.
    sql: service_steps.SqlStep | None = None
    matillion: service_steps.Matillion | None = None
    dbt: service_steps.Dbt | None = None
    airflow: service_steps.AirflowStep | None = None
    lambda_: service_steps.LambdaStep | None = Field(default=None, alias="lambda")
    http: service_steps.HttpStep | None = None
    slack: service_steps.SlackStep | None = None
    write_marker: service_steps.WriteMarkerStep | None = None
    copy_table: database_steps.CopyTable | None = None
    unload: database_steps.Unload | None = None
    procedure: database_steps.Procedure | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(isinstance(value, StepSettings) for _, value in self) != 1:
            kinds = [field.alias or name for name, field in type(self).model_fields.items()][2:]
            raise ValueError(f"give exactly one of {', '.join(kinds)}. Each step starts with its own dash")
        return self

    @property
    def kind(self) -> str:
        return next(name for name, value in self if isinstance(value, StepSettings))

    @property
    def settings(self) -> StepSettings:
        return next(value for _, value in self if isinstance(value, StepSettings))

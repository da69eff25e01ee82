"""The steps that move data between Snowflake and PostgreSQL, MySQL or Oracle."""

from __future__ import annotations

from typing import Annotated, Self, cast

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from snowdock.config.step_settings import SecretName, StepSettings, placeholders, split_location
from snowdock.config.values import Table, as_list, matching
from snowdock.errors import UsageError
from snowdock.loading.rules import LoadRules, Mode

Argument = bool | int | str | None
ArgumentName = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "letters, digits and _")]
Text = Annotated[str, Field(min_length=1)]


class DatabaseStep(StepSettings):
    database: SecretName
    """The secret that holds the database's engine, address and login: erp stands for dev/erp."""

    def secrets(self) -> set[str]:
        return {self.database}


class CopyTable(DatabaseStep):
    table: Text | None = None
    """The table or view to copy, as in sales.orders."""
    query: Text | None = None
    """A SELECT to copy instead of a table."""
    where: Text | None = None
    """A condition that picks some of the table's rows."""
    arguments: dict[ArgumentName, Argument] = Field(default_factory=dict)
    """The values for each :name in query or where."""
    into: Text | None = None
    """TABLE or SCHEMA.TABLE in Snowflake. By default the name of the source table."""
    tables: Annotated[tuple[Table, ...], BeforeValidator(as_list)] = ()
    """Existing tables that a variable in `into` or `table` is allowed to choose as the target."""
    mode: str | None = None
    """replace, append, merge or replace-file. The default, replace, applies only to a table that the job made."""
    key: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """The columns that identify a row, for merge."""
    order_by: str | None = None
    """For merge: the column whose greater value wins."""
    allow_empty: bool = False
    """For replace: let a source with no rows empty the table."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise ValueError("table: give either table or query")
        if self.query and self.where:
            raise ValueError("where: this goes with table. Put the condition in the query")
        if self.query and not self.into:
            raise ValueError("into: a query needs the name of the table to copy into")
        if self.into and not self.variable_target:
            target_name(self.into)
        if not placeholders(self.mode):
            mode = cast(Mode, self.mode or "replace")
            LoadRules(mode=mode, key=self.key, order_by=self.order_by, allow_empty=self.allow_empty)
        return self

    @property
    def variable_target(self) -> bool:
        return bool(placeholders(self.into or self.table))


def target_name(text: str) -> str:
    try:
        return TypeAdapter(Table).validate_python(text)
    except ValidationError:
        raise UsageError(
            f'into: "{text}" cannot name a table. Use TABLE or SCHEMA.TABLE, in letters, digits and _'
        ) from None


class Procedure(DatabaseStep):
    call: Text | None = None
    """The stored procedure, as in billing.load_invoices."""
    statement: Text | None = None
    """One statement to run instead, with :name for each argument."""
    arguments: dict[ArgumentName, Argument] | tuple[Argument, ...] = ()
    """A list, or values by name. They are bound, never pasted into the SQL."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.call is None) == (self.statement is None):
            raise ValueError("call: give either call or statement")
        if self.statement and self.arguments and not isinstance(self.arguments, dict):
            raise ValueError("arguments: a statement takes them by name, as in {day: 2031-01-06} for :day")
        return self


class Unload(StepSettings):
    query: Text
    """A SELECT, which Snowflake runs under the job's role."""
    to: Text
    """A key in snowdock's bucket, or s3://bucket/key. One that ends in .gz is compressed."""
    delimiter: Annotated[str, matching(r"[,;|\t^~]", 'one of , ; | ^ ~ or "\\t"')] = ","
    header: bool = True
    """Start the file with a row of column names."""

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        bucket, key = split_location(self.to)
        if not key or key.endswith("/"):
            raise ValueError("to: this must name one file, as in exports/orders.csv")
        if placeholders(bucket):
            raise ValueError("to: the bucket cannot be a variable, because the launcher is granted it by name")
        return self

    def writes(self) -> set[str]:
        return {self.to}

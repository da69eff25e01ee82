"""A copy_table step with its variables filled in: what it reads, and which table it may write."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from snowdock.columns import TableSchema
from snowdock.config.database_steps import CopyTable, target_name
from snowdock.config.model import JOB_OWNER
from snowdock.config.step_settings import placeholders
from snowdock.digest import digest
from snowdock.errors import UsageError
from snowdock.jobs.action import Attempt
from snowdock.jobs.databases.database import Database
from snowdock.jobs.databases.statements import BoundStatement, split_name, unquote
from snowdock.ledger.table_copies import TableReplacement
from snowdock.loading.model import OWN_SCHEMA, TableName
from snowdock.loading.rules import LoadRules, Mode
from snowdock.pipeline.table_owners import claim_table
from snowdock.reading.names import column_name
from snowdock.runtime.services import Services


@dataclass(frozen=True)
class CopyPlan:
    services: Services
    settings: CopyTable
    attempt: Attempt

    @property
    def source_table(self) -> str:
        return self.attempt.variables.text(self.settings.table or "")

    @property
    def label(self) -> str:
        return f"{self.settings.database}/{self.source_table or 'query'}"

    @property
    def target(self) -> TableName:
        name = self.attempt.variables.text(self.settings.into or "").strip()
        if not name and self.settings.table:  # a control table may leave it NULL
            name = column_name(unquote(split_name(self.source_table)[-1]))
        return self.services.config.table_named(target_name(name))

    @property
    def given_mode(self) -> str:
        return self.attempt.variables.text(self.settings.mode or "").strip().lower()

    @property
    def rules(self) -> LoadRules:
        text, settings = self.attempt.variables.text, self.settings
        mode = cast(Mode, self.given_mode or "replace")
        # If a control table gives the mode, the step may set options for every mode. Use only this mode's options.
        keys = [key.strip() for listed in settings.key for key in text(listed).split(",")]
        is_merge = mode == "merge"
        return LoadRules(
            mode=mode,
            key=tuple(filter(None, keys)) if is_merge else (),
            order_by=(text(settings.order_by or "") or None) if is_merge else None,
            # Each run loads whatever it selects, and under replace-file that may well be no rows.
            duplicates="load",
            allow_empty=mode == "replace-file" or (settings.allow_empty and mode == "replace"),
        )

    def query(self, database: Database) -> BoundStatement:
        settings, variables = self.settings, self.attempt.variables
        if settings.query:
            return database.statement(settings.query, settings.arguments, variables)
        select = f"SELECT * FROM {database.builder.qualified(self.source_table)}"
        if settings.where:
            return database.statement(settings.where, settings.arguments, variables).within(f"{select} WHERE ", "")
        return BoundStatement(select)

    def source_file(self, query: BoundStatement) -> str:
        """The `_source_file` of the rows. Each selection gets its own, so replace-file replaces only its rows."""
        selects = self.settings.query or self.settings.where
        return f"db://{self.label}" + (f"#{digest(query.sql, query.values)[:12]}" if selects else "")

    def check_may_write(self, table_schema: TableSchema) -> None:
        config, table = self.services.config, self.target
        if table.schema == OWN_SCHEMA.upper():
            raise UsageError(f"into: the schema {table.schema} holds the audit. Choose another.")
        listed = not self.settings.variable_target or table in map(config.table_named, self.settings.tables)
        feed = config.writes_table(table)
        if feed and (not listed or "replace" in (self.rules.mode, config.feeds[feed].mode)):
            raise UsageError(f"into: {table} belongs to the feed {feed}. Give the copy a table of its own.")
        # Claim a listed table too, so that a sender's file or another job's control table cannot claim it first.
        owned = claim_table(self.services, JOB_OWNER + self.attempt.job, table, table_schema)
        if not owned and not listed:
            raise UsageError(
                f"A variable chose the table {table}, which this job did not make."
                f" If the copy belongs there, add {table} to the step's `tables`."
            )
        if not owned and not self.given_mode:
            raise UsageError(
                f"This job did not make {table}, so its rows are not replaced by default."
                " Set mode to replace, append or merge, or choose another table with into."
            )
        if self.rules.mode == "replace":
            self._check_sole_replacer(table)

    def _check_sole_replacer(self, table: TableName) -> None:
        attempt, ledger = self.attempt, self.services.ledger
        step = digest(attempt.job, attempt.run, self.settings, table)
        variables = digest([attempt.variables[name] for name in sorted(placeholders(self.settings.model_dump()))])
        ours = TableReplacement(
            id=step, step_key=attempt.step_key, variables=variables, source=self.label, at=self.services.now()
        )
        first = ledger.stored_or(ours)
        if first.step_key != ours.step_key and first.variables != ours.variables:
            raise UsageError(
                f"This step copies {first.source} into {table} too, and replace would wipe those rows."
                " Give each its own table with into, or set mode to replace-file."
            )
        if not first.is_saved:
            ledger.save(first)

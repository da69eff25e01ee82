"""Copies a table or query into Snowflake. Its rows are staged and then loaded as one file, so all arrive or none."""

from __future__ import annotations

from datetime import datetime
from functools import partial

from snowdock.columns import LOAD_ID, SOURCE_FILE, TableSchema
from snowdock.config.database_steps import CopyTable
from snowdock.config.model import JOB_OWNER
from snowdock.digest import digest
from snowdock.errors import Postponed, SnowdockError, Transient
from snowdock.jobs.action import Action, Attempt, Done, StepFailed
from snowdock.jobs.databases.column_mapping import map_columns
from snowdock.jobs.databases.copy_plan import CopyPlan
from snowdock.jobs.databases.database import OutOfTime, check_login, open_database, working_until
from snowdock.jobs.databases.extraction import extract
from snowdock.ledger.leases import table_lease
from snowdock.ledger.ledger import Change
from snowdock.ledger.stage import StageClaim
from snowdock.ledger.table_copies import TableCopy
from snowdock.loading.cycle import PutPart, load_staged, read_and_stage
from snowdock.loading.model import FileStatus, Source
from snowdock.loading.staging import unstage
from snowdock.loading.table_schema import describe_schema
from snowdock.loading.warehouse import Warehouse
from snowdock.pipeline.fencing import fenced_session, load_fenced
from snowdock.pipeline.stage_cleanup import note_orphaned_parts
from snowdock.reading.result import ReadResult
from snowdock.runtime.leases import holding
from snowdock.runtime.scratch import scratch_folder

MAX_CRASHES, MAX_READS = 2, 5
TOO_LARGE = "it is too large or too slow for one run of the launcher, or for the step's timeout."
SPLIT_IT = (
    "Nothing was loaded. Split the copy: set mode to replace-file, add a where such as"
    " `id >= ${low} AND id < ${high}`, and list the ranges under for_each."
)


class CopyTableAction(Action[CopyTable]):
    blocks = True

    def check(self) -> None:
        check_login(self.services, self.settings.database)

    def start(self, attempt: Attempt) -> Done:
        """Safe to repeat from any point, because a load id that is already in the audit table does not load again."""
        plan, copy = CopyPlan(self.services, self.settings, attempt), self._progress(attempt)
        time_at_start = self.services.seconds_left
        if copy.is_unread:
            self._read(plan, copy)
        if not copy.outcome and self.services.seconds_left >= time_at_start / 2:
            self._load(plan, copy)
        if not copy.outcome:
            raise Postponed(1)  # the load, or another read, gets an invocation of its own
        if copy.outcome.status is FileStatus.SUPERSEDED:
            return Done(f"A later copy is in {plan.target} already")
        if copy.outcome.status is not FileStatus.LOADED:
            raise StepFailed(f"{plan.label}: {copy.outcome.message}", component=plan.label)
        return Done(" ".join([f"{copy.outcome.rows:,} rows are in {plan.target}.", *copy.outcome.notices]))

    def _progress(self, attempt: Attempt) -> TableCopy:
        fresh = TableCopy(step_key=attempt.step_key, attempt=attempt.key, load_id=attempt.key, at=self.services.now())
        earlier = self.services.ledger.stored_or(fresh)
        if earlier.attempt == attempt.key or (earlier.outcome and earlier.outcome.status is FileStatus.LOADED):
            return earlier
        fresh.revision = earlier.revision
        if not earlier.outcome:  # its COMMIT may have succeeded, so keep its load id
            fresh.load_id = earlier.load_id
        return fresh

    def _claim(self, attempt: Attempt) -> StageClaim:
        now = self.services.now()
        until = attempt.deadline + (self.services.surely_dead_at - now)
        return self.services.ledger.stored_or(StageClaim(id=attempt.key, since=now, until=until))

    def _read(self, plan: CopyPlan, copy: TableCopy) -> None:
        services = self.services
        with services.connect() as warehouse:
            table_schema = describe_schema(
                warehouse, plan.target, table_lease(services.ledger, plan.target).learned_hints
            )
            plan.check_may_write(table_schema)
            if copy.reads:
                note_orphaned_parts(services)
            if copy.unfinished_reads >= MAX_CRASHES:
                raise self._failed(plan, f"the launcher was killed {MAX_CRASHES} times, for time or memory. {SPLIT_IT}")
            if copy.reads >= MAX_READS:
                raise self._failed(
                    plan, f"it was read {MAX_READS} times, and each read was interrupted or became outdated."
                )
            until = working_until(services, plan.attempt.deadline)
            try:
                self._stage(plan, copy, warehouse, table_schema, until)
            except SnowdockError as error:
                # A driver that gives up at the deadline reports a lost connection.
                if isinstance(error, OutOfTime) or (copy.unfinished_reads and services.now() >= until):
                    raise self._failed(plan, f"{TOO_LARGE} {SPLIT_IT}") from None
                if not isinstance(error, Transient):
                    raise self._failed(plan, str(error)) from error
                copy.unfinished_reads = 0
                services.ledger.save(copy)
                raise
        if copy.outcome:  # it was refused, which fails the step and leaves no row in the audit table of files
            raise self._failed(plan, copy.outcome.message)
        copy.unfinished_reads = 0
        services.ledger.save(copy)

    def _stage(
        self, plan: CopyPlan, copy: TableCopy, warehouse: Warehouse, table_schema: TableSchema, until: datetime
    ) -> None:
        services, now = self.services, self.services.now()
        with open_database(services, self.settings.database, until) as database, scratch_folder() as folder:
            # The read is counted only after both logins, so that an outage never makes snowdock give up the copy.
            copy.reads, copy.unfinished_reads = copy.reads + 1, copy.unfinished_reads + 1
            services.ledger.save(copy, self._claim(plan.attempt))
            query = plan.query(database)
            file, order = plan.source_file(query), f"{now.date()} {now:%Y-%m-%dT%H:%M:%S.%f}"
            # Each run loads, even if its rows are the same as last time. So the load id stands in for the checksum.
            checksum = digest(copy.load_id)
            copy.staged_from = Source(copy.load_id, JOB_OWNER + plan.attempt.job, file, checksum, order, now)

            def read(put: PutPart) -> ReadResult:
                with database.classifying_errors():
                    mappings, learned_hints = map_columns(database.describe(query), table_schema, plan.rules)
                columns = extract(database, query, mappings, folder, {SOURCE_FILE: file, LOAD_ID: copy.load_id}, put)
                decisions: dict[str, object] = {"engine": database.login.engine, "run": plan.attempt.run}
                return ReadResult(columns, parts=(), decisions=decisions, learned_hints=learned_hints)

            read_and_stage(copy, warehouse, table_schema, read)

    def _load(self, plan: CopyPlan, copy: TableCopy) -> None:
        services, lease = self.services, table_lease(self.services.ledger, plan.target)
        with holding(services, lease), fenced_session(services, lease) as warehouse:
            loaded = load_staged([copy], partial(load_fenced, services, lease, warehouse, plan.target, plan.rules))
            unstage(warehouse, loaded.to_unstage)
            if copy.blocked_by and copy.staged:
                # A step does not wait for a person. It fails, and `--resume` reads the source again.
                unstage(warehouse, [copy.staged])
                copy.mark_decided(copy.blocked_by)
        services.ledger.apply([Change(save=[copy], delete=[self._claim(plan.attempt)])])

    def _failed(self, plan: CopyPlan, cause: str) -> StepFailed:
        """Gives the error to raise. Any parts that were staged are left for the sweep to remove."""
        if (claim := self._claim(plan.attempt)).is_saved:
            note_orphaned_parts(self.services)
            self.services.ledger.delete(claim)
        return StepFailed(f"{plan.label}: {cause}", component=plan.label)


ACTION = CopyTableAction

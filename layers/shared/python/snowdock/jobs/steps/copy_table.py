"""Copies a table or query into Snowflake. Its rows are staged and then loaded as one file, so all arrive or none."""

from __future__ import annotations

from datetime import datetime

from snowdock.columns import LOAD_ID, SOURCE_FILE, TableSchema
from snowdock.config.database_steps import CopyTable
from snowdock.config.model import JOB_OWNER
from snowdock.digest import digest
from snowdock.errors import Postponed, SnowdockError, Transient
from snowdock.intake.fencing import load_fenced, sole_session
from snowdock.intake.litter import StageClaim, note_litter
from snowdock.intake.nudges import TableLease
from snowdock.intake.scratch import scratch_folder
from snowdock.jobs.action import Action, Attempt, Done, StepFailed
from snowdock.jobs.databases.copy_plan import REMEMBERED, CopyPlan
from snowdock.jobs.databases.database import OutOfTime, check_login, open_database, working_until
from snowdock.jobs.databases.extraction import extract
from snowdock.jobs.databases.matching import match
from snowdock.ledger.records import Change, Record
from snowdock.loading import shapes
from snowdock.loading.model import Arrival, Batch, Outcome, Source, Staged, StagedPart, Status
from snowdock.loading.staging import put_part, unstage
from snowdock.loading.warehouse import Warehouse
from snowdock.ports import Address
from snowdock.reading.result import Part
from snowdock.runtime.leases import holding

MOST_DEATHS, MOST_READS = 2, 5
TOO_LARGE = "it is too large or too slow for one run of the launcher, or for the step's timeout."
SPLIT_IT = (
    "Nothing was loaded. Split the copy: set mode to replace-file, add a where such as"
    " `id >= ${low} AND id < ${high}`, and list the ranges under for_each."
)


class Copy(Record):
    """How far one step has got with one item. It outlives the attempt, because `--resume` must not load again."""

    place: str
    attempt: str
    load_id: str
    at: datetime
    reads: int = 0
    unfinished_reads: int = 0
    arrival: Arrival | None = None
    outcome: Outcome | None = None

    def address(self) -> Address:
        return f"copies#{self.place}", "copy"

    def expires(self) -> datetime:
        return self.at + REMEMBERED


class CopyTableAction(Action[CopyTable]):
    blocks = True

    def check(self) -> None:
        check_login(self.services, self.settings.database)

    def start(self, attempt: Attempt) -> Done:
        """Safe to repeat at any point: the audit table knows the load id."""
        plan, copy = CopyPlan(self.services, self.settings, attempt), self._progress(attempt)
        if not copy.outcome:
            time_at_start = self.services.seconds_left
            arrival = copy.arrival or self._read(plan, copy)
            if self.services.seconds_left < time_at_start / 2:
                raise Postponed(1)  # the load gets an invocation of its own
            copy.outcome = self._load(plan, copy, arrival)
        if copy.outcome.status is Status.SUPERSEDED:
            return Done(f"A later copy is in {plan.target} already")
        if copy.outcome.status is not Status.LOADED:
            raise StepFailed(f"{plan.label}: {copy.outcome.message}", component=plan.label)
        return Done(" ".join([f"{copy.outcome.rows:,} rows are in {plan.target}.", *copy.outcome.notices]))

    def _progress(self, attempt: Attempt) -> Copy:
        fresh = Copy(place=attempt.place, attempt=attempt.key, load_id=attempt.key, at=self.services.now())
        earlier = self.services.ledger.current(fresh)
        if earlier.attempt == attempt.key or (earlier.outcome and earlier.outcome.status is Status.LOADED):
            return earlier
        fresh.revision = earlier.revision
        if not earlier.outcome:  # its COMMIT may have landed
            fresh.load_id = earlier.load_id
        return fresh

    def _claim(self, attempt: Attempt) -> StageClaim:
        now = self.services.now()
        until = attempt.deadline + (self.services.surely_dead_at - now)
        return self.services.ledger.current(StageClaim(id=attempt.key, since=now, until=until))

    def _read(self, plan: CopyPlan, copy: Copy) -> Arrival:
        services = self.services
        with services.connect() as warehouse:
            table_schema = shapes.describe_schema(warehouse, plan.target, TableLease.of(services, plan.target).memory)
            plan.check_may_write(table_schema)
            if copy.reads:
                note_litter(services)
            if copy.unfinished_reads >= MOST_DEATHS:
                raise self._failed(plan, f"the launcher was killed {MOST_DEATHS} times, for time or memory. {SPLIT_IT}")
            if copy.reads >= MOST_READS:
                raise self._failed(plan, f"it was read {MOST_READS} times, and was cut off or outdated each time.")
            until = working_until(services, plan.attempt.deadline)
            try:
                copy.arrival = self._stage(plan, copy, warehouse, table_schema, until)
            except SnowdockError as error:
                # A driver that gives up at the deadline reports a lost connection.
                if isinstance(error, OutOfTime) or (copy.unfinished_reads and services.now() >= until):
                    raise self._failed(plan, f"{TOO_LARGE} {SPLIT_IT}") from None
                if not isinstance(error, Transient):
                    raise self._failed(plan, str(error)) from error
                copy.unfinished_reads = 0
                services.ledger.save(copy)
                raise
        copy.unfinished_reads = 0
        services.ledger.save(copy)
        return copy.arrival

    def _stage(
        self, plan: CopyPlan, copy: Copy, warehouse: Warehouse, table_schema: TableSchema, until: datetime
    ) -> Arrival:
        services, now = self.services, self.services.now()
        parts: list[StagedPart] = []

        def put(part: Part) -> None:
            parts.append(put_part(warehouse, part, sum(earlier.rows for earlier in parts)))

        with open_database(services, self.settings.database, until) as database, scratch_folder() as folder:
            # Counted only after both logins, so that an outage is never held against the copy.
            copy.reads, copy.unfinished_reads = copy.reads + 1, copy.unfinished_reads + 1
            services.ledger.save(copy, self._claim(plan.attempt))
            query = plan.query(database)
            with database.explaining():
                matches, memory = match(database.describe(query), table_schema, plan.rules)
            file = plan.source_file(query)
            columns = extract(database, query, matches, folder, {SOURCE_FILE: file, LOAD_ID: copy.load_id}, put)
        # Each run is a new arrival, even of the same rows, so the load id stands in for the content.
        order = f"{now.date()} {now:%Y-%m-%dT%H:%M:%S.%f}"
        source = Source(copy.load_id, JOB_OWNER + plan.attempt.job, file, digest(copy.load_id), order, now)
        decisions: dict[str, object] = {"engine": database.login.engine, "run": plan.attempt.run}
        return source, Staged(columns, tuple(parts), shapes.digest(table_schema), decisions=decisions, memory=memory)

    def _load(self, plan: CopyPlan, copy: Copy, arrival: Arrival) -> Outcome:
        services, lease = self.services, TableLease.of(self.services, plan.target)
        with holding(services, lease), sole_session(services, lease) as warehouse:
            result = load_fenced(services, lease, warehouse, plan.target, Batch((arrival,)), plan.rules)
            unstage(warehouse, [arrival[1]])
        outcome = result.outcomes[copy.load_id]
        copy.arrival, copy.outcome = None, None if outcome.status is Status.READ_AGAIN else outcome
        services.ledger.apply([Change(save=[copy], delete=[self._claim(plan.attempt)])])
        if not copy.outcome:
            raise Postponed(1)
        return outcome

    def _failed(self, plan: CopyPlan, cause: str) -> StepFailed:
        """Leaves whatever was staged to the sweep."""
        if (claim := self._claim(plan.attempt)).revision:
            note_litter(self.services)
            self.services.ledger.delete(claim)
        return StepFailed(f"{plan.label}: {cause}", component=plan.label)


ACTION = CopyTableAction

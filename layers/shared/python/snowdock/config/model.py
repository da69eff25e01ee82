"""The whole of snowdock.yaml, and the checks that span its sections."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from itertools import combinations, permutations
from typing import Annotated, Self

from pydantic import Field, model_validator

from snowdock.config.feeds import Feed
from snowdock.config.jobs import Job
from snowdock.config.paths import Pattern, pattern
from snowdock.config.step_settings import split_location
from snowdock.config.values import Duration, Identifier, Name, Section, Slack, matching
from snowdock.loading.model import OWN_SCHEMA, TableName

JOB_OWNER = "job:"
Timeout = Annotated[Duration, Field(ge=timedelta(seconds=3), le=timedelta(minutes=15))]


class Snowflake(Section):
    database: Identifier
    schema_name: Identifier = Field(alias="schema")
    """Where tables go, unless a feed's `table` names another schema."""
    warehouse: Identifier


class Vpc(Section):
    subnets: tuple[Annotated[str, matching(r"subnet-[0-9a-f]+", "a subnet's id")], ...] = Field(min_length=1)
    """Private subnets that reach AWS and Snowflake, through NAT or endpoints."""
    security_groups: tuple[Annotated[str, matching(r"sg-[0-9a-f]+", "a group's id")], ...] = Field(min_length=1)
    all_functions: bool = False
    """By default only the launcher is placed in the VPC."""


class Tuning(Section):
    inspector_timeout: Timeout = timedelta(minutes=15)
    inspector_memory_mb: int = Field(default=3008, ge=512, le=10240)
    inspector_disk_mb: int = Field(default=10240, ge=512, le=10240)
    loader_timeout: Timeout = timedelta(minutes=15)
    """The loader's timeout. If a loader crashes, its table waits this long for the next one."""
    launcher_timeout: Timeout = timedelta(minutes=15)
    """Limits steps that run in the launcher, such as copy_table. After a crash, a job waits this long."""
    timeout: Timeout = timedelta(minutes=5)
    """The timeout of the other functions."""
    concurrency: int = Field(default=50, ge=2, le=1000)
    """The maximum concurrent invocations of each function. Use 4 in an account whose Lambda limit is 10."""
    lease_margin: Duration = timedelta(seconds=10)
    """Extra time after a crashed function's timeout before another takes over its work, to allow for clock skew."""
    gather: Duration = timedelta(seconds=5)
    """The minimum time between two loads of one table."""
    settle: Duration = timedelta(minutes=5)
    """Where no marker says that a sender has finished, files that come this close together may belong together."""
    longest_retry: Duration = timedelta(minutes=5)
    """Retries start after two seconds and double, up to this."""
    lookback_every: Annotated[Duration, Field(ge=timedelta(minutes=1), le=timedelta(days=1))] = timedelta(minutes=15)
    """How often stuck work is restarted, and recent folders are listed to find files whose event was lost."""
    slack_window: Annotated[Duration, Field(le=timedelta(minutes=15))] = timedelta(minutes=5)
    """After three messages of one kind in this time, the rest become one message with a count."""


class Config(Section):
    environment: Annotated[
        str, matching(r"[a-z][a-z0-9-]{0,19}", "up to 20 lowercase letters, digits and -, as in dev")
    ]
    """Names the stacks, and the secrets: dev/snowflake, dev/slack_url."""
    bucket: Annotated[str, matching(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", "the bucket's name, without s3://")] | None = (
        None
    )
    """An existing bucket. Leave it out to have one made."""
    kms_key: Annotated[str, matching(r"arn:[\w-]+:kms:.+:key/.+", "the key's ARN")] | None = None
    """The KMS key that encrypts the bucket."""
    snowflake: Snowflake
    vpc: Vpc | None = None
    """For jobs that reach a private server."""
    slack: Slack = Slack()
    feeds: dict[Name, Feed] = Field(default_factory=dict)
    jobs: dict[Name, Job] = Field(default_factory=dict)
    tuning: Tuning = Tuning()

    @model_validator(mode="after")
    def _check_feeds(self) -> Self:
        for (name, feed), (other_name, other) in combinations(self.feeds.items(), 2):
            if feed.pattern.overlaps(other.pattern):
                raise ValueError(
                    f"feeds.{other_name}.path: {other.path} overlaps {feed.path} of the feed {name}, so one file"
                    " could belong to both. Narrow one of them"
                )
        for (name, feed), (other_name, other) in permutations(self.feeds.items(), 2):
            if any(archived.overlaps(other.pattern) for archived in feed.archive_patterns):
                raise ValueError(
                    f"feeds.{other_name}.path: {other.path} would match the files that the feed {name} archives."
                    " Narrow the path, or turn archive off"
                )
            if feed.mode == "replace" and (table := self.table_of(name)) and table == self.table_of(other_name):
                raise ValueError(
                    f"feeds.{name}.mode: replace would wipe the rows that the feed {other_name} loads into {table}."
                    " Give each its own table"
                )
        for name, feed in self.feeds.items():
            if (table := self.table_of(name)) and table.schema == OWN_SCHEMA.upper():
                raise ValueError(f"feeds.{name}.table: the schema {table.schema} holds the audit. Choose another")
            if unknown := set(feed.then) - set(self.jobs):
                raise ValueError(
                    f"feeds.{name}.then: there is no job {min(unknown)}. The jobs: {', '.join(self.jobs) or 'none'}"
                )
        return self

    @model_validator(mode="after")
    def _check_jobs(self) -> Self:
        for name, job in self.jobs.items():
            if unknown := set(job.after) - set(self.feeds):
                raise ValueError(
                    f"jobs.{name}.after: there is no feed {min(unknown)}. The feeds: {', '.join(self.feeds) or 'none'}"
                )
            for script in (step.sql.script for step in job.all_steps if step.sql and step.sql.script):
                if feed := self.feed_whose_folder_holds(script):
                    raise ValueError(
                        f"jobs.{name}.steps: {script} is under the folder of the feed {feed}, where its senders can"
                        " write, so they could run SQL of their own. Keep scripts in another folder or bucket"
                    )
        return self

    def feed_whose_folder_holds(self, location: str) -> str | None:
        """A feed whose folder holds this object, or could for some value of its variables."""
        bucket, key = split_location(location)
        is_created_bucket = not self.bucket and (bucket or "").startswith(f"snowdock-{self.environment}-")
        if not is_created_bucket and bucket not in (None, self.bucket):
            return None
        fixed, variable, _ = key.partition("${")
        for name, feed in self.feeds.items():
            if fixed.startswith(feed.pattern.prefix) or (variable and feed.pattern.prefix.startswith(fixed)):
                return name
        return None

    def table_named(self, name: str) -> TableName:
        schema, _, table = name.upper().rpartition(".")
        return TableName(schema or self.snowflake.schema_name, table)

    def table_of(self, feed_name: str) -> TableName | None:
        """The feed's table, or None if its path has {table}, so that each file names its own."""
        feed = self.feeds[feed_name]
        return None if feed.pattern.names_table else self.table_named(feed.table or feed_name.replace("-", "_"))

    def writes_table(self, table: TableName) -> str | None:
        """The feed that is known to write this table."""
        for name, feed in self.feeds.items():
            if str(table) in map(str, (self.table_of(name), *map(self.table_named, feed.tables))):
                return name
        return None

    def jobs_after(self, feed_name: str) -> list[str]:
        return [name for name, job in self.jobs.items() if name in self.feeds[feed_name].then or feed_name in job.after]

    def slack_of(self, feed_name: str = "", job_name: str = "") -> Slack:
        owner = self.jobs.get(job_name) or self.feeds.get(feed_name)
        own = owner.slack.model_dump(exclude_none=True) if owner and owner.slack else {}
        return self.slack.model_copy(update=own)

    def watched_prefixes(self) -> list[str]:
        """The fewest prefixes that cover every feed, trigger and manifest. [""] is the whole bucket."""
        patterns = [*(feed.pattern for feed in self.feeds.values()), *self.markers().values()]
        return outermost(found.prefix for found in patterns)

    def markers(self) -> dict[str, Pattern]:
        """Triggers and manifests, by owner: a feed's name, or JOB_OWNER and a job's name."""
        owned = {name: feed.marker for name, feed in self.feeds.items() if feed.marker}
        return owned | {JOB_OWNER + name: pattern(job.trigger) for name, job in self.jobs.items() if job.trigger}

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_defaults=True)


def outermost(prefixes: Iterable[str]) -> list[str]:
    """Sorts the prefixes, and drops each one that another covers."""
    kept: list[str] = []
    for prefix in sorted(prefixes):
        if not kept or not prefix.startswith(kept[-1]):
            kept.append(prefix)
    return kept

"""A whole snowdock on this machine: the real stacks and handlers, on stand-ins for AWS, Snowflake and Slack."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import snowflake.connector

from snowdock.config.file import DEFAULT_PATH, read_config
from snowdock.errors import UsageError
from snowdock.loading.audit import AUDIT
from snowdock.loading.model import OWN_SCHEMA
from snowdock.localstack.aws.cdk import Cdk, start_synth
from snowdock.localstack.aws.server import LocalAws
from snowdock.localstack.keys import key_pem, new_key
from snowdock.localstack.processes import LOOPBACK, ProcessGroup, free_port, wait_for
from snowdock.localstack.services.slack import FakeSlack
from snowdock.localstack.snowflake.control import SnowflakeControl
from snowdock.ops.setup import account_name, setup_statements

_MESSAGE_COUNTS = [f"ApproximateNumberOfMessages{kind}" for kind in ("", "NotVisible", "Delayed")]


class LocalStack:
    """Entering starts the stand-ins on free loopback ports and deploys; leaving ends them and forgets all their data.

    with LocalStack("snowdock.yaml") as stack:
        stack.upload("prices/monday.csv", b"sku,price\\nA1,2.50\\n")
        stack.settle()
        print(stack.query("SELECT * FROM prices"))
    """

    def __init__(self, config_file: Path | str = DEFAULT_PATH, *, progress: Callable[[str], object] = str) -> None:
        self._config_file, self._progress = Path(config_file), progress
        self.config = read_config(config_file)

    def __enter__(self) -> Self:
        with ExitStack() as started:
            self._processes = started.enter_context(ProcessGroup())
            self.slack = started.enter_context(FakeSlack())
            self.folder = self._processes.folder
            self._start()
            self._started = started.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._started.close()

    def _start(self) -> None:
        self._progress("Starting stand-ins for AWS, Snowflake and Slack")
        synth = start_synth(self._processes, self._config_file)
        self.snowflake = SnowflakeControl(free_port())
        command = [sys.executable, "-m", "snowdock.localstack.snowflake.server", "--port", str(self.snowflake.port)]
        snowflake_server = self._processes.start("fakesnow", command)
        self.aws = LocalAws(self._processes)
        self.cdk = Cdk(self._processes, self.aws)

        self._progress("Running cdk bootstrap")
        self.cdk.bootstrap()
        snowflake_server.wait_for_port(self.snowflake.port)
        self._progress("Building the layers and templates")
        synth.finish()
        self._deploy()

    def redeploy(self, config_file: Path | str | None = None) -> None:
        """Deploy the configuration as it is now, or another file, over what is running."""
        self._config_file = Path(config_file or self._config_file)
        config = read_config(self._config_file)
        if config.environment != self.config.environment:
            raise UsageError("environment: a local stack runs one environment. Restart it to change the environment.")
        self.config = config
        self._progress("Building the layers and templates")
        start_synth(self._processes, self._config_file).finish()
        self._deploy()

    def _deploy(self) -> None:
        self._prepare_accounts()
        self._progress("Running cdk deploy")
        self.cdk.deploy()
        parameter = self.aws.client("ssm").get_parameter(Name=f"/snowdock/{self.config.environment}")
        self.variables: dict[str, str] = json.loads(parameter["Parameter"]["Value"])
        self.bucket = self.variables["SNOWDOCK_BUCKET"]

    def _prepare_accounts(self) -> None:
        """Creates the secrets, the bucket and the Snowflake objects that a user sets up before a first deploy."""
        role = account_name(self.config.environment)
        self.put_secret("snowflake", {**self._snowflake_login, "role": role, "private_key": key_pem(new_key())})
        self.put_secret("slack_url", {"url": self.slack.url})
        if self.config.bucket:
            self.aws.client("s3").create_bucket(Bucket=self.config.bucket)
        with self.connect() as connection:
            for statement in setup_statements(self.config):
                connection.cursor().execute(statement)

    def put_secret(self, name: str, value: dict[str, Any]) -> None:
        secrets, secret_id = self.aws.client("secretsmanager"), f"{self.config.environment}/{name}"
        try:
            secrets.create_secret(Name=secret_id, SecretString=json.dumps(value))
        except secrets.exceptions.ResourceExistsException:
            secrets.put_secret_value(SecretId=secret_id, SecretString=json.dumps(value))

    def upload(self, key: str, content: bytes) -> None:
        self.aws.client("s3").put_object(Bucket=self.bucket, Key=key, Body=content)

    @contextmanager
    def losing_s3_events(self) -> Iterator[None]:
        """Files uploaded in this block raise no event, so only the lookback can find them."""
        events, rule = self.aws.client("events"), self.name_of("inspector")
        events.disable_rule(Name=rule)
        try:
            yield
            time.sleep(0.5)  # S3 sends an event shortly after the upload, so keep the rule off until then
        finally:
            events.enable_rule(Name=rule)

    @property
    def _snowflake_login(self) -> dict[str, Any]:
        address = {"host": LOOPBACK, "port": self.snowflake.port, "protocol": "http"}
        return {"account": "local", "user": "snowdock", **address, "login_timeout": 5}

    @property
    def snowflake_connection(self) -> dict[str, Any]:
        """Arguments for the Snowflake connector."""
        place = {"database": self.config.snowflake.database, "schema": self.config.snowflake.schema_name}
        return {**self._snowflake_login, **place, "password": "local"}

    def connect(self) -> snowflake.connector.SnowflakeConnection:
        # The connector would otherwise ask cloud metadata services where it is running.
        os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
        return snowflake.connector.connect(**self.snowflake_connection)

    def query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        with self.connect() as connection:
            return list(connection.cursor(snowflake.connector.DictCursor).execute(sql, parameters or None) or [])

    def audit(self, feed: str) -> list[dict[str, Any]]:
        """A feed's audit rows, by file and then by time. Empty until the first load has made the table."""
        if not self.query(f"SHOW TABLES LIKE 'AUDIT' IN SCHEMA {self.config.snowflake.database}.{OWN_SCHEMA}"):
            return []
        return self.query(f"SELECT * FROM {AUDIT} WHERE feed = %s ORDER BY file, ended_at", feed)

    def name_of(self, part: str) -> str:
        """The deployed name of a function or queue."""
        return f"snowdock-{self.config.environment}-{part}"

    def invoke(self, function: str, event: object) -> Any:
        reply = self.aws.client("lambda").invoke(FunctionName=self.name_of(function), Payload=json.dumps(event))
        return json.load(reply["Payload"])

    def kill_workers(self, function: str) -> int:
        """SIGKILL each running invocation of a function, and say how many there were."""
        return self.aws.kill_workers(self.name_of(function))

    def logs(self, function: str) -> list[str]:
        """The lines that a function's finished invocations have logged."""
        pages = self.aws.client("logs").get_paginator("filter_log_events")
        group = f"/aws/lambda/{self.name_of(function)}"
        return [event["message"] for page in pages.paginate(logGroupName=group) for event in page["events"]]

    def backlog(self) -> dict[str, int]:
        """How many messages are waiting or being worked on, in each queue that has any."""
        sqs, prefix = self.aws.client("sqs"), self.name_of("")
        counts = {
            url.rpartition(f"/{prefix}")[2]: sqs.get_queue_attributes(QueueUrl=url, AttributeNames=_MESSAGE_COUNTS)
            for url in sqs.list_queues(QueueNamePrefix=prefix).get("QueueUrls", [])
        }
        return {name: total for name, count in counts.items() if (total := sum(map(int, count["Attributes"].values())))}

    def settle(self, *, timeout: float = 120) -> None:
        """Wait until the functions have nothing left to do."""
        # A message can move from one queue to another while they are being counted, so count several times.
        wait_for(lambda: not any(self.backlog() for _ in range(5)), "the queues to empty", timeout=timeout)

"""Accounts that are prepared as the docs say, with nothing deployed. Each test has an environment of its own."""

import json
import os
import sys
import uuid

import pytest
import yaml
from click.testing import CliRunner

from snowdock.cli.main import main
from snowdock.config.file import parse_config
from snowdock.digest import digest
from snowdock.ledger.migrations import FORMAT_VERSION
from snowdock.loading.snowflake.warehouse import connect_snowflake
from snowdock.localstack.aws.server import LocalAws
from snowdock.localstack.keys import key_pem, new_key
from snowdock.localstack.processes import LOOPBACK, ProcessGroup, free_port
from snowdock.localstack.services.slack import FakeSlack
from snowdock.localstack.snowflake.control import SnowflakeControl
from snowdock.ops.setup import account_name, setup_statements


class Accounts:
    def __init__(self, aws, port, slack, folder):
        self.aws, self.snowflake, self.slack, self.file = aws, SnowflakeControl(port), slack, folder / "snowdock.yaml"
        self.environment = f"e{uuid.uuid4().hex[:8]}"
        self.role, self.warehouse = account_name(self.environment), self.environment.upper()
        self.login = {"account": "local", "user": "u", "host": LOOPBACK, "port": port, "protocol": "http"}
        self.login |= {"role": self.role, "private_key": key_pem(new_key()), "login_timeout": 2}
        self.configure()
        self.administer(*setup_statements(self.config))
        self.put_secret("snowflake", self.login)
        self.put_secret("slack_url", {"url": slack.url})

    def configure(self, **settings):
        place = {"database": "RAW", "schema": "LND", "warehouse": self.warehouse}
        settings = {"environment": self.environment, "snowflake": place, **settings}
        self.file.write_text(yaml.safe_dump(settings))
        self.config = parse_config(settings)

    def administer(self, *statements):
        with connect_snowflake(self.login, database="RAW", warehouse=None, stage_folder="") as session:
            for statement in statements:
                session.execute(statement)

    def put_secret(self, name, value):
        secrets, name = self.aws.client("secretsmanager"), f"{self.environment}/{name}"
        text = value if isinstance(value, str) else json.dumps(value)
        try:
            secrets.create_secret(Name=name, SecretString=text)
        except secrets.exceptions.ResourceExistsException:
            secrets.put_secret_value(SecretId=name, SecretString=text)

    def use_bucket(self, **options):
        self.aws.client("s3").create_bucket(Bucket=self.environment, **options)
        self.configure(bucket=self.environment)
        return self.environment

    def publish_a_deploy(self, ledger_format=FORMAT_VERSION):
        """Writes the SSM parameter, which is all that doctor sees of a deploy. tests/deployed uses a real deploy."""
        value = {"SNOWDOCK_BUCKET": self.config.bucket, "SNOWDOCK_CONFIG_DIGEST": digest(self.config.to_json())}
        if ledger_format is not None:
            value["SNOWDOCK_LEDGER_FORMAT"] = str(ledger_format)
        self.aws.client("ssm").put_parameter(
            Name=f"/snowdock/{self.environment}", Value=json.dumps(value), Type="String"
        )

    def doctor(self, *arguments):
        return CliRunner().invoke(main, ["doctor", "--config", str(self.file), *arguments], catch_exceptions=False)

    def findings(self, status="failed"):
        result = self.doctor("--json")
        output = json.loads(result.stdout)
        any_failed = any(found["status"] == "failed" for found in output["checks"])
        assert (result.exit_code, output["ok"]) == ((1, False) if any_failed else (0, True))
        checks = (found for found in output["checks"] if found["status"] == status)
        return {
            found["check"].replace(f"{self.environment}/", ""): f"{found['detail']}\n{found['fix']}" for found in checks
        }


@pytest.fixture(scope="package")
def servers():
    with ProcessGroup() as processes:
        port = free_port()
        server = processes.start(
            "fakesnow", [sys.executable, "-m", "snowdock.localstack.snowflake.server", "--port", str(port)]
        )
        aws = LocalAws(processes)
        server.wait_for_port(port)
        yield aws, port


@pytest.fixture
def accounts(servers, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    no_files = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
    for name, value in (servers[0].variables | no_files).items():
        monkeypatch.setenv(name, value)
    with FakeSlack() as slack:
        yield Accounts(*servers, slack, tmp_path)

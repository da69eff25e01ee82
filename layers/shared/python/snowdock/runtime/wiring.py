"""The one place that turns settings into real clients."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from snowdock.config.model import Config
from snowdock.digest import digest
from snowdock.errors import SetupFault, SnowdockError
from snowdock.ledger.format_marker import check_format
from snowdock.ledger.ledger import Ledger
from snowdock.ledger.migrations import FORMAT_VERSION
from snowdock.runtime.aws.bucket import S3Bucket
from snowdock.runtime.aws.bus import EventBus
from snowdock.runtime.aws.clients import Aws, code_of
from snowdock.runtime.aws.queues import SqsQueues
from snowdock.runtime.aws.secrets import SecretsManager
from snowdock.runtime.aws.store import DynamoStore
from snowdock.runtime.logins import with_current_secret
from snowdock.runtime.ports import Secrets
from snowdock.runtime.services import Services

if TYPE_CHECKING:
    from snowdock.loading.warehouse import Warehouse


def wire(config: Config, settings: Mapping[str, str], aws: Aws | None = None) -> Services:
    """Opens no connection. `settings` holds the SNOWDOCK_ variables that the stack gives each function."""
    aws = aws or Aws()
    secret = SecretsManager(aws, config.environment)
    return Services(
        config=config,
        bucket=S3Bucket(aws, settings["SNOWDOCK_BUCKET"]),
        bucket_named=lambda name: S3Bucket(aws, name),
        ledger=Ledger(DynamoStore(aws, settings["SNOWDOCK_LEDGER"])),
        queues=SqsQueues(aws, settings["SNOWDOCK_QUEUE_PREFIX"]),
        bus=EventBus(aws, settings["SNOWDOCK_BUS"]),
        secret=secret,
        aws=aws,
        connect=lambda: log_in(config, secret),
        kept_connection=KeptConnection(lambda: log_in(config, secret)).use,
        parallel_map=in_threads,
    )


def wire_deployed(config: Config, aws: Aws, *, read_only: bool) -> Services:
    """The services of a deployed environment, for a command. `read_only` says that the command changes nothing."""
    settings = deployed_settings(config, aws)
    if settings is None:
        raise SetupFault(
            f"The environment {config.environment} is not deployed in {aws.region}."
            " Run `cdk deploy`, or choose another --profile or --region."
        )
    if settings.get("SNOWDOCK_CONFIG_DIGEST") != digest(config.to_json()):
        logging.getLogger(__name__).warning("This configuration is not the one that is deployed. Run `cdk deploy`.")
    if not read_only and deployed_format(settings) < FORMAT_VERSION:
        raise SetupFault(
            f"{config.environment} runs an earlier snowdock, which could not read what this one writes to the ledger."
            " Nothing was changed. Run `cdk deploy` first."
        )
    services = wire(config, settings, aws)
    check_format(services.ledger)
    return services


def deployed_settings(config: Config, aws: Aws) -> dict[str, str] | None:
    try:
        found = aws.call("ssm", "get_parameter", Name=f"/snowdock/{config.environment}")
    except SnowdockError as error:
        if code_of(error) != "ParameterNotFound":
            raise
        return None
    return dict(json.loads(found["Parameter"]["Value"]))


def deployed_format(settings: Mapping[str, str]) -> int:
    """The ledger format of the release that is deployed. Releases of format 1 did not publish it."""
    return int(settings.get("SNOWDOCK_LEDGER_FORMAT", 1))


def in_threads(call: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(call, items))


def log_in(config: Config, secrets: Secrets) -> Warehouse:
    from snowdock.loading.snowflake.warehouse import (
        connect_snowflake,  # slow to import, and most functions never need it
    )

    def connect(login: Mapping[str, Any]) -> Warehouse:
        place = config.snowflake
        return connect_snowflake(
            login, database=place.database, warehouse=place.warehouse, stage_folder=config.environment
        )

    return with_current_secret(secrets, "snowflake", connect)


class KeptConnection:
    """Keeps one session open, to avoid a login for each file. After any error, the next use opens a new session."""

    def __init__(self, connect: Callable[[], Warehouse]) -> None:
        self._connect = connect
        self._kept: Warehouse | None = None

    @contextmanager
    def use(self) -> Iterator[Warehouse]:
        warehouse, self._kept = self._kept or self._connect(), None
        try:
            yield warehouse
        except Exception:
            with suppress(SnowdockError):
                warehouse.close()
            raise
        self._kept = warehouse

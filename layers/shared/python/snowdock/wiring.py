"""The one place that turns settings into real clients."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from snowdock.aws.bucket import S3Bucket
from snowdock.aws.bus import EventBus
from snowdock.aws.clients import Aws, code_of
from snowdock.aws.queues import SqsQueues
from snowdock.aws.secrets import SecretsManager
from snowdock.aws.store import DynamoStore
from snowdock.config.model import Config
from snowdock.digest import digest
from snowdock.errors import SetupFault, SnowdockError
from snowdock.ledger.records import Ledger
from snowdock.services import Secrets, Services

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
        each=in_threads,
    )


def wire_deployed(config: Config, aws: Aws) -> Services:
    """The services of a deployed environment, from outside it."""
    settings = deployed_settings(config, aws)
    if settings is None:
        raise SetupFault(
            f"The environment {config.environment} is not deployed in {aws.region}."
            " Run `cdk deploy`, or choose another --profile or --region."
        )
    if settings.get("SNOWDOCK_CONFIG_DIGEST") != digest(config.to_json()):
        logging.getLogger(__name__).warning("This configuration is not the one that is deployed. Run `cdk deploy`.")
    return wire(config, settings, aws)


def deployed_settings(config: Config, aws: Aws) -> dict[str, str] | None:
    try:
        found = aws.call("ssm", "get_parameter", Name=f"/snowdock/{config.environment}")
    except SnowdockError as error:
        if code_of(error) != "ParameterNotFound":
            raise
        return None
    return dict(json.loads(found["Parameter"]["Value"]))


def in_threads(call: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(call, items))


def log_in(config: Config, secret: Secrets) -> Warehouse:
    from snowdock.loading import snowflake  # slow to import, and most functions never need it
    from snowdock.loading.warehouse import LoginFailed

    def connect(fresh: bool) -> Warehouse:
        login, place = secret("snowflake", fresh=fresh), config.snowflake
        return snowflake.connect(
            login, database=place.database, warehouse=place.warehouse, stage_folder=config.environment
        )

    try:
        return connect(fresh=False)
    except LoginFailed:
        return connect(fresh=True)  # the key may have been rotated since it was cached


class KeptConnection:
    """Saves a login for each file. After any fault, the next use starts a new session."""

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

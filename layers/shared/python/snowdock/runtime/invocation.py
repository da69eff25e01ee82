"""The part of a Lambda handler that is the same for every function: logs, metrics and batches."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

from snowdock.aws.clients import Aws
from snowdock.config.model import Config
from snowdock.errors import SnowdockError
from snowdock.runtime.retries import Work, attempt
from snowdock.services import Services
from snowdock.wiring import wire

Handler = Callable[[dict[str, Any], LambdaContext], object]
Direct = Callable[[Services, Mapping[str, Any]], object]


def lambda_handler(handler_file: str, queue: str, *, on_message: Work, on_call: Direct | None = None) -> Handler:
    """`on_message` takes each message of `queue`; `on_call` takes a schedule's or a caller's direct invocation."""
    component = queue.removesuffix(".fifo")
    logger = Logger(service="snowdock")  # the parent of every module's logger
    metrics = Metrics(namespace="snowdock")

    aws = Aws()

    @cache
    def wired() -> Services:
        config = Config.model_validate_json(Path(handler_file).with_name("snowdock.json").read_bytes())
        metrics.set_default_dimensions(environment=config.environment)
        services = wire(config, os.environ, aws)
        return replace(services, count=lambda name, n: metrics.add_metric(name, MetricUnit.Count, n))

    def take(services: Services, record: dict[str, Any]) -> bool:
        services = replace(services, tries=int(record["attributes"]["ApproximateReceiveCount"]))
        delay = attempt(services, component, on_message, json.loads(record["body"]))
        if delay is not None:
            with suppress(SnowdockError):  # the queue's own visibility timeout brings it back anyway
                services.queues.postpone(queue, record["receiptHandle"], delay)
        return delay is None

    def handler(event: dict[str, Any], context: LambdaContext) -> object:
        logger.append_keys(function=component, request_id=context.aws_request_id)
        services = wired()
        left = timedelta(milliseconds=context.get_remaining_time_in_millis())
        services = replace(services, ends_at=services.now() + left, request_id=context.aws_request_id)
        try:
            if on_call and "Records" not in event:
                return on_call(services, event)
            unfinished = [record for record in event["Records"] if not take(services, record)]
            return {"batchItemFailures": [{"itemIdentifier": record["messageId"]} for record in unfinished]}
        finally:
            seconds = round(left.total_seconds() - services.seconds_left, 3)
            logger.info("Done", seconds=seconds, aws_requests=aws.take_request_counts())
            if metrics.metric_set:
                metrics.flush_metrics()

    return handler

"""The part of a Lambda handler that is the same for every function: wiring, logs, metrics and batches of messages."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.batch import BatchProcessor, process_partial_response
from aws_lambda_powertools.utilities.batch import EventType as BatchSource
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from snowdock.config.model import Config
from snowdock.errors import Postponed, SnowdockError
from snowdock.ledger.format_marker import adopt_format
from snowdock.runtime.aws.clients import Aws
from snowdock.runtime.retries import MessageHandler, drop_foreign_message, try_message
from snowdock.runtime.services import Services
from snowdock.runtime.wiring import wire

LambdaHandler = Callable[[dict[str, Any], LambdaContext], object]
InvocationHandler = Callable[[Services, Mapping[str, Any]], object]


def lambda_handler(
    handler_file: str, queue: str, *, on_message: MessageHandler, on_invocation: InvocationHandler | None = None
) -> LambdaHandler:
    """`on_message` handles each message of `queue`. `on_invocation` handles a schedule, or a direct call."""
    logger = Logger(service="snowdock")  # the parent of every module's logger
    metrics = Metrics(namespace="snowdock")
    # Do not fail the invocation when every message in the batch needs a retry.
    batches = BatchProcessor(BatchSource.SQS, raise_on_entire_batch_failure=False)
    aws = Aws()

    @cache
    def start() -> Services:
        """Runs once in each process, and a deploy replaces every process."""
        config = Config.model_validate_json(Path(handler_file).with_name("snowdock.json").read_bytes())
        metrics.set_default_dimensions(environment=config.environment)
        services = wire(config, os.environ, aws)
        adopt_format(services.ledger)
        return replace(services, add_metric=lambda name, amount: metrics.add_metric(name, MetricUnit.Count, amount))

    def handler(event: dict[str, Any], context: LambdaContext) -> object:
        logger.append_keys(function=_function_name(queue), request_id=context.aws_request_id)
        services = start()
        left = timedelta(milliseconds=context.get_remaining_time_in_millis())
        services = replace(services, ends_at=services.now() + left, request_id=context.aws_request_id)
        try:
            if on_invocation and "Records" not in event:
                return on_invocation(services, event)
            return process_partial_response(event, partial(_handle_record, services, queue, on_message), batches)
        finally:
            seconds = round(left.total_seconds() - services.seconds_left, 3)
            logger.info("Done", seconds=seconds, aws_requests=aws.take_request_counts())
            if metrics.metric_set:
                metrics.flush_metrics()

    return handler


def _handle_record(services: Services, queue: str, on_message: MessageHandler, record: SQSRecord) -> None:
    """Raises if the message must come again, which makes Powertools report that one message as failed."""
    services = replace(services, tries=int(record.attributes.approximate_receive_count))
    try:
        message = json.loads(record.body)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        drop_foreign_message(services, _function_name(queue), record.message_id)
        return
    delay = try_message(services, _function_name(queue), on_message, message)
    if delay is not None:
        with suppress(SnowdockError):  # if this fails, the queue's own visibility timeout brings the message back
            services.queues.postpone(queue, record.receipt_handle, delay)
        raise Postponed(delay)


def _function_name(queue: str) -> str:
    return queue.removesuffix(".fifo")

"""The AWS calls that steps make: requests that must not be sent twice, and S3 locations in any bucket."""

from __future__ import annotations

from typing import Any

from botocore.exceptions import ClientError, ConnectTimeoutError, EndpointConnectionError

from snowdock.config.step_settings import split_location
from snowdock.errors import SnowdockError, UsageError
from snowdock.jobs.action import NotAccepted, StepFailed
from snowdock.jobs.variables import Variables
from snowdock.pipeline.routing import route
from snowdock.runtime.aws.clients import code_of
from snowdock.runtime.ports import Bucket
from snowdock.runtime.services import Services

RETRYABLE_CODES = ("Throttl", "TooManyRequests", "ResourceConflict", "ResourceNotReady")
"""Parts of the AWS error codes which mean that the request was not acted on, and may succeed later."""


def send_once(services: Services, service: str, operation: str, seconds: float, **arguments: Any) -> Any:
    """Sends one request, with no retry. Raises NotAccepted only if it is safe to send again."""
    try:
        return services.aws.call_once(service, operation, seconds, **arguments)
    except SnowdockError as error:
        cause = error.__cause__
        never_connected = isinstance(cause, EndpointConnectionError | ConnectTimeoutError)
        if never_connected or any(code in code_of(error) for code in RETRYABLE_CODES):
            raise NotAccepted(str(error)) from error
        if isinstance(cause, ClientError) and cause.response["ResponseMetadata"]["HTTPStatusCode"] < 500:
            raise StepFailed(str(error)) from error
        raise


def locate(services: Services, location: str) -> tuple[Bucket, str]:
    """The bucket and key of `s3://bucket/key`, or of a key in snowdock's own bucket."""
    name, key = split_location(location)
    if not 0 < len(key.encode()) <= 1024:
        raise UsageError(f'"{key[:100]}" is not a valid S3 key. A key must have 1 to 1,024 bytes.')
    return services.bucket_named(name or services.bucket.name), key


def locate_output(services: Services, location: str, variables: Variables) -> tuple[Bucket, str]:
    """The bucket and key for a step to write. Refuses a key that a feed loads, which could restart the job for ever."""
    name, key = split_location(location)
    # Variables are filled into the key alone, so that no variable can choose the bucket.
    bucket, key = locate(services, f"s3://{name or services.bucket.name}/{variables.text(key)}")
    if key.endswith("/"):
        raise StepFailed(f"{key[:200]!r} is not a key for a file. Correct the variables that it uses.")
    if bucket.name == services.bucket.name and (where := route(services.config, key)):
        raise StepFailed(f"{key} would be loaded by the feed {where.feed}. Write it to another folder.")
    return bucket, key

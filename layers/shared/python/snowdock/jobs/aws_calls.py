"""AWS on behalf of a step: requests that must not be sent twice, and other people's buckets."""

from __future__ import annotations

from typing import Any

from botocore.exceptions import ClientError, ConnectTimeoutError, EndpointConnectionError

from snowdock.config.step_settings import split_location
from snowdock.errors import SnowdockError, UsageError
from snowdock.jobs.action import NotTaken, StepFailed
from snowdock.jobs.variables import Variables
from snowdock.pipeline.routing import route
from snowdock.runtime.aws.clients import code_of
from snowdock.runtime.ports import Bucket
from snowdock.runtime.services import Services

NOT_NOW = ("Throttl", "TooManyRequests", "ResourceConflict", "ResourceNotReady")


def launch(services: Services, service: str, operation: str, seconds: float, **arguments: Any) -> Any:
    try:
        return services.aws.call_once(service, operation, seconds, **arguments)
    except SnowdockError as error:
        cause = error.__cause__
        if isinstance(cause, EndpointConnectionError | ConnectTimeoutError) or any(
            w in code_of(error) for w in NOT_NOW
        ):
            raise NotTaken(str(error)) from error
        if isinstance(cause, ClientError) and cause.response["ResponseMetadata"]["HTTPStatusCode"] < 500:
            raise StepFailed(str(error)) from error
        raise


def locate(services: Services, location: str) -> tuple[Bucket, str]:
    """The bucket and key of `s3://bucket/key`, or of a key in snowdock's own bucket."""
    name, key = split_location(location)
    if not 0 < len(key.encode()) <= 1024:
        raise UsageError(f'"{key[:100]}" will not do as a key: S3 takes 1 to 1,024 bytes.')
    return services.bucket_named(name or services.bucket.name), key


def locate_output(services: Services, location: str, variables: Variables) -> tuple[Bucket, str]:
    """Where a step may write. A file that a feed loads could start the job again, for ever."""
    name, key = split_location(location)
    # The key is filled apart from the bucket, which no variable may choose.
    bucket, key = locate(services, f"s3://{name or services.bucket.name}/{variables.text(key)}")
    if key.endswith("/"):
        raise StepFailed(f"{key[:200]!r} is not a key for a file. Correct the variables that it uses.")
    if bucket.name == services.bucket.name and (where := route(services.config, key)):
        raise StepFailed(f"{key} would be loaded by the feed {where.feed}. Write it to another folder.")
    return bucket, key

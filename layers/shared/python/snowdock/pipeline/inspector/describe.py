"""Handles a direct invocation of the inspector: says how an object would be read, and loads nothing."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from snowdock.config.feeds import OWN_FOLDER
from snowdock.digest import digest
from snowdock.errors import Refused, UsageError
from snowdock.events import Event, EventType
from snowdock.ledger.files import file_url
from snowdock.pipeline.inspector.read_file import download
from snowdock.pipeline.routing import route
from snowdock.reading.options import ReadOptions
from snowdock.runtime.ports import ObjectGone, ObjectUnreadable
from snowdock.runtime.scratch import scratch_folder
from snowdock.runtime.services import Services

ANSWERS_FOLDER = f"{OWN_FOLDER}inspected/"
LARGEST_EVENT = 200_000


def describe_object(services: Services, request: Mapping[str, Any]) -> dict[str, object]:
    """The answer is returned, published and, with "marker": true, written to the bucket. It has no sample rows."""
    bucket, key = request.get("s3_bucket", services.bucket.name), request.get("s3_file")
    if not isinstance(key, str) or not key:
        raise UsageError('Invoke the inspector with {"s3_bucket": "...", "s3_file": "folder/name.csv"}.')
    if bucket != services.bucket.name:
        raise UsageError(f"This stack reads only the bucket {services.bucket.name}, not {bucket}.")
    answer: dict[str, object] = {"s3_bucket": bucket, "s3_file": key}
    try:
        answer |= {"status": "readable", **_inspect(services, key)}
    except (Refused, ObjectGone, ObjectUnreadable) as error:
        answer |= {"status": "refused", "cause": str(error)}
    if request.get("marker"):
        answer["marker"] = marker = f"{ANSWERS_FOLDER}{key}.json"
        services.bucket.put(marker, json.dumps(answer).encode())
    data = answer if len(json.dumps(answer)) < LARGEST_EVENT else answer | {"columns": None}
    name, file = digest(key, services.now()), file_url(bucket, key)
    services.bus.publish([Event(kind=EventType.FILE_INSPECTED, id=name, subject=file, notify=False, data=data)])
    return answer


def _inspect(services: Services, key: str) -> dict[str, object]:
    from snowdock.reading.inspection import inspect  # DuckDB loads only when a file is read

    if (content := services.bucket.head(key)) is None:
        raise ObjectGone(f"There is no object {key}.")
    where = route(services.config, key)
    feed = services.config.feeds[where.feed] if where else ReadOptions()
    with scratch_folder() as folder:
        path = download(services, content, folder)
        options = {field.name: getattr(feed, field.name) for field in fields(ReadOptions)}
        return inspect(path, name=key.rpartition("/")[2], **options).to_json(values=False)

"""Runs ministack, patched where it differs from the real services or is needlessly slow.

A script for ministack's own environment, so it imports nothing from snowdock. It uses ministack's private
names, which is safe only because the version is pinned.
"""

from __future__ import annotations

import asyncio
import hashlib
import io
import json
import os
import re
import signal
import tempfile
import threading
import time
import zipfile
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote_plus
from xml.sax.saxutils import unescape

from hypercorn.asyncio import serve
from hypercorn.config import Config
from ministack import app as ministack
from ministack.core import iam_actions, lambda_runtime
from ministack.services import cloudformation, eventbridge, lambda_svc, s3, sqs


def add_version_ids_to_events() -> None:
    """S3 names the object's version in its EventBridge events."""
    version: ContextVar[str | None] = ContextVar("version", default=None)
    fire, dispatch = s3._fire_s3_event, eventbridge._dispatch_event

    def fire_with_version(*args: Any, **kwargs: Any) -> None:
        version.set(kwargs.get("version_id"))
        fire(*args, **kwargs)

    def dispatch_with_version(event: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if event["Source"] == "aws.s3" and version.get():
            detail = json.loads(event["Detail"])
            detail["object"]["version-id"] = version.get()
            event = {**event, "Detail": json.dumps(detail)}
        return dispatch(event, *args, **kwargs)

    s3._fire_s3_event, eventbridge._dispatch_event = fire_with_version, dispatch_with_version


def encode_keys_in_version_lists() -> None:
    """SDKs ask for URL-encoded keys, because XML cannot carry every character that a key can."""
    list_versions = s3._list_object_versions
    keys = re.compile(r"<(Key|Prefix|KeyMarker|NextKeyMarker|Delimiter)>([^<]*)")

    def list_encoded(bucket: str, query: dict[str, Any]) -> Any:
        status, headers, body = list_versions(bucket, query)
        if status != 200 or "encoding-type" not in query:
            return status, headers, body
        text = keys.sub(lambda found: f"<{found[1]}>{quote_plus(unescape(found[2]), safe='/')}", body.decode())
        return status, headers, text.replace("</Name>", "</Name><EncodingType>url</EncodingType>", 1).encode()

    s3._list_object_versions = list_encoded


def keep_tags_of_multipart_uploads() -> None:
    """S3 puts the tags that were given at the start of a multipart upload on the finished object."""
    create, complete = s3._create_multipart_upload, s3._complete_multipart_upload
    tags: dict[tuple[str, str], dict[str, str]] = {}

    def create_with_tags(bucket: str, key: str, headers: dict[str, str]) -> Any:
        tags[bucket, key] = dict(parse_qsl(headers.get("x-amz-tagging", ""), keep_blank_values=True))
        return create(bucket, key, headers)

    def complete_with_tags(bucket: str, key: str, *request: Any) -> Any:
        status, headers, body = complete(bucket, key, *request)
        if status == 200 and (given := tags.pop((bucket, key), None)):
            s3._object_tags[bucket, key, headers.get("x-amz-version-id")] = given
        return status, headers, body

    s3._create_multipart_upload, s3._complete_multipart_upload = create_with_tags, complete_with_tags


def authorize_sqs_batches_as_single_calls() -> None:
    """IAM has no sqs:SendMessageBatch: sqs:SendMessage allows it, and likewise for the other batch calls."""
    extract = iam_actions.extract_iam_action

    def extract_single(service: str, *request: Any) -> Any:
        action = extract(service, *request)
        return action.removesuffix("Batch") if action and service == "sqs" else action

    iam_actions.extract_iam_action = extract_single


def run_fifo_groups_concurrently() -> None:
    """Lambda takes one batch at a time from each FIFO group, not from each queue. The queue keeps a group's order."""
    # Each invocation is a process, and a laptop has few cores to run them on.
    max_workers = max(2, os.cpu_count() or 1)
    concurrency = lambda_svc._sqs_esm_concurrency
    lambda_svc._sqs_esm_concurrency = lambda mapping, function, config, _queue: min(
        max_workers, concurrency(mapping, function, config, None)
    )


def poll_promptly() -> None:
    """Notice a message whose delay has ended, or a schedule that is due, in a fraction of a second."""

    def keep_waking() -> None:
        while True:
            time.sleep(0.2)
            sqs.esm_wake.set()

    eventbridge._SCHEDULER_TICK_INTERVAL = 1
    threading.Thread(target=keep_waking, daemon=True).start()


def share_layers_between_workers() -> None:
    """Unpack each layer once instead of at every cold start, and give each worker a /tmp of its own."""
    lock = threading.Lock()
    spawn = lambda_runtime.Worker._spawn

    def unpacked(layer: Any) -> str:
        content = lambda_svc._resolve_layer_zip(layer)
        folder = Path(tempfile.gettempdir(), "opt", hashlib.sha256(content).hexdigest())
        with lock:
            if not folder.exists():
                zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
        return str(folder)

    def spawn_with_shared_layers(worker: Any) -> None:
        config = worker.config
        variables = {
            **config.get("Environment", {}).get("Variables", {}),
            "_LAMBDA_LAYERS_DIRS": os.pathsep.join(map(unpacked, config.get("Layers", []))),
            "TMPDIR": tempfile.mkdtemp(prefix="tmp-"),
        }
        worker.config = {**config, "Layers": [], "Environment": {"Variables": variables}}
        try:
            spawn(worker)
        finally:
            worker.config = config

    lambda_runtime.Worker._spawn = spawn_with_shared_layers


def delay_describe_stacks_while_in_progress() -> None:
    """The CDK sleeps 5 s whenever it sees a stack in progress, so delay the reply until the stack is done."""
    handle = cloudformation.handle_request

    async def handle_after_waiting(method: str, path: str, headers: Any, body: bytes, query: Any) -> Any:
        deadline = time.monotonic() + 5
        while b"Action=DescribeStacks" in body and time.monotonic() < deadline:
            if not any(stack["StackStatus"].endswith("_IN_PROGRESS") for stack in cloudformation._stacks.values()):
                break
            await asyncio.sleep(0.05)
        return await handle(method, path, headers, body, query)

    cloudformation.handle_request = handle_after_waiting


def kill_busy_workers(function: str) -> int:
    workers = [worker for pool in list(lambda_runtime._workers.values()) for worker in pool]
    busy = [worker._proc for worker in workers if worker.in_use and worker.func_name == function]
    running = [process for process in busy if process and process.poll() is None]
    for process in running:
        process.kill()
    return len(running)


async def app(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope.get("path") == "/_local/kill-workers":
        killed = kill_busy_workers(scope["query_string"].decode())
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": str(killed).encode()})
    else:
        await ministack.app(scope, receive, send)


def main() -> None:
    add_version_ids_to_events()
    encode_keys_in_version_lists()
    keep_tags_of_multipart_uploads()
    authorize_sqs_batches_as_single_calls()
    run_fifo_groups_concurrently()
    poll_promptly()
    share_layers_between_workers()
    delay_describe_stacks_while_in_progress()

    # ministack's own entry point would also listen on port 443, and takes half a minute to stop.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    config = Config()
    config.bind = [f"{os.environ['BIND_HOST']}:{os.environ['GATEWAY_PORT']}"]
    config.certfile, config.keyfile = os.environ["MINISTACK_SSL_CERT"], os.environ["MINISTACK_SSL_KEY"]
    config.keep_alive_timeout = 75
    asyncio.run(serve(app, config, shutdown_trigger=asyncio.Event().wait))


if __name__ == "__main__":
    main()

"""A stand-in for Snowflake that the real connector can talk to. Run this module with `--port N`.

It is fakesnow, made to follow the real service wherever snowdock depends on it; `cursor.py` says how.
"""

from __future__ import annotations

import argparse
import json
import logging
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import fakesnow.server as server
import uvicorn
from fakesnow.transforms import stage
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from snowdock.localstack.snowflake.account import ACCOUNT, Fault
from snowdock.localstack.snowflake.cursor import patch_fakesnow
from snowdock.localstack.snowflake.scripts import script_routes


async def login(request: Request) -> Response:
    if ACCOUNT.refuses_logins:
        return JSONResponse({"success": False, "code": "390144", "message": "JWT token is invalid.", "data": None})
    reply = json.loads(bytes((await server.login_request(request)).body))
    session = await run_in_threadpool(ACCOUNT.open_session, server.sessions[reply["data"]["token"]])
    session.role = request.query_params.get("roleName", session.role).upper()
    reply["data"]["sessionId"] = session.id
    return JSONResponse(reply)


async def logout(request: Request) -> Response:
    connection = server.sessions.get(request.headers.get("Authorization", "")[17:-1])
    if connection and request.query_params.get("delete"):
        await run_in_threadpool(ACCOUNT.close_session, connection)
    return await server.session(request)


async def control(request: Request) -> Response:
    """The endpoint that `SnowflakeControl` calls."""
    settings = await request.json() if request.method == "POST" else {}
    if "offline_seconds" in settings:
        ACCOUNT.offline_until = time.monotonic() + settings["offline_seconds"]
    ACCOUNT.refuses_logins = settings.get("refuse_logins", ACCOUNT.refuses_logins)
    ACCOUNT.queries_missing_next_commit = settings.get("miss_next_commit", ACCOUNT.queries_missing_next_commit)
    if "fault" in settings:
        ACCOUNT.faults.append(Fault(**settings["fault"]))
    if settings:
        return JSONResponse({})
    return JSONResponse({"logins": ACCOUNT.logins, "waiting": ACCOUNT.waiting, "statements": list(ACCOUNT.statements)})


async def outage(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    if time.monotonic() < ACCOUNT.offline_until and request.url.path != "/control":
        return Response(status_code=503)
    return await call_next(request)


@asynccontextmanager
async def lifespan(_: Starlette) -> AsyncIterator[None]:
    yield
    shutil.rmtree(stage.LOCAL_BUCKET_PATH, ignore_errors=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    port = parser.parse_args().port
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    server.logger.setLevel(logging.WARNING)
    server.shared_fs.duck_conn.execute("SET GLOBAL autoinstall_known_extensions = false")
    patch_fakesnow()
    routes = [
        Route("/session/v1/login-request", login, methods=["POST"]),
        Route("/session", logout, methods=["POST"]),
        Route("/control", control, methods=["GET", "POST"]),
        *script_routes(),
        *server.routes,
    ]
    app = Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=outage)], lifespan=lifespan)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning", timeout_graceful_shutdown=1)


if __name__ == "__main__":
    main()

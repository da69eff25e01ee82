"""Gives the Snowflake stand-in asynchronous multi-statement requests, and the query history of their sessions.

A BEGIN ... END block counts as one statement, and may contain only plain statements. `SYSTEM$WAIT(n)` waits, as in
Snowflake.
"""

from __future__ import annotations

import asyncio
import gzip
import json
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import fakesnow.server as server
from snowflake.connector.errors import ProgrammingError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from snowdock.localstack.snowflake.account import ACCOUNT, ResultSet, Session
from snowdock.localstack.snowflake.cursor import COMMANDS

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.|'')*'|"[^"]*"|\$\$.*?\$\$|(--[^\n]*|//[^\n]*|/\*.*?\*/)|.""", re.DOTALL)
_OPENS_BLOCK = re.compile(r"\s*BEGIN\s+(?!TRANSACTION|WORK|NAME)\S", re.IGNORECASE)
_BLOCK = re.compile(r"(?:EXECUTE IMMEDIATE\s*\$\$\s*)?BEGIN\s(.*)\bEND;?(?:\s*\$\$)?", re.IGNORECASE | re.DOTALL)
_WAIT = re.compile(r"(?:CALL|SELECT) SYSTEM\$WAIT\((\d+)\)", re.IGNORECASE)
_FAILED = (
    'JavaScript execution error: Uncaught Execution of multiple statements failed on statement "{statement}".\n'
    "{error} in SYSTEM$MULTISTMT at '    throw `Execution of multiple statements failed`'"
)


@dataclass
class Query:
    session: Session
    text: str
    kind: str = "UNKNOWN"
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    status: str = "RUNNING"
    error: str | None = None
    reply: Any = None
    task: asyncio.Task[None] | None = None


QUERIES: dict[str, Query] = {}


def script_routes() -> list[Route]:
    COMMANDS[r"SELECT query_id, .*QUERY_HISTORY_BY_SESSION\(SESSION_ID => (\d+),.*"] = _history
    COMMANDS[r"SELECT SYSTEM\$CANCEL_QUERY\('(.*)'\)"] = _cancel
    return [
        Route("/queries/v1/query-request", _handle_query_request, methods=["POST"]),
        Route("/queries/{id}/result", lambda request: JSONResponse(QUERIES[request.path_params["id"]].reply)),
        Route("/monitoring/queries/{id}", _status),
    ]


async def _handle_query_request(request: Request) -> Response:
    body = await request.body()
    sent = json.loads(gzip.decompress(body) if request.headers.get("Content-Encoding") == "gzip" else body)
    if not sent.get("asyncExec"):
        return await server.query_request(request)
    try:
        ACCOUNT.raise_injected_fault(f"ASYNC {sent['sqlText']}", after_running=False)
        reply = _submit(request, sent)
        ACCOUNT.raise_injected_fault(f"ASYNC {sent['sqlText']}", after_running=True)
    except ProgrammingError as error:
        return JSONResponse({"success": False, "code": f"{error.errno:06d}", "message": error.msg, "data": {}})
    return reply


def _submit(request: Request, sent: dict[str, Any]) -> Response:
    script = _record(
        Query(ACCOUNT.sessions[server.to_conn(server.to_token(request))], sent["sqlText"], "MULTI_STATEMENT")
    )
    statements = list(_split(script.text))
    if len(statements) != 1 and (not statements or sent.get("parameters", {}).get("MULTI_STATEMENT_COUNT") != 0):
        _fail(script, f"Actual statement count {len(statements)} did not match the desired statement count 1.")
    else:
        script.task = asyncio.create_task(_run_script(request, script, statements))
    data = {"queryId": script.id, "getResultUrl": f"/queries/{script.id}/result"}
    return JSONResponse({"success": True, "code": "333334", "data": data})


async def _run_script(request: Request, script: Query, statements: list[str]) -> None:
    for text in statements:
        if script.status != "RUNNING":
            return
        query = _record(Query(script.session, text))
        block = _BLOCK.fullmatch(text)
        for statement in _split(block[1]) if block else [text]:
            query.reply = await _run(request, script, statement)
            if not query.reply["success"]:
                _fail(query, query.reply["message"])
                _fail(script, _FAILED.format(statement=text[:30], error=query.error))
                return
        query.status = "SUCCESS"
    if script.status == "RUNNING":
        script.status = "SUCCESS"


async def _run(request: Request, script: Query, statement: str) -> Any:
    if wait := _WAIT.fullmatch(statement):
        for _ in range(int(wait[1]) * 20):
            if script.status != "RUNNING":
                break
            await asyncio.sleep(0.05)
        statement = "SELECT 'waited' AS wait"

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": json.dumps({"sqlText": statement}).encode()}

    scope = {**request.scope, "headers": [(b"authorization", request.headers["Authorization"].encode())]}
    return json.loads(bytes((await server.query_request(Request(scope, receive))).body))


def _split(script: str) -> Iterator[str]:
    statement = ""
    for token in _TOKEN.finditer(f"{script}\n;"):
        inside = _OPENS_BLOCK.match(statement) and not statement[-20:].rstrip().upper().endswith("END")
        if token[0] != ";" or inside:
            statement += " " if token[1] else token[0]
            continue
        if statement.strip():
            yield statement.strip()
        statement = ""


def _record(query: Query) -> Query:
    QUERIES[query.id] = query
    return query


def _fail(query: Query, error: str) -> None:
    if query.status == "RUNNING":
        query.status, query.error = "FAILED_WITH_ERROR", error


def _status(request: Request) -> Response:
    query = QUERIES.get(request.path_params["id"])
    found = [{"status": query.status, "errorCode": "100132", "errorMessage": query.error}] if query else []
    return JSONResponse({"success": True, "data": {"queries": found}})


def _history(_session: Session, session_id: str) -> ResultSet:
    ran = [query for query in list(QUERIES.values()) if query.session.id == int(session_id)]
    columns = ("QUERY_ID", "QUERY_TYPE", "QUERY_TEXT", "EXECUTION_STATUS", "ERROR_MESSAGE")
    return ResultSet(columns, [(query.id, query.kind, query.text, query.status, query.error) for query in ran])


def _cancel(_session: Session, query_id: str) -> ResultSet:
    _fail(QUERIES[query_id], "SQL execution canceled")
    return ResultSet()

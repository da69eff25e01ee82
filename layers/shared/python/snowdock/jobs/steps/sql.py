"""Runs SQL in Snowflake as one asynchronous request, so that it keeps one session and may outlast any Lambda."""

from __future__ import annotations

import re
from contextlib import suppress

from snowdock.config.service_steps import Sql
from snowdock.config.step_settings import placeholders
from snowdock.errors import SetupFault, SnowdockError, Transient, UsageError
from snowdock.jobs.action import Action, Attempt, Done, Running, StatementResult, StepFailed
from snowdock.jobs.aws_calls import locate
from snowdock.jobs.snowflake_session import JobSession, job_session
from snowdock.jobs.sql_variables import fill_sql, sql_placeholders
from snowdock.jobs.variables import Variables
from snowdock.loading.warehouse import Row
from snowdock.runtime.ports import ObjectGone
from snowdock.runtime.scratch import scratch_folder

MAX_SCRIPT_BYTES = 1_000_000  # Snowflake's limit on one request
MAX_RESULTS = 200  # each costs a request; later statements are recorded with their status alone
# Snowflake wraps a failed statement's error in this text. It is removed only to make the message readable.
ERROR_WRAPPER = re.compile(r"^.*?Uncaught (?=Execution of multiple)| in SYSTEM\$MULTISTMT .*", re.DOTALL)
OPEN_TRANSACTION = "The script left a transaction open, so its changes were rolled back. End it with COMMIT."


class RunSql(Action[Sql]):
    def needs(self) -> set[str]:
        if named := placeholders(self.settings.script):
            return named
        with suppress(UsageError):  # the step itself will say what is wrong with the script
            return sql_placeholders(self._text(Variables({})))
        return set()

    def check(self) -> None:
        if not placeholders(self.settings.script):
            sql_placeholders(self._text(Variables({})))
        job_session(self.services, self.job).close()

    def start(self, attempt: Attempt) -> Running:
        script = fill_sql(self._text(attempt.variables), attempt.variables)
        if len(script.encode()) > MAX_SCRIPT_BYTES:
            raise UsageError(
                "With its variables filled in, the SQL is over Snowflake's 1 MB. Use for_each, or split it."
            )
        with job_session(self.services, self.job, for_script=True) as session:
            attempt.notes["session"] = session.session_id
            attempt.record_launch()
            attempt.notes["query"] = session.submit(script)
        return Running()

    def find(self, attempt: Attempt) -> Running | None:
        with job_session(self.services, self.job) as session:
            if not (ran := session.history(attempt.notes["session"])):
                session.end_session(attempt.notes["session"])  # so that a request still on its way cannot run
                ran = session.history(attempt.notes["session"])
        if not ran:
            return None
        request = next((row for row in ran if row["query_type"] == "MULTI_STATEMENT"), ran[0])
        attempt.notes["query"] = request["query_id"]
        return Running()

    def follow(self, attempt: Attempt) -> Done | Running:
        notes = attempt.notes
        with job_session(self.services, self.job) as session:
            if not session.has_ended(notes["query"]):
                return Running()
            error = " ".join(ERROR_WRAPPER.sub("", session.error_of(notes["query"])).split())
            if not error and session.has_open_transaction(notes["session"]):
                notes["left_open"] = True
                attempt.record_launch()  # saves the note now, because ending the session ends the transaction
            session.end_session(notes["session"])  # frees the locks of a transaction that a failure left open
            statements = _statements(session, notes["session"], notes["query"])
        if error or notes.get("left_open"):
            failed = [number for number, statement in enumerate(statements, 1) if statement.failed]
            component = f"statement {failed[-1]}" if error and failed else ""
            raise StepFailed(error or OPEN_TRANSACTION, component=component, statements=statements)
        return Done(f"Query {notes['query']}", statements=statements)

    def cancel(self, attempt: Attempt) -> list[StatementResult]:
        with job_session(self.services, self.job) as session:
            with suppress(SetupFault):  # the script may have just ended
                session.execute(f"SELECT SYSTEM$CANCEL_QUERY({session.sql.text(attempt.notes['query'])})")
            session.end_session(attempt.notes["session"])
            return _statements(session, attempt.notes["session"], attempt.notes["query"])

    def _text(self, variables: Variables) -> str:
        if self.settings.script is None:
            return self.settings.text or ""
        bucket, key = locate(self.services, variables.text(self.settings.script))
        name = f"s3://{bucket.name}/{key}"
        if not (found := bucket.head(key)) or not found.size:
            raise UsageError(f"The script {name} is {'empty' if found else 'not there'}. Upload it.")
        if found.size > MAX_SCRIPT_BYTES:
            raise UsageError(f"The script {name} is over Snowflake's 1 MB. Split it into several steps.")
        try:
            with scratch_folder() as folder:
                bucket.download(found, path := folder / "script.sql")
                return path.read_bytes().decode("utf-8-sig")
        except ObjectGone as error:
            raise Transient(str(error)) from error
        except UnicodeDecodeError:
            raise UsageError(f"The script {name} is not UTF-8. Save it as UTF-8.") from None


def _statements(session: JobSession, session_id: str, request_id: str) -> list[StatementResult]:
    """Reads the query history, because a failed request does not report the statements before the failure."""

    def statement(position: int, row: Row) -> StatementResult:
        failed = row["execution_status"].upper() != "SUCCESS"
        result = row["error_message"] or row["execution_status"].lower()
        if not failed and position < MAX_RESULTS:
            with suppress(SnowdockError):  # Snowflake keeps a result for only a day
                result = session.result_of(row["query_id"])
        return StatementResult(row["query_text"], result, row["query_id"], failed)

    try:
        ran = session.history(session_id)
    except SetupFault as error:  # the script has ended all the same
        return [StatementResult("", f"The statements cannot be listed. {error}", request_id)]
    inner = [row for row in ran if row["query_id"] != request_id]
    return [statement(position, row) for position, row in enumerate(inner or ran)]


ACTION = RunSql

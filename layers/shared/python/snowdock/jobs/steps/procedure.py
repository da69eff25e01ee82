"""Calls a stored procedure, or runs a statement, in PostgreSQL, MySQL or Oracle: at most once."""

from __future__ import annotations

from snowdock.config.database_steps import Procedure
from snowdock.jobs.action import Action, Attempt, Done, OutcomeUnknown, StepFailed
from snowdock.jobs.databases.database import (
    Disconnected,
    OutOfTime,
    StatementRejected,
    check_login,
    open_database,
    working_until,
)


class ProcedureAction(Action[Procedure]):
    blocks = True

    def check(self) -> None:
        check_login(self.services, self.settings.database)

    def start(self, attempt: Attempt) -> Done:
        settings, variables = self.settings, attempt.variables
        name = variables.text(settings.call or "")
        with open_database(
            self.services, settings.database, working_until(self.services, attempt.deadline)
        ) as database:
            if settings.statement:
                arguments = settings.arguments if isinstance(settings.arguments, dict) else {}
                statement = database.statement(settings.statement, arguments, variables)
            else:
                statement = database.call(name, settings.arguments, variables)
            attempt.record_launch()
            try:
                with database.classifying_errors():
                    changed = database.run(statement)
            except Disconnected as error:
                raise OutcomeUnknown(f"{error} It may or may not have committed.", component=name) from None
            except OutOfTime:
                raise StepFailed(
                    "The database stopped it, because it outlasted the step's timeout or one run of the launcher."
                    " Only what it committed itself is kept. Run long work in the database's own scheduler.",
                    component=name,
                ) from None
            except StatementRejected as error:
                raise StepFailed(str(error), component=name) from None
        if name:
            return Done(f"Called {name}.")
        return Done(f"{changed:,} rows changed." if changed >= 0 else "Ran.")


ACTION = ProcedureAction

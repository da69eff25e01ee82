"""DuckDB, bent to share Snowflake's traps: DDL commits, and a dead client's transaction stays open."""

from contextlib import suppress

from tests.world.faults import Killed

from snowdock.errors import SnowdockError
from snowdock.loading.duckdb.warehouse import DuckDBWarehouse

WAKING = ("INSERT", "DELETE", "UPDATE", "MERGE", "COPY")


class Account:
    def __init__(self, database, stage, now):
        self.database, self.stage, self.now = database, stage, now
        self.sessions = {}
        self.put_at = {}
        self.logins = 0
        self.statements = []
        self.commits_in_flight = []
        self.violations = []

    def land_commits(self):
        for session in self.commits_in_flight:
            if session.in_transaction:
                session.run("COMMIT")
        self.commits_in_flight = []

    @property
    def wakings(self):
        return [s for s in self.statements if s.startswith(WAKING) or (s.startswith("SELECT") and "duckdb_" not in s)]


class Session(DuckDBWarehouse):
    def __init__(self, account, process):
        super().__init__(account.database.cursor(), account.stage)
        self.account, self.process = account, process
        self.in_transaction = False
        self.may_be_stale = False
        account.logins += 1
        account.sessions[self.session_id] = self

    def execute(self, statement):
        verb = statement.split()[0]
        if verb == "COMMIT" and self.process.faults.commit_lands_late(self.process):
            self.account.commits_in_flight.append(self)
            self.process.dead = True
            raise Killed
        if verb == "BEGIN" and self.may_be_stale:
            self.account.violations.append("A session loaded although it may have missed its predecessor's COMMIT")
        return self.process.call(f"warehouse.{verb}", self.run, statement)

    def run(self, statement):
        self.account.statements.append(statement)
        if statement.startswith(("CREATE", "ALTER", "DROP")) and self.in_transaction:
            self.run("COMMIT")
        if statement in ("BEGIN", "COMMIT", "ROLLBACK"):
            self.in_transaction = statement == "BEGIN"
        return super().execute(statement)

    def end_session(self, session_id):
        def end():
            self.may_be_stale = True
            if self.process.faults.commit_wins_the_race():
                self.account.land_commits()
            if session_id in self.account.sessions:
                self.account.sessions[session_id].hang_up()

        self.process.call("warehouse.end_session", end)

    def hang_up(self):
        self.in_transaction = False
        self.account.sessions.pop(self.session_id, None)
        super().close()

    def close(self):
        with suppress(SnowdockError):
            self.process.call("warehouse.close", self.hang_up)

    def put(self, path):
        self.account.put_at[path.name] = self.account.now()
        self.process.call("warehouse.PUT", super().put, path)

    def staged_parts(self):
        names = self.process.call("warehouse.LIST", super().staged_parts)
        return {name: self.account.put_at[name] for name in names}

    def remove(self, parts):
        self.process.call("warehouse.REMOVE", super().remove, parts)

"""One session with a source database: what the steps need of each driver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any, ClassVar, Self

import msgspec

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.errors import SnowdockError, Transient
from snowdock.jobs.databases.login import Login, parse_login
from snowdock.jobs.databases.statements import BoundStatement, StatementBuilder
from snowdock.jobs.variables import Variables
from snowdock.reading.limits import MAX_ROW_BYTES
from snowdock.runtime.logins import with_current_secret
from snowdock.runtime.services import Services

CONNECT_SECONDS = 20
MAX_LINE_BYTES = 4 * MAX_ROW_BYTES  # hex doubles a binary value, and quoting can double text
ANY_NUMBER = ColumnType(Kind.NUMBER)
"""A number with no usable declared size. Its precision and scale are measured from its values."""
TLS_FIX = (
    "Put the certificate of the server's authority in the secret as ca_certificate."
    ' For a server without TLS, set tls to "off" there.'
)


class StatementRejected(SnowdockError):
    """The database answered a statement with an error."""


class Disconnected(Transient):
    """There is no answer, so a statement that was under way may or may not have taken effect."""


class OutOfTime(SnowdockError):
    """The statement was stopped at the session's deadline."""


@dataclass(frozen=True)
class SourceColumn:
    """A column of a query's result. Every value travels as text, so that no driver rounds it."""

    name: str
    type: ColumnType
    select: str = "{}"
    """The database's SQL that gives the text."""
    decode: str = "{}"
    """DuckDB's SQL that turns the text into bytes, or into the form that a cast takes."""


def number(precision: int | None, scale: int | None) -> ColumnType:
    fits = precision and scale is not None and 0 <= scale <= precision <= MAX_DIGITS and scale < MAX_DIGITS
    return ColumnType(Kind.NUMBER, precision or 0, scale or 0) if fits else ANY_NUMBER


class Database(ABC):
    """Call every method but `close` within `classifying_errors()`, which turns the driver's errors into snowdock's."""

    builder: ClassVar[StatementBuilder]
    driver_errors: ClassVar[tuple[type[Exception], ...]]
    connection: Any

    def __init__(self, login: Login, seconds_left: Callable[[], float]) -> None:
        self.login, self.seconds_left = login, seconds_left
        with self.classifying_errors(connecting=True):
            self.connection = self.connect(login)

    @abstractmethod
    def connect(self, login: Login) -> Any: ...

    @abstractmethod
    def classify_error(self, error: Any, *, connecting: bool) -> tuple[type[SnowdockError], str]:
        """The class of error to raise, and the database's own message."""

    @abstractmethod
    def describe(self, query: BoundStatement) -> list[SourceColumn]:
        """Gives the query's columns, and begins the read-only transaction in which `rows` runs."""

    @abstractmethod
    def rows(self, query: BoundStatement, columns: Sequence[SourceColumn]) -> Generator[Any, None, None]:
        """Streams the result."""

    @abstractmethod
    def call(
        self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables
    ) -> BoundStatement:
        """The statement that calls a procedure."""

    @abstractmethod
    def run(self, statement: BoundStatement) -> int:
        """Runs and commits it. Gives the rows that it changed, or a negative number if the database does not say."""

    def statement(self, sql: str, arguments: Mapping[str, object], variables: Variables) -> BoundStatement:
        return self.builder.bind(self.builder.lexer.without_final_semicolon(sql), arguments, variables)

    def encode(self, rows: list[Any]) -> bytes:
        """Encodes rows in the file format that `scan` reads."""
        return msgspec.json.Encoder().encode_lines(rows)

    def scan(self, width: int) -> str:
        """DuckDB's SQL for the encoded rows in the file `$file`, as the text columns c0, c1 and so on."""
        cells = ", ".join(f"cells[{n + 1}] AS c{n}" for n in range(width))
        return (
            f"SELECT {cells} FROM read_json($file, columns = {{cells: 'VARCHAR[]'}}, records = false,"
            f" format = 'newline_delimited', maximum_object_size = {MAX_LINE_BYTES})"
        )

    def select_as_text(self, query: BoundStatement, columns: Sequence[SourceColumn]) -> BoundStatement:
        values = (column.select.format("q." + self.builder.quote(column.name)) for column in columns)
        return query.within(f"SELECT {self.builder.verbatim(', '.join(values))} FROM ", " q")

    @property
    def milliseconds_left(self) -> int:
        return max(1, int(self.seconds_left() * 1000))  # to each database, 0 means no limit

    @contextmanager
    def classifying_errors(self, *, connecting: bool = False) -> Iterator[None]:
        try:
            yield
        except self.driver_errors as error:
            kind, message = self.classify_error(error, connecting=connecting)
            if self.login.password:
                message = message.replace(self.login.password, "***")
            message = " ".join(message.split()).rstrip(".")[:2000]
            if not connecting:
                raise kind(f"The database {self.login.secret}: {message}.") from None
            fix = TLS_FIX if _mentions_tls(message) else "Check the secret, and that the launcher can reach the server."
            raise kind(f"Logging in to the database {self.login.secret} failed: {message}. {fix}") from None

    def close(self) -> None:
        with suppress(*self.driver_errors):
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _mentions_tls(message: str) -> bool:
    """The drivers have no code for a TLS failure, so the wording is all there is. It only chooses the advice."""
    return any(word in message.lower() for word in ("certificate", "ssl", "tls"))


def connect(login: Login, seconds_left: Callable[[], float]) -> Database:
    """Imports only the driver that is needed."""
    database: Database = import_module(f"snowdock.jobs.databases.{login.engine}").DATABASE(login, seconds_left)
    return database


def open_database(services: Services, secret: str, until: datetime) -> Database:
    """No statement of the session runs past `until`."""

    def log_in(values: Mapping[str, Any]) -> Database:
        login = parse_login(f"{services.config.environment}/{secret}", values)
        return connect(login, lambda: (until - services.now()).total_seconds())

    return with_current_secret(services.secret, secret, log_in)


def check_login(services: Services, secret: str) -> None:
    open_database(services, secret, services.now() + timedelta(seconds=CONNECT_SECONDS)).close()


def working_until(services: Services, deadline: datetime) -> datetime:
    """Leaves a tenth of the invocation for recording how the step ended."""
    return min(deadline, services.now() + timedelta(seconds=min(services.seconds_left, 86_400) * 0.9))

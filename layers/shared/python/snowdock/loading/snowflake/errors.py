"""Sorts the Snowflake connector's errors by who must act. Nearly all are ProgrammingError, so codes decide."""

from __future__ import annotations

from snowflake.connector.errors import Error, ProgrammingError

from snowdock.errors import SetupFault, SnowdockError, Transient
from snowdock.loading.warehouse import BadData, LoginFailed, Missing, PartMissing

GRANT = "`snowdock setup` prints the SQL for the objects and grants that snowdock needs."
PASSING = {
    603,  # internal error
    604,  # cancelled
    608,  # warehouse suspended
    625,  # waited too long for a lock
    630,  # timed out
    390111,  # session gone
    390112,  # session expired
    390114,  # token expired
}
PART_MISSING = {91016, 100112}
ABSENT_OR_NOT_GRANTED = {2003, 2043}
LOGIN_TURNED_DOWN = range(390_000, 400_000)
BAD_VALUE = range(100_000, 101_000)


def classify_error(error: Error) -> SnowdockError:
    """By default, a statement that Snowflake turned down needs a person, and any other fault will pass."""
    code, message = error.errno or 0, _message(error)
    if code in PASSING:
        return Transient(message)
    if code in PART_MISSING:
        return PartMissing(message)
    if code in BAD_VALUE:
        return BadData(message)
    if code in ABSENT_OR_NOT_GRANTED:
        return Missing(f"{message} {GRANT}")
    return SetupFault(f"{message} {GRANT}") if isinstance(error, ProgrammingError) else Transient(message)


def classify_login_error(error: Error) -> SnowdockError:
    """Snowflake itself answers a wrong user, key or role; the connector finds a wrong setting."""
    answered = type(error).__name__ in ("DatabaseError", "ProgrammingError", "ForbiddenError")
    wrong_account = "404" in (error.raw_msg or "").split()
    if answered or wrong_account or error.errno in LOGIN_TURNED_DOWN:
        return LoginFailed(f"{_message(error)} Check the account, user, role and key.")
    return Transient(_message(error))


def _message(error: Error) -> str:
    code = f" {error.errno:06d}" if error.errno and error.errno > 0 else ""
    return f"Snowflake error{code}: {' '.join((error.raw_msg or type(error).__name__).split()).rstrip('.')}."

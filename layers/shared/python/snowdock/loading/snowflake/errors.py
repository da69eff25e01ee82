"""How a Snowflake error is classified: which of snowdock's errors it becomes, and so what happens next.

| Becomes       | When                                       | What happens next                            |
|---------------|--------------------------------------------|----------------------------------------------|
| Transient     | A timeout, an outage or an expired session | The work is retried.                         |
| LockTimeout   | Another transaction held a lock too long   | As for Transient, its base class.            |
| PartMissing   | A staged part is gone                      | Its file is read again.                      |
| BadData       | A value is rejected                        | Its file is refused, and the others load.    |
| MissingObject | An object is missing, or is not granted    | As for SetupFault, its base class.           |
| NotAllowed    | A privilege is missing, or a name is taken | The same.                                    |
| LoginFailed   | The credentials or account are wrong       | The same, if the current secret fails too.   |
| SetupFault    | Any other statement is rejected            | The work waits until a person has fixed it.  |

The connector raises ProgrammingError for nearly every failed statement, so error codes decide most cases.
"""

from __future__ import annotations

from snowflake.connector.errors import DatabaseError, Error, ForbiddenError, ProgrammingError

from snowdock.errors import SetupFault, SnowdockError, Transient
from snowdock.loading.warehouse import BadData, LockTimeout, LoginFailed, MissingObject, NotAllowed, PartMissing

TRANSIENT_CODES = {
    603,  # internal error
    604,  # cancelled
    608,  # warehouse suspended
    630,  # timed out
    390111,  # session gone
    390112,  # session expired
    390114,  # token expired
}
LOCK_TIMEOUT_CODE = 625
PART_MISSING_CODES = {91016, 100112}
BAD_DATA_CODES = range(100_000, 101_000)
MISSING_OBJECT_CODES = {2003, 2043}
NOT_ALLOWED_CODES = {
    2002,  # the object already exists
    3001,  # insufficient privileges
}

LOGIN_REJECTED_CODES = range(390_000, 400_000)
UNKNOWN_ACCOUNT_CODE = 290_404  # the connector's code for HTTP 404
LOGIN_REJECTED_TYPES = (
    DatabaseError,  # Snowflake rejected the user, key or role
    ProgrammingError,  # the connector found a wrong setting
    ForbiddenError,  # HTTP 403
)

SETUP_FIX = "`snowdock setup` prints the SQL for the objects and grants that snowdock needs."
LOGIN_FIX = "Check the account, user, role and key."


def classify_error(error: Error) -> SnowdockError:
    """Classifies the error from a statement. The first match wins."""
    code, message = error.errno or 0, _message(error)
    if code in TRANSIENT_CODES:
        return Transient(message)
    if code == LOCK_TIMEOUT_CODE:
        return LockTimeout(message)
    if code in PART_MISSING_CODES:  # before BAD_DATA_CODES, whose range includes one of these
        return PartMissing(message)
    if code in BAD_DATA_CODES:
        return BadData(message)
    if code in MISSING_OBJECT_CODES:
        return MissingObject(f"{message} {SETUP_FIX}")
    if code in NOT_ALLOWED_CODES:
        return NotAllowed(f"{message} {SETUP_FIX}")
    # The code is not one that we know. If Snowflake rejected the statement, a retry would fail in the same way.
    if isinstance(error, ProgrammingError):
        return SetupFault(f"{message} {SETUP_FIX}")
    # Anything else, such as a network or HTTP error, is assumed to be temporary.
    return Transient(message)


def classify_login_error(error: Error) -> SnowdockError:
    """Classifies the error from a login: LoginFailed if the login is wrong, and otherwise Transient."""
    # The exact type, not isinstance: OperationalError, which means an outage, is a subclass of DatabaseError.
    rejected = type(error) in LOGIN_REJECTED_TYPES or error.errno in LOGIN_REJECTED_CODES
    if rejected or error.errno == UNKNOWN_ACCOUNT_CODE:
        return LoginFailed(f"{_message(error)} {LOGIN_FIX}")
    return Transient(_message(error))


def _message(error: Error) -> str:
    """One line, such as `Snowflake error 002003: Table 'T' does not exist or not authorized.`"""
    code = f" {error.errno:06d}" if error.errno and error.errno > 0 else ""
    text = " ".join((error.raw_msg or type(error).__name__).split())
    return f"Snowflake error{code}: {text.rstrip('.')}."

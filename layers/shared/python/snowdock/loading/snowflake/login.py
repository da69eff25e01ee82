"""Turns a login, from a secret or from connections.toml, into the connector's arguments."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from snowflake.connector.config_manager import CONFIG_MANAGER
from snowflake.connector.errors import Error, OperationalError

from snowdock.errors import UsageError
from snowdock.loading.warehouse import LoginFailed

SESSION_PARAMETERS = {
    # An account or a user can change any default, so every parameter that loading relies on is set here.
    "AUTOCOMMIT": False,  # a statement that arrives late, after its transaction was aborted, must not commit itself
    "ABORT_DETACHED_QUERY": True,
    "TRANSACTION_ABORT_ON_ERROR": False,
    "LOCK_TIMEOUT": 120,
    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
    "TIMEZONE": "UTC",
    "DATE_INPUT_FORMAT": "AUTO",
    "TIME_INPUT_FORMAT": "AUTO",
    "TIMESTAMP_INPUT_FORMAT": "AUTO",
    "DATE_OUTPUT_FORMAT": "YYYY-MM-DD",
    "TIME_OUTPUT_FORMAT": "HH24:MI:SS.FF",
    "TIMESTAMP_NTZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF",
    "TIMESTAMP_TZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF TZH:TZM",
    "USE_CACHED_RESULT": False,
    "CLIENT_TELEMETRY_ENABLED": False,
    "QUERY_TAG": "snowdock",
}


def named_login(name: str) -> dict[str, Any]:
    """A connection from Snowflake's connections.toml."""
    try:
        connections: Any = CONFIG_MANAGER["connections"]
    except Error as error:
        raise UsageError(f"connection: Snowflake's connections.toml cannot be read. {error}") from error
    if name not in connections:
        known = ", ".join(connections) or "none"
        raise UsageError(f"connection: Snowflake's connections.toml has no [{name}]. It has: {known}.")
    return dict(connections[name].unwrap())


def connector_arguments(login: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {"login_timeout": 30, "platform_detection_timeout_seconds": 0.0, "backoff_policy": _few_retries}
    arguments = {**defaults, **login}
    passphrase = arguments.pop("private_key_passphrase", None)
    if isinstance(key := arguments.get("private_key"), str):
        arguments["private_key"] = _der(key, passphrase)
    if str(arguments.get("authenticator", "")).upper() == "WORKLOAD_IDENTITY":
        arguments.setdefault("workload_identity_provider", "AWS")
    if isinstance(role := arguments.get("workload_identity_impersonation_path"), str):
        arguments["workload_identity_impersonation_path"] = [role]
    pinned = {**arguments.get("session_parameters", {}), **SESSION_PARAMETERS}
    return arguments | {"autocommit": False, "timezone": "UTC", "session_parameters": pinned}


def _few_retries() -> Iterator[int]:
    """The pauses between retries of a request. By default, the connector retries for as long as an outage lasts.

    Its `network_timeout` is no help, because that also cancels a statement that is only slow.
    """
    yield from (1, 2, 4, 0)
    raise OperationalError("Snowflake cannot be reached.", send_telemetry=False)


def _der(pem: str, passphrase: str | None) -> bytes:
    # When a key is pasted into a console's one-line field, its line ends become spaces or a literal `\n`.
    text = pem.replace("\\n", "\n").strip()
    try:
        key = serialization.load_pem_private_key(text.encode(), passphrase.encode() if passphrase else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise LoginFailed(
            "The Snowflake login's private_key cannot be read. Give the whole PEM text, with its BEGIN and END lines,"
            " and private_key_passphrase only if the key is encrypted."
        ) from None
    return key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )

"""A database's secret. Its keys are those that RDS writes, so a secret that RDS rotates works as it is."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any, Literal

import certifi
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from snowdock.errors import SetupFault

Engine = Literal["postgres", "mysql", "oracle"]
ENGINE_NAMES = {"postgres": "postgres", "mysql": "mysql", "mariadb": "mysql", "oracle": "oracle"}


class Login(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    secret: str
    engine: Engine
    host: str = Field(min_length=1)
    port: int | None = Field(None, ge=1, le=65535)
    username: str = Field(validation_alias=AliasChoices("username", "user"))
    password: str = Field("", repr=False)
    dbname: str | None = Field(None, validation_alias=AliasChoices("dbname", "database", "service"))
    sid: str | None = None
    tls: Literal["verify", "unverified", "off"] | None = None
    ca_certificate: str | None = Field(None, repr=False)

    @field_validator("engine", mode="before")
    @classmethod
    def _family(cls, name: object) -> object:
        """RDS has names such as aurora-postgresql and oracle-ee."""
        return next((engine for word, engine in ENGINE_NAMES.items() if word in str(name).lower()), name)

    @property
    def security(self) -> str:
        return self.tls or ("off" if _is_loopback(self.host) and not self.ca_certificate else "verify")

    def tls_context(self) -> ssl.SSLContext | None:
        if self.security == "off":
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self.security == "unverified":
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            return context
        try:
            context.load_verify_locations(None if self.ca_certificate else certifi.where(), None, self.ca_certificate)
        except (ssl.SSLError, TypeError, ValueError):
            raise SetupFault(
                f"The secret {self.secret}: ca_certificate is not a PEM certificate. Keep its line breaks, as \\n."
            ) from None
        return context


def parse_login(secret: str, values: Mapping[str, Any]) -> Login:
    try:
        return Login.model_validate({**values, "secret": secret})
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg'].lower()}" for problem in error.errors())
        raise SetupFault(f"The secret {secret} is not a database login ({problems}). Correct it.") from None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

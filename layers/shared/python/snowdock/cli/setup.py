"""`snowdock setup`."""

from __future__ import annotations

import base64
import json
import re
from pathlib import Path

import click
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from snowdock.config.file import DEFAULT_PATH, read_config
from snowdock.errors import UsageError
from snowdock.ops.setup import account_name, setup_statements

KEY_PAIR = """The user cannot log in yet. Make a key pair, then run this command again with --public-key snowdock.pub:
  openssl genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048 -out snowdock.pem
  openssl pkey -in snowdock.pem -pubout -out snowdock.pub"""


@click.command("setup", short_help="Print the SQL that prepares Snowflake.")
@click.option(
    "--config",
    "path",
    type=click.Path(path_type=Path),
    default=DEFAULT_PATH,
    envvar="SNOWDOCK_CONFIG",
    show_default=True,
    show_envvar=True,
    help="The configuration to set up for.",
)
@click.option(
    "--public-key",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Log in with the key pair whose public half is in this PEM file.",
)
@click.option("--aws-role", metavar="ARN", help="Log in by workload identity, as this IAM role.")
def command(path: Path, public_key: Path | None, aws_role: str | None) -> None:
    """Print the SQL that gives snowdock a role, user, warehouse, schemas and stage in Snowflake.

    Nothing is run. Have an administrator run it; running it again is safe.
    """
    if aws_role and not re.fullmatch(r"arn:[a-z-]+:iam::[0-9]{12}:role/\S+", aws_role):
        raise UsageError(f"--aws-role: {aws_role!r} is not a role's ARN. The deploy prints it as SnowflakeRole.")
    config = read_config(path)
    statements = setup_statements(config, public_key=_public_key(public_key) if public_key else None, aws_role=aws_role)
    click.echo("".join(f"{statement};\n" for statement in statements))
    name = account_name(config.environment)
    secret = {"account": "ORGANIZATION-ACCOUNT", "user": name, "role": name}
    if aws_role:
        secret |= {"authenticator": "WORKLOAD_IDENTITY", "workload_identity_impersonation_path": aws_role}
    else:
        secret |= {"private_key": "the text of the private key's PEM file"}
    notes = [f"Store this in Secrets Manager as {config.environment}/snowflake:", f"  {json.dumps(secret)}"]
    if not (public_key or aws_role):
        notes = [*KEY_PAIR.splitlines(), *notes]
    for line in notes:
        click.echo(f"-- {line}")


def _public_key(path: Path) -> str:
    try:
        key = serialization.load_pem_public_key(path.read_bytes())
    except (ValueError, UnsupportedAlgorithm):
        raise UsageError(f"{path} is not a public key. Give the PEM file that starts with BEGIN PUBLIC KEY.") from None
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return base64.b64encode(der).decode()

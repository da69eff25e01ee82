"""The local AWS: ministack on a free port, over TLS, enforcing each function's IAM role."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import boto3
import requests
from botocore.config import Config

from snowdock.localstack.keys import key_pem, loopback_certificate_pem, new_key
from snowdock.localstack.processes import LOOPBACK, ProcessGroup, free_port
from snowdock.ops.builds import cached, uv

ACCOUNT = "000000000000"
REGION = "us-east-1"

_HERE = Path(__file__).parent


class LocalAws:
    def __init__(self, processes: ProcessGroup) -> None:
        port, key = free_port(), new_key()
        self._url = f"https://{LOOPBACK}:{port}"
        self._certificate, key_file = processes.folder / "tls.crt", processes.folder / "tls.key"
        self._certificate.write_text(loopback_certificate_pem(key))
        key_file.write_text(key_pem(key))
        self._clients: dict[str, Any] = {}

        self.variables = {
            "AWS_ENDPOINT_URL": self._url,
            "AWS_CA_BUNDLE": str(self._certificate),
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        """The environment variables that point the AWS command line, or any SDK, at this server."""

        server_settings = {
            "BIND_HOST": LOOPBACK,
            "MINISTACK_HOST": LOOPBACK,
            "GATEWAY_PORT": str(port),
            "AUTH": "true",
            "USE_SSL": "1",
            "MINISTACK_SSL_CERT": str(self._certificate),
            "MINISTACK_SSL_KEY": str(key_file),
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            # With no Docker to find, functions run as plain processes, which inherit these variables.
            "DOCKER_HOST": f"unix://{processes.folder}/no-docker.sock",
            "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
            "TZ": "UTC",
        }
        command = [_server_python(), "-I", str(_HERE / "ministack_server.py")]
        processes.start("ministack", command, self.child_environment() | server_settings).wait_for_port(port)

    def child_environment(self) -> dict[str, str]:
        """The whole environment for a child process, cleared of anything that leads to the user's real accounts."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("AWS_", "CDK_", "SNOWFLAKE_", "PYTHONPATH")) and not name.upper().endswith("_PROXY")
        }
        return {
            **inherited,
            **self.variables,
            **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull),
            **dict.fromkeys(["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"], str(self._certificate)),
        }

    def client(self, service: str) -> Any:
        """A boto3 client with every permission."""
        if service not in self._clients:
            session: Any = boto3.Session("test", "test", region_name=REGION)
            self._clients[service] = session.client(
                service, endpoint_url=self._url, verify=str(self._certificate), config=Config(proxies={})
            )
        return self._clients[service]

    def kill_workers(self, function: str) -> int:
        """SIGKILL each running invocation of the function with this full name, and say how many there were."""
        with requests.Session() as http:
            http.trust_env = False
            reply = http.post(f"{self._url}/_local/kill-workers?{function}", verify=str(self._certificate), timeout=30)
        return int(reply.text)


def _server_python() -> str:
    """The Python of a separate virtual environment for ministack, which pins its own version of botocore."""
    lock = _HERE / "ministack-requirements.txt"

    def install(folder: Path) -> None:
        uv("venv", "--python", interpreter, folder)
        uv("pip", "install", "--python", folder, "--compile-bytecode", "--requirements", lock)

    interpreter = Path(sys.executable).resolve()
    return str(cached("ministack", [lock.read_text(), str(interpreter), sys.version], install) / "bin" / "python")

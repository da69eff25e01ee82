"""The real CDK command line, pointed at the local AWS server."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from shutil import which

from snowdock.errors import UsageError
from snowdock.localstack.aws.server import ACCOUNT, REGION, LocalAws
from snowdock.localstack.processes import Child, ProcessGroup


def start_synth(processes: ProcessGroup, config_file: Path) -> Child:
    """Runs in the user's own environment, because building the layer may need their package index."""
    command = [sys.executable, "-m", "snowdock_infra", str(config_file.resolve()), "cdk.out"]
    # The CDK's own lint of the templates takes half of a synth. It still runs before any real deploy.
    return processes.start("cdk synth", command, {**os.environ, "CDK_VALIDATION": "false"})


class Cdk:
    def __init__(self, processes: ProcessGroup, aws: LocalAws) -> None:
        self._processes = processes
        self._command = _find_cdk()
        self._environment = aws.child_environment() | {
            "CDK_HOME": str(processes.folder),
            "CDK_DISABLE_CLI_TELEMETRY": "true",
            "CDK_DISABLE_VERSION_CHECK": "true",
        }

    def bootstrap(self) -> None:
        self._run("bootstrap", f"aws://{ACCOUNT}/{REGION}")

    def deploy(self) -> None:
        self._run("deploy", "--app", "cdk.out", "--all", "--require-approval", "never", "--import-existing-resources")

    def destroy(self) -> None:
        self._run("destroy", "--app", "cdk.out", "--all", "--force")

    def _run(self, verb: str, *arguments: str) -> None:
        command = [self._command, verb, "--no-notices", "--no-color", *arguments]
        self._processes.start(f"cdk {verb}", command, self._environment).finish()


def _find_cdk() -> str:
    """The project's own CDK if it has one, or else one that npm fetches and caches."""
    if not which("npm"):
        raise UsageError("The local stack needs Node.js and npm, to run the CDK. Install them from nodejs.org.")
    command = ["npm", "exec", "--yes", "--no-update-notifier", "--package", "aws-cdk", "--call", "command -v cdk"]
    found = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if found.returncode:
        raise UsageError(f"npm could not install the CDK (aws-cdk):\n{found.stderr.strip()}")
    return found.stdout.strip()

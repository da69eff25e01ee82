"""Child processes that cannot outlive the process that started them."""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from snowdock.errors import SnowdockError

T = TypeVar("T")

LOOPBACK = "127.0.0.1"

# This shell leads the process group and waits on a pipe from this process. The kernel closes the pipe however this
# process ends, even by SIGKILL. The shell then stops the whole group and removes the scratch folder.
_WATCHDOG = 'trap "" TERM HUP; read -r _; kill -TERM 0; sleep 1; rm -rf "$1"; kill -KILL 0'


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def wait_for(check: Callable[[], T | None], what: str, *, timeout: float = 120) -> T:
    """Calls `check` until it returns a true value, and returns that. Raises SnowdockError after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise SnowdockError(f"Timed out after {timeout:g} s while waiting for {what}.")
        time.sleep(0.2)
    return result


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def finish(self) -> str:
        """Wait for the command to exit, and return what it printed."""
        if self.process.wait():
            raise self._failure()
        return self.log.read_text()

    def wait_for_port(self, port: int) -> None:
        def listening() -> bool:
            if self.process.poll() is not None:
                raise self._failure()
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        wait_for(listening, f"{self.name} to start")

    def _failure(self) -> SnowdockError:
        last_lines = self.log.read_text(errors="replace").strip().splitlines()[-30:]
        return SnowdockError("\n".join([f"{self.name} failed:", *last_lines]))


class ProcessGroup:
    """Child processes and a scratch folder.

    When the group is closed or its owner dies, the processes and their own children are killed, and the folder removed.
    """

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="snowdock-"))
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "watchdog", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._processes = [self._watchdog]
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._watchdog.pid, signal.SIGKILL)
        for process in self._processes:
            process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, name: str, command: Sequence[str | Path], env: Mapping[str, str] = os.environ) -> Child:
        """Start a command in the scratch folder, with its output in `{name}.log` there."""
        log = self.folder / f"{name.replace(' ', '-')}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**env, "TMPDIR": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                process_group=self._watchdog.pid,
            )
        self._processes.append(process)
        return Child(name, process, log)

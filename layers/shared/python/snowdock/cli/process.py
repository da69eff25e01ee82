"""Runs a command as a process, and ends it with a plain message on Ctrl-C or a full disk.

It imports little, so that it is in charge of Ctrl-C before the slow imports start.
"""

from __future__ import annotations

import os
import signal
import sys
import time

INTERRUPTED = 130
_CLEAN_UP_SECONDS, _INSIST_SECONDS = 5, 0.25


class _CtrlC:
    """Remembers that it was pressed, because DuckDB and others replace KeyboardInterrupt with errors of their own."""

    def __init__(self) -> None:
        self.pressed_at: float | None = None
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, self._press)

    def _press(self, *_: object) -> None:
        # An impatient second press must not cut short the removal of temporary files.
        if self.pressed_at is None or time.monotonic() - self.pressed_at > _CLEAN_UP_SECONDS:
            self.pressed_at = time.monotonic()
            # A finalizer or a library may drop the exception, so it is raised until the command is on its way out.
            sys.unraisablehook = lambda dropped: None
            signal.signal(signal.SIGALRM, self._insist)
            signal.setitimer(signal.ITIMER_REAL, _INSIST_SECONDS, _INSIST_SECONDS)
            raise KeyboardInterrupt

    def _insist(self, *_: object) -> None:
        if not sys.exception():
            raise KeyboardInterrupt


def run() -> int:
    ctrl_c = _CtrlC()
    try:
        try:
            return _run_command()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.setitimer(signal.ITIMER_REAL, 0)
    except BaseException as error:
        # Snowflake's driver puts in its own handler while a statement runs.
        if ctrl_c.pressed_at is not None or KeyboardInterrupt in (type(error), type(error.__cause__)):
            return _end("Interrupted.", INTERRUPTED)
        import click

        from snowdock.errors import DiskFull, is_disk_full

        if is_disk_full(error):
            return _end(f"Error: {DiskFull()}", 1)
        if isinstance(error, click.Abort):
            return _end("Aborted.", 1)
        if not isinstance(error, click.ClickException):
            raise
        error.show()
        return error.exit_code


def _run_command() -> int:
    from snowdock.cli.main import main

    return int(main(standalone_mode=False) or 0)


def _end(message: str, exit_code: int) -> int:
    for stream, text in ((sys.stdout, ""), (sys.stderr, f"{message}\n")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            # The stream is on the full disk. Python would try it again at exit, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return exit_code

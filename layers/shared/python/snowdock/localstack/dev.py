"""Keeps the local stack running: uploads what is saved in a folder, and prints what happens to each file."""

from __future__ import annotations

import json
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from snowdock.errors import SnowdockError, UsageError
from snowdock.localstack.aws.events import EventListener
from snowdock.localstack.folder import WatchedFolder
from snowdock.localstack.stack import LocalStack


def develop(config_file: Path, folder: Path, *, show: Callable[[str], object]) -> None:
    """Runs until it is interrupted."""
    stack = LocalStack(config_file, progress=lambda step: show(f"{step}..."))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"The folder {folder} cannot be made: {error.strerror}. Choose another.") from error
    watcher = _Watcher(stack, config_file, folder)
    with stack:
        for line in watcher.run():
            # File names and error messages come from other people, so control characters in them are escaped.
            show("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in line))


class _Watcher:
    def __init__(self, stack: LocalStack, config_file: Path, folder: Path) -> None:
        self._stack, self._config_file, self._folder = stack, config_file, folder
        self._config_bytes = config_file.read_bytes()
        self._files = WatchedFolder(folder)
        self._slack_shown = 0

    def run(self) -> Iterator[str]:
        listener = EventListener(self._stack.aws, self._stack.variables["SNOWDOCK_BUS"])
        yield f"Ready. Files saved under {self._folder}/ go to s3://{self._stack.bucket}/. Ctrl-C stops."
        yield from (f"  {name}: {self._folder / feed.path}" for name, feed in self._stack.config.feeds.items())
        yield "To point snowdock's commands, the AWS CLI and Snowflake's connection `local` here, from another shell:"
        yield f"  . {shlex.quote(str(self._write_shell_settings()))}"
        while True:
            yield from self._redeploy_if_edited()
            yield from self._upload()
            for event in listener.new_events():
                detail = event["detail"]
                yield ": ".join(filter(None, [event["detail-type"], detail["subject"], detail["message"]]))
            for text in self._stack.slack.texts[self._slack_shown :]:
                self._slack_shown += 1
                yield "\n".join(f"  Slack | {line}" for line in text.splitlines())
            time.sleep(0.5)

    def _write_shell_settings(self) -> Path:
        home = self._stack.folder
        login = self._stack.snowflake_connection.items()
        connections = home / "connections.toml"
        connections.write_text("[local]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in login))
        connections.chmod(0o600)
        variables = self._stack.aws.variables | {
            "SNOWDOCK_CONFIG": str(self._config_file.resolve()),
            "SNOWFLAKE_HOME": str(home),
            "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
        }
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        (home / "env.sh").write_text(f"unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN\n{exports}")
        return home / "env.sh"

    def _redeploy_if_edited(self) -> Iterator[str]:
        before = self._config_bytes
        with suppress(FileNotFoundError):  # some editors remove a file for a moment as they save it
            self._config_bytes = self._config_file.read_bytes()
        if self._config_bytes == before:
            return
        try:
            self._stack.redeploy()
        except SnowdockError as error:
            yield f"{error}\nThe last good configuration is still running."
        else:
            yield f"Deployed {self._config_file} again."

    def _upload(self) -> Iterator[str]:
        for path in self._files.finished_files():
            key = path.relative_to(self._folder).as_posix()
            try:
                self._stack.aws.client("s3").upload_file(str(path), self._stack.bucket, key)
            except (OSError, UnicodeError) as error:
                yield f"Could not upload {key}: {error}"
                continue
            patterns = [found for feed in self._stack.config.feeds.values() for found in (feed.pattern, feed.marker)]
            if any(pattern and pattern.match(key) for pattern in patterns):
                yield f"Uploaded {key}"
            else:
                yield f"Uploaded {key}, which matches no feed's path"

"""Notices new and changed files in a folder."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

Stamp = tuple[int, int]
"""A file's modification time in nanoseconds, and its size."""


class WatchedFolder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._last_scan: dict[Path, Stamp] = {}
        self._reported: dict[Path, Stamp] = {}

    def finished_files(self) -> list[Path]:
        """Returns each new or changed file once, oldest first.

        A file may still be being copied, so it counts only when two scans in a row find the same time and size.
        """
        scan = self._scan()
        finished = {
            path: stamp
            for path, stamp in scan.items()
            if self._last_scan.get(path) == stamp and self._reported.get(path) != stamp
        }
        self._last_scan = scan
        self._reported = {path: stamp for path, stamp in self._reported.items() if path in scan} | finished
        return sorted(finished, key=lambda path: (finished[path], path))

    def _scan(self) -> dict[Path, Stamp]:
        scan = {}
        for path in self._root.rglob("*"):
            # Editors and spreadsheets keep their swap and lock files under such names.
            if not any(part.startswith((".", "~$")) for part in path.relative_to(self._root).parts):
                with suppress(FileNotFoundError):
                    if path.is_file():
                        status = path.stat()
                        scan[path] = status.st_mtime_ns, status.st_size
        return scan

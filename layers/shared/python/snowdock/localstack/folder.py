"""Notices new and changed files in a folder."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

Stamp = tuple[int, int]


class WatchedFolder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._last_look: dict[Path, Stamp] = {}
        self._reported: dict[Path, Stamp] = {}

    def finished_files(self) -> list[Path]:
        """Each new or changed file once, oldest first, when two looks in a row agree: a copy may be under way."""
        look = self._look()
        finished = {
            path: stamp
            for path, stamp in look.items()
            if self._last_look.get(path) == stamp and self._reported.get(path) != stamp
        }
        self._last_look = look
        self._reported = {path: stamp for path, stamp in self._reported.items() if path in look} | finished
        return sorted(finished, key=lambda path: (finished[path], path))

    def _look(self) -> dict[Path, Stamp]:
        look = {}
        for path in self._root.rglob("*"):
            # Editors and spreadsheets keep their swap and lock files under such names.
            if not any(part.startswith((".", "~$")) for part in path.relative_to(self._root).parts):
                with suppress(FileNotFoundError):
                    if path.is_file():
                        status = path.stat()
                        look[path] = status.st_mtime_ns, status.st_size
        return look

"""Which feed and table a key belongs to."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date

from snowdock.config.feeds import ARCHIVE_FOLDERS, CAUSE_NOTE, OWN_FOLDER
from snowdock.config.model import Config
from snowdock.config.paths import Pattern
from snowdock.loading.model import TableName

LONGEST_TABLE_NAME = 200


@dataclass(frozen=True)
class Route:
    key: str
    feed: str
    table: TableName
    day: date | None = None
    problem: str = ""
    """Why the file is refused on its name alone."""


def route(config: Config, key: str) -> Route | None:
    """Markers, archived files and snowdock's own output belong to no feed."""
    for name, feed in config.feeds.items():
        if (found := feed.pattern.match(key)) is None:
            continue
        archived = (feed.archive or key.endswith(CAUSE_NOTE)) and _is_archived(feed.pattern, key)
        if archived or key.startswith(OWN_FOLDER) or marker_owners(config, key):
            return None
        problem = f"{found.problem}, which is not a date" if found.problem else ""
        table = config.table_of(name)
        if table is None:
            words = re.sub(r"[\W_]+", "_", found.table or "").strip("_")
            table = config.table_named(words[:LONGEST_TABLE_NAME] or name)
            if not 0 < len(words) <= LONGEST_TABLE_NAME:
                problem = f'"{found.table}" cannot name a table'
            elif (writer := config.writes_table(table)) not in (None, name):
                problem = f"its name gives the table {table}, which belongs to the feed {writer}"
        return Route(key, name, table, found.day, problem)
    return None


def marker_owners(config: Config, key: str) -> list[str]:
    """The feeds and jobs for which this key is a trigger or a manifest."""
    return [owner for owner, marker in config.markers().items() if marker.match(key) and not _is_archived(marker, key)]


def in_archive_folder(key: str) -> bool:
    return f"/{key}".split("/")[-2] in ARCHIVE_FOLDERS


def _is_archived(path: Pattern, key: str) -> bool:
    """Whether the key is the archived copy of one that the path matches. Only a path with ** matches both."""
    *folders, name = key.split("/")
    return in_archive_folder(key) and path.match("/".join([*folders[:-1], name])) is not None

"""When each path went live. What was in the bucket before then is left alone."""

from __future__ import annotations

from datetime import datetime

from snowdock.config.model import Config
from snowdock.ledger.records import Change, Record
from snowdock.ports import Address
from snowdock.services import Services

PARTITION = "live"


class Live(Record):
    owner: str
    path: str
    since: datetime
    marker: str = ""
    marker_since: datetime

    def address(self) -> Address:
        return PARTITION, self.owner


def paths(config: Config) -> dict[str, str]:
    """Each feed's path and each job's trigger, by owner."""
    markers = {owner: marker.text for owner, marker in config.markers().items()}
    return markers | {name: feed.path for name, feed in config.feeds.items()}


def record_new_paths(services: Services) -> list[Live]:
    """Returns the records of owners that have left the configuration."""
    known = {live.owner: live for live in services.ledger.all(Live, PARTITION)}
    wanted = {owner: _as_configured(services, owner, known.get(owner)) for owner in paths(services.config)}
    services.ledger.apply(Change(save=[live]) for owner, live in wanted.items() if live != known.get(owner))
    return [live for owner, live in known.items() if owner not in wanted]


def went_live(services: Services, owner: str) -> Live:
    return _as_configured(services, owner, services.ledger.get(Live, (PARTITION, owner)))


def live_since(services: Services, owner: str) -> datetime:
    return went_live(services, owner).since


def _as_configured(services: Services, owner: str, known: Live | None) -> Live:
    """A path or marker that the record does not have goes live now."""
    now, found = services.now().replace(microsecond=0), services.config.markers().get(owner)
    path, marker = paths(services.config).get(owner, ""), found.text if found else ""
    live = Live(owner=owner, path=path, since=now, marker=marker, marker_since=now)
    if known:
        live.revision = known.revision
        if known.path == path:
            live.since = known.since
            live.marker_since = known.marker_since if known.marker == marker else now
    return live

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

    def address(self) -> Address:
        return PARTITION, self.owner


def paths(config: Config) -> dict[str, str]:
    """Each feed's path and each job's trigger, by owner."""
    markers = {owner: marker.text for owner, marker in config.markers().items()}
    return markers | {name: feed.path for name, feed in config.feeds.items()}


def record_new_paths(services: Services) -> list[Live]:
    """Returns the records of owners that have left the configuration."""
    now, wanted = services.now().replace(microsecond=0), paths(services.config)
    known = {live.owner: live for live in services.ledger.all(Live, PARTITION)}
    services.ledger.apply(
        Change(save=[Live(owner=owner, path=path, since=now, revision=known[owner].revision if owner in known else "")])
        for owner, path in wanted.items()
        if owner not in known or known[owner].path != path
    )
    return [live for owner, live in known.items() if owner not in wanted]


def live_since(services: Services, owner: str) -> datetime:
    live = services.ledger.get(Live, (PARTITION, owner))
    return live.since if live and live.path == paths(services.config).get(owner) else services.now()

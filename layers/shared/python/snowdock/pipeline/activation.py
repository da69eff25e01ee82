"""When each feed or trigger became active. Files that were in the bucket before then are left alone."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime

from snowdock.config.model import Config
from snowdock.ledger.activations import Activation, all_activations, stored_activation
from snowdock.ledger.store import Conflict
from snowdock.runtime.services import Services


def watched_paths(config: Config) -> dict[str, str]:
    """Each feed's path and each job's trigger, by owner."""
    markers = {owner: marker.text for owner, marker in config.markers().items()}
    return markers | {name: feed.path for name, feed in config.feeds.items()}


def record_activations(services: Services) -> list[Activation]:
    """Saves those that are new or changed. Gives the records of owners that are no longer in the configuration."""
    stored = {activation.owner: activation for activation in all_activations(services.ledger)}
    wanted = {owner: _as_configured(services, owner, stored.get(owner)) for owner in watched_paths(services.config)}
    with suppress(Conflict):  # another sweep is saving the same ones
        services.ledger.save_each(activation for owner, activation in wanted.items() if activation != stored.get(owner))
    return [activation for owner, activation in stored.items() if owner not in wanted]


def activation_of(services: Services, owner: str) -> Activation:
    return _as_configured(services, owner, stored_activation(services.ledger, owner))


def active_since(services: Services, owner: str) -> datetime:
    return activation_of(services, owner).since


def _as_configured(services: Services, owner: str, stored: Activation | None) -> Activation:
    """A path or marker that differs from the stored one becomes active now."""
    now, pattern = services.now().replace(microsecond=0), services.config.markers().get(owner)
    path, marker = watched_paths(services.config).get(owner, ""), pattern.text if pattern else ""
    activation = Activation(owner=owner, path=path, since=now, marker=marker, marker_since=now)
    if stored:
        activation.revision = stored.revision
        if stored.path == path:
            activation.since = stored.since
            activation.marker_since = stored.marker_since if stored.marker == marker else now
    return activation

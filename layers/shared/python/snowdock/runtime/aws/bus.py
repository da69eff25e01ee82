"""EventBridge."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict

from snowdock.chunks import chunks
from snowdock.errors import Transient
from snowdock.events import SOURCE, Event
from snowdock.runtime.aws.clients import Aws

LONGEST_MESSAGE = 6000  # ten events must stay under 1 MB together, and Slack shows no more


class EventBus:
    def __init__(self, aws: Aws, name: str) -> None:
        self._aws, self._name = aws, name

    def publish(self, events: Sequence[Event]) -> None:
        for chunk in chunks(events, 10):
            reply = self._aws.call("events", "put_events", Entries=[self._entry(event) for event in chunk])
            if reply["FailedEntryCount"]:
                raise Transient(f"EventBridge did not take {reply['FailedEntryCount']} events.")

    def _entry(self, event: Event) -> dict[str, str]:
        detail = asdict(event) | {"message": event.message[:LONGEST_MESSAGE], "fix": event.fix[:LONGEST_MESSAGE]}
        text = json.dumps(detail, default=str)
        return {"EventBusName": self._name, "Source": SOURCE, "DetailType": event.kind.value, "Detail": text}

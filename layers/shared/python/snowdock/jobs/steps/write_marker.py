"""Writes a trigger file for another system. Each upload starts that system's work, so it must not happen twice."""

from __future__ import annotations

from snowdock.config.service_steps import WriteMarker
from snowdock.config.step_settings import PLACEHOLDER
from snowdock.jobs.action import Action, Attempt, Done, OutcomeUnknown
from snowdock.jobs.aws_calls import locate, locate_output


class PutMarker(Action[WriteMarker]):
    def check(self) -> None:
        bucket, key = locate(self.services, PLACEHOLDER.sub("x", self.settings.key))
        next(bucket.pages(key), None)

    def start(self, attempt: Attempt) -> Done:
        bucket, key = locate_output(self.services, self.settings.key, attempt.variables)
        place, body = f"s3://{bucket.name}/{key}", attempt.variables.text(self.settings.body)
        earlier = bucket.head(key)
        attempt.notes.update(place=place, earlier=earlier.signature if earlier else None)
        attempt.record_launch()
        bucket.put(key, body.encode())
        return Done(place)

    def find(self, attempt: Attempt) -> Done | None:
        bucket, key = locate(self.services, attempt.notes["place"])
        if not (found := bucket.head(key)):
            raise OutcomeUnknown(f"The step was interrupted, and {key} is not there: its reader may have removed it.")
        return None if found.signature == attempt.notes["earlier"] else Done(f"s3://{bucket.name}/{key}")


ACTION = PutMarker

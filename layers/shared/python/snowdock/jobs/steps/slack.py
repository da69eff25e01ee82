"""Posts a message to Slack, through the notifier, which posts each event once."""

from __future__ import annotations

from snowdock.config.service_steps import SlackMessage
from snowdock.events import Event, EventType
from snowdock.jobs.action import Action, Attempt, Done
from snowdock.ledger.job_runs import VariableValue
from snowdock.pipeline.notifier.slack import SECRET


def _format_for_slack(value: VariableValue) -> str:
    return ", ".join(value) if isinstance(value, list) else value or ""


class PostMessage(Action[SlackMessage]):
    def check(self) -> None:
        self.services.secret(SECRET)

    def start(self, attempt: Attempt) -> Done:
        event = Event(
            kind=EventType.JOB_MESSAGE,
            id=attempt.key,
            job=attempt.job,
            subject=attempt.run,
            message=attempt.variables.text(self.settings.text, _format_for_slack),
            channel=attempt.variables.text(self.settings.channel),
        )
        self.services.bus.publish([event])
        return Done("Passed to the notifier")


ACTION = PostMessage

"""Turns events into Slack messages."""

from snowdock.notifying.notifier import notify
from snowdock.runtime.invocation import lambda_handler
from snowdock.services import NOTIFIER

handler = lambda_handler(__file__, NOTIFIER, on_message=notify)

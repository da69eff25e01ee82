"""Turns events into Slack messages."""

from snowdock.pipeline.notifier.main import handle_message
from snowdock.runtime.handler import lambda_handler
from snowdock.runtime.services import NOTIFIER

handler = lambda_handler(__file__, NOTIFIER, on_message=handle_message)

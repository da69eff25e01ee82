"""Holds a feed's files until their delivery is complete, and reports a missed deadline."""

from snowdock.pipeline.handshake.main import handle_message, tick
from snowdock.runtime.handler import lambda_handler
from snowdock.runtime.services import HANDSHAKE

handler = lambda_handler(__file__, HANDSHAKE, on_message=handle_message, on_invocation=tick)

"""Holds a feed's files until their delivery is complete, and reports a missed deadline."""

from snowdock.intake.deliveries.handshake import shake_hands, tick
from snowdock.runtime.invocation import lambda_handler
from snowdock.services import HANDSHAKE

handler = lambda_handler(__file__, HANDSHAKE, on_message=shake_hands, on_call=tick)

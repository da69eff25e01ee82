"""Loads a table's staged files in one transaction, with their audit rows."""

from snowdock.intake.loader import take_turn
from snowdock.runtime.invocation import lambda_handler
from snowdock.services import LOADER

handler = lambda_handler(__file__, LOADER, on_message=take_turn)

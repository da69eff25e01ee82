"""Loads a table's staged files in one transaction, with their audit rows."""

from snowdock.pipeline.loader.main import handle_message
from snowdock.runtime.handler import lambda_handler
from snowdock.runtime.services import LOADER

handler = lambda_handler(__file__, LOADER, on_message=handle_message)

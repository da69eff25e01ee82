"""Reads each file that lands and stages its rows. Invoked directly, it describes a file and loads nothing."""

from snowdock.pipeline.inspector.describe import describe_object
from snowdock.pipeline.inspector.main import handle_message
from snowdock.runtime.handler import lambda_handler
from snowdock.runtime.services import INSPECTOR

handler = lambda_handler(__file__, INSPECTOR, on_message=handle_message, on_invocation=describe_object)

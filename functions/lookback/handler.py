"""On a schedule, restarts stuck work and compares recent folders with the ledger."""

from snowdock.pipeline.lookback.main import handle_message
from snowdock.pipeline.lookback.sweep import sweep
from snowdock.runtime.handler import lambda_handler
from snowdock.runtime.services import LOOKBACK

handler = lambda_handler(__file__, LOOKBACK, on_message=handle_message, on_invocation=sweep)

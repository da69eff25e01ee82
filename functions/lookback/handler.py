"""On a schedule, restarts stuck work and compares recent folders with the ledger."""

from snowdock.intake.lookback import look_back
from snowdock.intake.sweep import sweep
from snowdock.runtime.invocation import lambda_handler
from snowdock.services import LOOKBACK

handler = lambda_handler(__file__, LOOKBACK, on_message=look_back, on_call=sweep)

"""Starts jobs, runs their steps, and follows each to its end."""

from snowdock.jobs.launcher import take_call, take_message
from snowdock.runtime.invocation import lambda_handler
from snowdock.services import LAUNCHER

handler = lambda_handler(__file__, LAUNCHER, on_message=take_message, on_call=take_call)

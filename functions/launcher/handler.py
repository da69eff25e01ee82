"""Starts jobs, runs their steps, and follows each to its end."""

from snowdock.jobs.launcher import handle_invocation, handle_message
from snowdock.runtime.handler import lambda_handler
from snowdock.runtime.services import LAUNCHER

handler = lambda_handler(__file__, LAUNCHER, on_message=handle_message, on_invocation=handle_invocation)

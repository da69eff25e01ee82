"""Reads each file that lands and stages its rows. Invoked directly, it describes a file and loads nothing."""

from snowdock.intake.describe import describe_object
from snowdock.intake.sightings import take_sighting
from snowdock.runtime.invocation import lambda_handler
from snowdock.services import INSPECTOR

handler = lambda_handler(__file__, INSPECTOR, on_message=take_sighting, on_call=describe_object)

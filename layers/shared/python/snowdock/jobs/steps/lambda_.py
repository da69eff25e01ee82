"""Invokes a Lambda function. Lambda keeps no record of a call, so one whose reply is lost cannot be found again."""

from __future__ import annotations

import json
from contextlib import suppress

from snowdock.config.service_steps import Lambda
from snowdock.jobs.action import Action, Attempt, Done, StepFailed
from snowdock.jobs.aws_calls import send_once
from snowdock.runtime.aws.clients import classifying_errors


class Invoke(Action[Lambda]):
    blocks = True

    def check(self) -> None:
        self.services.aws.call("lambda", "invoke", FunctionName=self.settings.function, InvocationType="DryRun")

    def start(self, attempt: Attempt) -> Done:
        settings = self.settings
        call = {
            "FunctionName": settings.function,
            "InvocationType": "RequestResponse" if settings.wait else "Event",
            "Payload": json.dumps(attempt.variables.fill(settings.payload)),
        }
        seconds = min(self.services.seconds_left * 0.97, (attempt.deadline - self.services.now()).total_seconds())
        if not settings.repeatable:
            attempt.record_launch()
        reply = send_once(self.services, "lambda", "invoke", max(seconds, 1), **call)
        request = reply["ResponseMetadata"].get("RequestId", "")
        if reply.get("FunctionError"):
            why = reply["FunctionError"]
            with suppress(ValueError, TypeError, KeyError), classifying_errors("lambda invoke"):
                error = json.load(reply["Payload"])
                why = ": ".join(filter(None, [error.get("errorType"), error["errorMessage"]]))
            raise StepFailed(f"{settings.function} failed in request {request}: {why}", component=settings.function)
        return Done(f"Request {request} {'succeeded' if settings.wait else 'was accepted'}")


ACTION = Invoke

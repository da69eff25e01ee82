"""Three ways to launch Matillion: ETL's REST API, ETL's SQS listener, and the Data Productivity Cloud."""

from __future__ import annotations

from snowdock.config.service_steps import Matillion
from snowdock.jobs.action import Action
from snowdock.jobs.steps.matillion.cloud import RunPipeline
from snowdock.jobs.steps.matillion.etl import RunEtlJob
from snowdock.jobs.steps.matillion.listener import QueueEtlJob
from snowdock.runtime.services import Services


def _choose(services: Services, settings: Matillion, job: str) -> Action[Matillion]:
    if settings.queue:
        return QueueEtlJob(services, settings, job)
    if settings.pipeline:
        return RunPipeline(services, settings, job)
    return RunEtlJob(services, settings, job)


ACTION = _choose

"""Matillion's three ways in: ETL's REST API, ETL's SQS listener, and the Data Productivity Cloud."""

from __future__ import annotations

from snowdock.config.service_steps import Matillion
from snowdock.jobs.action import Action
from snowdock.jobs.steps.matillion.cloud import RunPipeline
from snowdock.jobs.steps.matillion.etl import RunEtlJob
from snowdock.jobs.steps.matillion.listener import QueueEtlJob
from snowdock.runtime.services import Services


def _choose(services: Services, settings: Matillion, job: str) -> Action[Matillion]:
    kind = QueueEtlJob if settings.queue else RunPipeline if settings.pipeline else RunEtlJob
    return kind(services, settings, job)


ACTION = _choose

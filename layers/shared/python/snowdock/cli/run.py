"""snowdock run"""

from __future__ import annotations

import secrets
import time
from typing import TYPE_CHECKING

import click

from snowdock.cli.options import changing_deployed_stack, json_option
from snowdock.cli.output import print_json, print_line
from snowdock.errors import Transient, UsageError

if TYPE_CHECKING:
    from snowdock.ledger.job_runs import Run
    from snowdock.runtime.services import Services

MAX_POLL_SECONDS = 5


@click.command("run")
@click.argument("job", required=False)
@click.option("--var", "pairs", multiple=True, metavar="NAME=VALUE", help="Set a variable. Repeat a name for a list.")
@click.option("--resume", metavar="RUN", help="Resume a failed run, from its failed step.")
@click.option("--wait", is_flag=True, help="Wait for the run to end, and exit with 1 if it failed.")
@json_option
@changing_deployed_stack
def command(
    services: Services, job: str | None, pairs: tuple[str, ...], resume: str | None, wait: bool, as_json: bool
) -> None:
    """Start a job in the deployed stack, or resume a run that failed.

    \b
    snowdock run transform --var target_table=CALLS --wait
    snowdock run --resume transform-3f9c0a1b2c4d5e6f
    """
    from snowdock.jobs.triggers import resume_run, start_run
    from snowdock.ledger.job_runs import Cause, RunStatus

    environment = services.config.environment
    if resume and (not job or resume.rpartition("-")[0] == job):
        run = resume_run(services, resume, _variables(pairs))
    elif job and not resume:
        run = start_run(services, job, _variables(pairs), Cause.COMMAND, secrets.token_hex())
    else:
        raise UsageError(f"Name a job, or a run with --resume. The jobs: {', '.join(services.config.jobs) or 'none'}.")
    if wait:
        print_line(f"{run.id} is queued. It goes on if you stop waiting.", err=True)
        run = _wait(services, run)
    if as_json:
        print_json(run.summary())
    else:
        print_line(f"{run.id} {run.status}")
        if run.error:
            print_line(f"{run.error}\nTo go on from there: snowdock run --resume {run.id} --environment {environment}")
    if run.status is RunStatus.FAILED:
        raise SystemExit(1)


def _variables(pairs: tuple[str, ...]) -> dict[str, object]:
    values: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise UsageError(f"--var {name} has no value. Write it as --var {name}=VALUE.")
        values.setdefault(name.lower(), []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def _wait(services: Services, run: Run) -> Run:
    from snowdock.ops.run_progress import describe_progress

    last_shown, pause = "", 0.2
    while not run.ended_at:
        time.sleep(pause := min(pause * 1.5, MAX_POLL_SECONDS))
        try:
            run = services.ledger.stored_or(run)
            progress = describe_progress(services.ledger, run)
        except Transient:
            continue
        if progress and progress != last_shown:
            print_line(last_shown := progress, err=True)
    return run

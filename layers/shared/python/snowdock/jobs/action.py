"""The interface between the runner and each kind of step: `Action`, what it is given, and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from typing import Any, ClassVar, Generic, TypeVar

from snowdock.config.step_settings import StepSettings, placeholders
from snowdock.config.steps import Step
from snowdock.errors import SnowdockError, Transient
from snowdock.jobs.variables import Variables
from snowdock.runtime.services import Services

S = TypeVar("S", bound=StepSettings)


@dataclass(frozen=True)
class StatementResult:
    """One SQL statement that a step ran. It gets an audit row of its own."""

    text: str
    result: str
    query_id: str = ""
    failed: bool = False


@dataclass(frozen=True)
class Done:
    result: str = ""
    """For the audit, as in "1,200 rows"."""
    link: str = ""
    statements: Sequence[StatementResult] = ()


@dataclass(frozen=True)
class Running:
    """The runner saves the notes, and calls `follow` in a while."""

    link: str = ""


class StepFailed(SnowdockError):
    """The step has failed. `component` is the part of the remote run that failed, such as a dbt model."""

    def __init__(
        self, message: str, *, component: str = "", link: str = "", statements: Sequence[StatementResult] = ()
    ):
        super().__init__(message)
        self.component, self.link, self.statements = component, link, statements


class OutcomeUnknown(StepFailed):
    """The step may or may not have run, and only a person can find out."""


class NotAccepted(Transient):
    """The service certainly did not act on the request, so it is safe to send it again after `seconds`."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One step of one run, for one item. A crash or a retry stays the same attempt; `--resume` makes a new one."""

    job: str
    run: str
    key: str
    """Unique to the attempt: 24 hex digits."""
    variables: Variables
    deadline: datetime
    notes: dict[str, Any]
    """What the step must remember between calls: a small amount of JSON, which is stored in the ledger."""
    record_launch: Callable[[], None]
    """Saves the notes. After a later crash or transient error, the runner calls `find` instead of `start`."""
    step_key: str = ""
    """Like `key`, but the same after `--resume`."""
    runs_alone: bool = True
    """No other item of the run is under way."""


class Action(ABC, Generic[S]):
    """The code of one kind of step.

    Each method may be called in a different Lambda invocation, so keep state in `attempt.notes`. Any of them may raise
    StepFailed, or raise Transient to be called again.
    """

    blocks: ClassVar[bool] = False
    """Whether `start` does the work itself, and so needs an invocation with nearly all of its time left."""

    def __init__(self, services: Services, settings: S, job: str = "") -> None:
        self.services, self.settings, self.job = services, settings, job

    def needs(self) -> set[str]:
        """The variables that the step uses."""
        return placeholders(self.settings.model_dump())

    @abstractmethod
    def check(self) -> None:
        """For `snowdock doctor`. Launches nothing, and raises a SnowdockError that says what to fix."""

    @abstractmethod
    def start(self, attempt: Attempt) -> Done | Running:
        """Calls `attempt.record_launch()` just before whatever must not happen twice. Earlier work may be repeated."""

    def find(self, attempt: Attempt) -> Done | Running | None:
        """Looks for the remote run after a launch whose reply was lost. None means that it is safe to `start` again."""
        raise OutcomeUnknown("The step was interrupted after it began, and its service cannot say whether it ran.")

    def follow(self, attempt: Attempt) -> Done | Running:
        """Polls the remote run. Needed if `start` or `find` can return Running."""
        raise NotImplementedError

    def cancel(self, attempt: Attempt) -> Sequence[StatementResult] | None:
        """Stops the remote run, once the step has timed out. Gives any statements that it ran."""


def action_of(services: Services, job: str, step: Step) -> Action[Any]:
    action: Action[Any] = import_module(f"snowdock.jobs.steps.{step.kind}").ACTION(services, step.settings, job)
    return action

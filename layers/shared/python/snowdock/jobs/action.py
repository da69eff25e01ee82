"""What the runner asks of each kind of step, and what it gives in return."""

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
class Statement:
    """Gets an audit row of its own."""

    text: str
    result: str
    query_id: str = ""
    failed: bool = False


@dataclass(frozen=True)
class Done:
    result: str = ""
    """For the audit, as in "1,200 rows"."""
    link: str = ""
    statements: Sequence[Statement] = ()


@dataclass(frozen=True)
class Running:
    """The runner saves the notes, and calls `follow` in a while."""

    link: str = ""


class StepFailed(SnowdockError):
    """The step has ended badly. `component` is the part of the remote run that failed, such as a dbt model."""

    def __init__(self, message: str, *, component: str = "", link: str = "", statements: Sequence[Statement] = ()):
        super().__init__(message)
        self.component, self.link, self.statements = component, link, statements


class OutcomeUnknown(StepFailed):
    """The step may or may not have run, and only a person can find out."""


class NotTaken(Transient):
    """The service surely did not act on the request, so it may be sent again after `seconds`."""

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
    """What the step must remember between calls, as a little JSON."""
    launching: Callable[[], None]
    """Saves the notes. From here on, a crash or a passing fault leads to `find` instead of `start`."""
    step_key: str = ""
    """Like `key`, but the same after `--resume`."""
    alone: bool = True
    """No other item of the run is under way."""


class Action(ABC, Generic[S]):
    """Each call may be in another invocation. Any of them may raise StepFailed, or Transient to be called again."""

    blocks: ClassVar[bool] = False
    """Whether `start` does the work itself, and so needs an invocation with nearly all of its time left."""

    def __init__(self, services: Services, settings: S, job: str = "") -> None:
        self.services, self.settings, self.job = services, settings, job

    def needs(self) -> set[str]:
        """The variables that the step uses."""
        return placeholders(self.settings.model_dump())

    @abstractmethod
    def check(self) -> None:
        """Launches nothing. Raises a SnowdockError that says what to mend."""

    @abstractmethod
    def start(self, attempt: Attempt) -> Done | Running:
        """Calls `attempt.launching()` just before whatever must not happen twice. All before that may be repeated."""

    def find(self, attempt: Attempt) -> Done | Running | None:
        """After a launch whose reply was lost. None means that it is safe to `start` again."""
        raise OutcomeUnknown("The step was cut off after it began, and its service cannot say whether it ran.")

    def follow(self, attempt: Attempt) -> Done | Running:
        raise NotImplementedError

    def cancel(self, attempt: Attempt) -> Sequence[Statement] | None:
        """Stops the remote run, once the step has timed out. Gives any statements that it ran."""


def action_of(services: Services, job: str, step: Step) -> Action[Any]:
    action: Action[Any] = import_module(f"snowdock.jobs.steps.{step.kind}").ACTION(services, step.settings, job)
    return action

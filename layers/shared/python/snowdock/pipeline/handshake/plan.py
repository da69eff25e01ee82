"""What a round of a delivery will do, and the one place where a doubt is either answered or becomes a question."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from snowdock.ledger.deliveries import Answer, Question
from snowdock.ledger.files import Arrival
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.pipeline.handshake.contents import Contents
from snowdock.words import listed

REPLACED = Outcome(
    FileStatus.SUPERSEDED,
    reason=ReasonCode.REPLACED_BEFORE_RELEASE,
    cause="A later upload took its place before its delivery was complete.",
)
ABANDONED = Outcome(
    FileStatus.SUPERSEDED,
    reason=ReasonCode.DELIVERY_ABANDONED,
    cause="Later files took its place before it had loaded.",
    notices=("It was not loaded.",),
)
DELETED = Outcome(
    FileStatus.SUPERSEDED,
    reason=ReasonCode.DELETED_BEFORE_RELEASE,
    cause="It was deleted before its delivery was complete.",
    notices=("It was not loaded.",),
)
DISCARDED = Outcome(FileStatus.SUPERSEDED, reason=ReasonCode.DELIVERY_DISCARDED, cause="It was discarded.")


def names(arrivals: Iterable[Arrival]) -> str:
    return listed(list(dict.fromkeys(arrival.key for arrival in arrivals)))


class Doubt(NamedTuple):
    question: Question
    earlier: list[Arrival]
    """What `replace` would leave out."""
    later: list[Arrival]


@dataclass
class Plan:
    contents: Contents
    files: list[Arrival] = field(default_factory=list)
    """What the delivery consists of, held or loaded already. An open question is taken as answered with `add`."""
    left_out: dict[str, Outcome] = field(default_factory=dict)
    """By load id, the held files that will not load."""
    to_reload: list[Arrival] = field(default_factory=list)
    """Loaded parts that must be read again, because their table is replaced."""
    to_withdraw: list[Arrival] = field(default_factory=list)
    """Loaded files whose rows are to be removed."""
    doubts: list[Doubt] = field(default_factory=list)
    offer: Question | None = None
    """A question that a plain release answers with `replace`, and that is therefore put in the deadline's message."""
    _early_answer_to: str = ""

    @property
    def question(self) -> Question | None:
        """The oldest that still matters. Later ones are asked in turn, since its answer may settle them."""
        keys, ids = {file.key for file in self.files}, {file.load_id for file in self.files}
        for question, earlier, later in self.doubts:
            if any(file.key in keys for file in earlier) and any(file.load_id in ids for file in (*earlier, *later)):
                return question
        return None

    def answer(self, doubt: Doubt, *, habit: str | None, default: Answer | None = None) -> Answer:
        """A person's answer, or else the default, or else the feed's habit. With none, the question is left open."""
        given, question = self.contents.delivery.answers, doubt.question
        if question.id in given:
            return given[question.id]
        if "" in given and self._early_answer_to in ("", question.id):
            self._early_answer_to = question.id
            return given[""]
        if default:
            self.offer = self.offer or question
            return default
        if not habit:
            self.doubts.append(doubt)
        return Answer(habit or Answer.ADD)

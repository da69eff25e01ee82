"""Gives each column one date order and one decimal mark, however its files were batched.

Files are read before they load, so the reader may have lacked a hint that the table, or another file of the batch, has
by now. A file is read again only if that hint differs both from what the reader was given and from what it chose. The
next read is given the hint, so reading again ends.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from snowdock.columns import LearnedHints
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, StagedFile
from snowdock.reading.options import option
from snowdock.reading.types.notation import READ_AS, Notation, reported_notations

ASSUMED = "assumed-"
"""STORED FORMAT. Before a hint's key: ambiguous values were loaded in this way, and no file has proved it yet."""
READ_AGAIN = Outcome(
    FileStatus.READ_AGAIN,
    reason=ReasonCode.TABLE_CHANGED,
    cause="another file has shown how its dates or numbers are written",
)
WORDS = {"dmy": "the day first", "mdy": "the month first", ".": "a decimal point", ",": "a decimal comma"}


@dataclass
class NotationCheck:
    hints: dict[str, str]
    """The table's learned hints once the files that pass have loaded."""
    rejected: dict[str, Outcome] = field(default_factory=dict)
    for_next_read: dict[str, str] = field(default_factory=dict)
    """The hints that the files to be read again need. Their evidence may be held with them, and so not yet loaded."""


def check_notations(learned: LearnedHints, files: Sequence[StagedFile], *, replaces: bool) -> NotationCheck:
    """`files` are oldest first. If they replace the table, what was assumed of its rows no longer matters."""
    check = NotationCheck({k: v for k, v in learned.items() if not (replaces and k.startswith(ASSUMED))})
    notations = {source.load_id: reported_notations(staged.learned_hints) for source, staged in files}
    first_proofs: dict[str, str] = {}
    deliveries: dict[str, list[StagedFile]] = defaultdict(list)
    for source, staged in files:
        deliveries[source.delivery or source.sent_with or source.load_id].append((source, staged))
        for column, notation in notations[source.load_id].items():
            if notation.proven and notation.hint_keys(column)[0] not in first_proofs:
                first_proofs |= notation.as_hints(column)
    for delivery in deliveries.values():
        shown: dict[str, str] = {}
        # A delivery is one export, so its proofs count for all of its parts, also for those that come before.
        for source, staged in delivery:
            proofs = {column: n for column, n in notations[source.load_id].items() if n.proven}
            outcomes = (_check_proof(check, shown, column, notation) for column, notation in proofs.items())
            if problems := list(filter(None, outcomes)):
                check.rejected[source.load_id] = max(problems, key=lambda outcome: outcome.status.is_final)
            else:
                _learn(check.hints, staged.learned_hints, proofs)
                shown |= {k: v for column, notation in proofs.items() for k, v in notation.as_hints(column).items()}
        for source, _ in delivery:
            for column, notation in notations[source.load_id].items():
                if not notation.proven:
                    _check_assumption(check, first_proofs, source, column, notation)
    return check


def _check_proof(check: NotationCheck, shown: LearnedHints, column: str, notation: Notation) -> Outcome | None:
    if (other := notation.hint_in(shown, column)) not in ("", notation.value):
        cause = f"another file of its delivery has {WORDS[other]}"
        return _refused(column, notation, cause, "Have the sender write every part in the same way.")
    if (other := notation.hint_in(_assumed(check.hints, column, notation), column)) not in ("", notation.value):
        cause = f"earlier files, whose values could be read either way, were loaded with {WORDS[other]}"
        fix = f"Correct the file. If it is right, set {option(notation.option)} and force those files to load again."
        return _refused(column, notation, cause, fix)
    if _must_read_again(check, check.hints, column, notation):
        return READ_AGAIN
    # A sender may change its notation, but an earlier file that is being read again must load under the old one first.
    return READ_AGAIN if notation.hint_in(check.for_next_read, column) not in ("", notation.value) else None


def _check_assumption(
    check: NotationCheck, first_proofs: LearnedHints, source: Source, column: str, notation: Notation
) -> None:
    key, _ = notation.hint_keys(column)
    if key in check.hints:
        known: LearnedHints = check.hints
    else:
        # A later file of another delivery may settle what could not be read. It never overrules what could, because
        # that would have loaded already had the two not shared a batch.
        known = _assumed(check.hints, column, notation) or ({} if notation.value else first_proofs)
    if _must_read_again(check, known, column, notation):
        check.rejected.setdefault(source.load_id, READ_AGAIN)
    elif notation.value and key not in check.hints:
        check.hints |= {ASSUMED + key: value for key, value in notation.as_hints(column).items()}


def _must_read_again(check: NotationCheck, hints: LearnedHints, column: str, notation: Notation) -> bool:
    if notation.hint_in(hints, column) in ("", notation.given, notation.value):
        return False
    keys = notation.hint_keys(column)
    if keys[0] not in check.for_next_read:  # if files need different hints, the oldest goes first
        check.for_next_read |= {key: hints[key] for key in keys if key in hints}
    return True


def _assumed(hints: LearnedHints, column: str, notation: Notation) -> dict[str, str]:
    return {key: hints[ASSUMED + key] for key in notation.hint_keys(column) if ASSUMED + key in hints}


def _learn(hints: dict[str, str], learned: LearnedHints, proofs: dict[str, Notation]) -> None:
    proven: dict[str, str] = {}
    for column, notation in proofs.items():
        value_key, separators_key = notation.hint_keys(column)
        proven |= notation.as_hints(column)
        if notation.option == "date_order" and hints.get(value_key) == notation.value:
            proven[separators_key] = "".join(sorted({*notation.separators, *hints.get(separators_key, "")}))
        if notation.hint_in(_assumed(hints, column, notation), column):
            del hints[ASSUMED + value_key], hints[ASSUMED + separators_key]
    hints |= {key: value for key, value in learned.items() if not key.startswith(READ_AS)} | proven


def _refused(column: str, notation: Notation, cause: str, fix: str) -> Outcome:
    cause = f'column "{column}" has {WORDS[notation.value]}, but {cause}'
    return Outcome(FileStatus.REFUSED, reason=ReasonCode.UNREADABLE, cause=cause, fix=fix)

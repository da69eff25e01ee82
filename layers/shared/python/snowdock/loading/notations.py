"""Gives each column one date order and one decimal mark, however its files were batched.

The reader reports the notation that it used, and on what basis. A file that shows another notation than its column has
is refused. A file that showed none is read again if more is known now than the reader was given. The next read is given
that, so reading again ends.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from snowdock.columns import LearnedHints
from snowdock.loading.audit import name_key
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, StagedFile, by_delivery
from snowdock.reading import hint_keys
from snowdock.reading.options import option
from snowdock.reading.types.notation import (
    READ_AS,
    WORDS,
    KnownNotation,
    Notation,
    either_setting,
    hint_keys_for,
    reported_notations,
)

ASSUMED = "assumed-"
"""STORED FORMAT. Before a hint's key: ambiguous values were loaded in this way, and no file has proved it yet."""
MANY, MAX_FILES_LISTED = "many", 3
READ_AGAIN = Outcome(
    FileStatus.READ_AGAIN,
    reason=ReasonCode.TABLE_CHANGED,
    cause="another file has shown how its dates or numbers are written",
)
DOUBTS = {
    "date_order": "dates that could be day-first or month-first",
    "decimal_mark": "numbers whose mark could be a decimal mark, a thousands mark or part of a list",
}


@dataclass
class NotationCheck:
    hints: dict[str, str]
    """The table's learned hints once the files that pass have loaded."""
    rejected: dict[str, Outcome] = field(default_factory=dict)
    for_next_read: dict[str, str] = field(default_factory=dict)
    """The hints that the files to be read again need. Their evidence may be held with them, and so not yet loaded."""


def check_notations(
    learned: LearnedHints, files: Sequence[StagedFile], removed: Collection[str] | None
) -> NotationCheck:
    """`files` are oldest first. `removed` names the files whose rows they replace, or is None for all of the rows."""
    check = NotationCheck(_without_rows_of(removed, learned, files))
    reports = {source.load_id: reported_notations(staged.learned_hints) for source, staged in files}
    # A delivery is one export, so what a part shows counts for the parts before it too. A file of a later delivery may
    # settle what could not be read, but never overrules what could: that would have loaded, had it come alone.
    turns = [(parts, bases) for parts in by_delivery(files) for bases in (("option", "shown"), ("taken",))]
    for parts, bases in (*turns, (files, ("open", "needed"))):
        for source, _ in parts:
            notations = {column: n for column, n in reports[source.load_id].items() if n.basis in bases}
            if problems := [outcome for item in notations.items() if (outcome := _check(check, *item))]:
                check.rejected.setdefault(source.load_id, max(problems, key=lambda outcome: outcome.status.is_final))
            elif source.load_id not in check.rejected:
                for column, notation in notations.items():
                    _learn(check.hints, source, column, notation, is_export=removed is None)
    for source, staged in files:
        own = {key for column, n in reports[source.load_id].items() for key in hint_keys_for(n.option, column)}
        check.hints |= {k: v for k, v in staged.learned_hints.items() if k not in own and not k.startswith(READ_AS)}
    return check


def _without_rows_of(
    removed: Collection[str] | None, learned: LearnedHints, files: Sequence[StagedFile]
) -> dict[str, str]:
    """Notes which notations no row depends on any more. An assumption goes with its rows."""
    hints, gone = dict(learned), set(map(_file_key, removed or ()))
    noted = reported_notations({key.removeprefix(ASSUMED): value for key, value in learned.items()})
    prefix = hint_keys.rests_on("")
    for column in (*noted, *(key.removeprefix(prefix) for key in learned if key.startswith(prefix))):
        key = hint_keys.rests_on(column)
        hints[key] = "" if removed is None else " ".join(n for n in hints.get(key, MANY).split() if n not in gone)
        if not hints[key]:
            hints.pop(ASSUMED + hint_keys.decimal_mark(column), None)
    return hints if files else dict(learned)


def _file_key(file: str) -> str:
    return name_key(file)[:12]


def _check(check: NotationCheck, column: str, notation: Notation) -> Outcome | None:
    keys, known = hint_keys_for(notation.option, column), KnownNotation.of(notation.option, column, check.hints)
    current = known.value or check.hints.get(ASSUMED + keys[0], "")
    if notation.basis == "option" or (notation.value and current in ("", notation.value)):
        return None
    if notation.basis == "shown":
        if not check.hints.get(hint_keys.rests_on(column), MANY):
            return None
    elif notation.given != known.summary:
        if keys[0] not in check.for_next_read:  # if files need different hints, the oldest goes first
            check.for_next_read |= {key: check.hints[key] for key in keys if key in check.hints}
        return READ_AGAIN
    if notation.basis == "open":
        return None
    if notation.basis == "needed":
        return _refused(
            column, f"{DOUBTS[notation.option]}, and nothing shows which", f"Set {either_setting(notation.option)}."
        )
    setting = option(notation.option, notation.value)
    if known.value:
        cause = f"{WORDS[notation.value]}, but other files have {WORDS[current]}"
        return _refused(column, cause, f"Correct the file. If it is right, load it with {setting}.")
    cause = f"earlier files, whose values could be read either way, were loaded with {WORDS[current]}"
    fix = f"Correct the file. If it is right, set {setting} and force those files to load again."
    return _refused(column, f"{WORDS[notation.value]}, but {cause}", fix)


def _learn(hints: dict[str, str], source: Source, column: str, notation: Notation, *, is_export: bool) -> None:
    (value_key, separators_key), rests_key = hint_keys_for(notation.option, column), hint_keys.rests_on(column)
    before, resting = hints.get(value_key, ""), set(hints.get(rests_key, "").split())
    if not notation.value:
        pass  # its rows are text for now, and will rest on the notation that converts them
    elif not notation.is_settled:
        hints |= {} if before else {ASSUMED + value_key: notation.value}
    elif before in ("", notation.value) or not resting:
        hints.pop(ASSUMED + value_key, None)
        if notation.basis != "taken" or not before:
            hints |= notation.as_hints(column)
        if is_export and before not in ("", notation.value):
            # Either export may be the odd one, so doubtful values are refused until another shows the notation again.
            hints[separators_key] = ""
    else:
        # An option has overruled the column's notation, so the same holds. This file's rows do not rest on it.
        hints[separators_key] = ""
        return
    resting.add(_file_key(source.file))
    hints[rests_key] = MANY if MANY in resting or len(resting) > MAX_FILES_LISTED else " ".join(sorted(resting))


def _refused(column: str, has: str, fix: str) -> Outcome:
    return Outcome(FileStatus.REFUSED, reason=ReasonCode.UNREADABLE, cause=f'column "{column}" has {has}', fix=fix)

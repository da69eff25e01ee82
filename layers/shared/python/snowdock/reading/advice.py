"""Tries the options that might settle a doubt about a file, so that its refusal names only those that work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from snowdock.errors import Refused, UsageError
from snowdock.reading.alternatives import Alternatives
from snowdock.reading.options import ReadOptions, options_text

_MAX_TRIALS = 12
_ASK_FOR_THE_TABLE = "Ask the sender for a file with just the table."


class DoubtfulLayout(Refused):
    """A refusal that other options may lift."""

    def __init__(
        self,
        cause: str,
        alternatives: Alternatives,
        *,
        fix: str = "",
        line: int | None = None,
        column: str | None = None,
        row_fix: str = "",
    ) -> None:
        """`fix` comes before the advice. `row_fix`, which only a bad row has, comes after it."""
        super().__init__(cause, fix=fix, line=line, column=column)
        self.alternatives, self.row_fix = alternatives, row_fix


def with_advice(refusal: Refused, options: ReadOptions, read: Callable[[ReadOptions], object]) -> Refused:
    """The refusal to show. `read` reads the file again, and raises Refused if the options given to it do not work."""
    if not (doubt := _doubt_behind(refusal)):
        return refusal
    tried = [options]

    def working(condition: str, changes: Mapping[str, Any]) -> Mapping[str, Any] | None:
        """These changes, with any more that the file needs under this condition. None if they do not work."""
        try:
            trial = replace(options, **changes)
            if trial in tried or len(tried) > _MAX_TRIALS:
                return None
            tried.append(trial)
            read(trial)
        except UsageError:
            return None
        except Refused as next_refusal:
            if not (later := _doubt_behind(next_refusal)):
                return None
            if condition in later.alternatives:
                return working(condition, {**changes, **later.alternatives[condition]})
            if later.line == refusal.line or later.fix:
                return None
            if later.row_fix and later.alternatives:  # a malformed row, which another option may mend
                more = next(iter(later.alternatives.values()))
                return None if more in doubt.alternatives.values() else working(condition, {**more, **changes})
            # Any other doubt is a separate question, and the next refusal will ask it.
            return None if later.row_fix else changes
        return changes

    found = [(condition, working(condition, changes)) for condition, changes in doubt.alternatives.items()]
    advice = [f"{condition}, set {options_text(changes)}." for condition, changes in found if changes]
    # With fewer than two options, one of the readings has none.
    otherwise = doubt.row_fix or ("" if refusal.fix or len(advice) >= min(2, len(found) or 1) else _ASK_FOR_THE_TABLE)
    if advice and otherwise:
        otherwise = f"Otherwise, {otherwise[0].lower()}{otherwise[1:]}"
    fix = " ".join(filter(None, [refusal.fix, *advice, otherwise]))
    return Refused(refusal.cause, fix=fix, line=refusal.line, column=refusal.column)


def _doubt_behind(error: BaseException | None) -> DoubtfulLayout | None:
    """A refusal is raised anew as it gains context, such as the name of an archive's member."""
    while isinstance(error, Refused) and not isinstance(error, DoubtfulLayout):
        error = error.__cause__
    return error if isinstance(error, DoubtfulLayout) else None

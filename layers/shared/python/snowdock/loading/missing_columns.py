"""Warns, once for each column, when a file lacks a column that earlier files had."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from snowdock.columns import Kind
from snowdock.loading.model import StagedFile
from snowdock.loading.table import Table
from snowdock.loading.table_state import TableState

MAX_NAMES = 10


def note_missing_columns(
    table: Table, state: TableState, files: Sequence[StagedFile]
) -> tuple[TableState, dict[str, str]]:
    """Returns the state that remembers these files' columns, and the warnings by load id."""
    if not any(staged.parts for _, staged in files):
        return state, {}
    earlier = state.sent_columns
    if earlier is None:
        # Each column of snowdock's own table came from a file. A user's table may have some that never did.
        earlier = [] if table.user_made else [name for name, kind in state.columns.items() if kind != Kind.UNTYPED]
    sent = dict.fromkeys(name for name in earlier if name in table.columns)
    reported = {name for name in state.reported_missing if name in sent}
    notices = {}
    for source, staged in files:
        if not staged.parts:
            continue
        names = dict.fromkeys(column.name for column in staged.columns)
        if missing := [name for name in sent if name not in names and name not in reported]:
            notices[source.load_id] = _notice(missing, [name for name in names if name not in sent])
            reported.update(missing)
        sent |= names
    return replace(state, sent_columns=list(sent), reported_missing=sorted(reported)), notices


def quoted_names(names: Sequence[str]) -> str:
    listed = ", ".join(f'"{name}"' for name in names[:MAX_NAMES])
    more = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
    return f"the column{'s' if len(names) > 1 else ''} {listed}{more}"


def _notice(missing: list[str], new: list[str]) -> str:
    rename = f" It is the first to have {quoted_names(new)}, so this is probably a rename." if new else ""
    return f"The file lacks {quoted_names(missing)}, which earlier files had.{rename} This is reported only once."

"""The one place that knows the ledger's earlier formats.

A record is migrated in memory when it is read, and is stored in the current format when it is next saved. So an
upgrade needs no downtime, and no pass over the table.

A stored field that is added, removed, renamed or given another meaning needs a migration; docs/development.md says
how. A step works on plain JSON and imports no record class, because those classes will go on changing.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from snowdock.errors import SetupFault
from snowdock.ledger.store import Address

FORMAT_VERSION = 2

Json = dict[str, Any]


def migrate(address: Address, version: int, record: Json) -> Json:
    check_not_later(version)
    for earlier in range(version, FORMAT_VERSION):
        record = STEPS[earlier](address, record)
    return record


def check_not_later(version: int) -> None:
    if version > FORMAT_VERSION:
        raise SetupFault(
            f"A later snowdock has written the ledger in format {version}, and this one knows formats up to"
            f" {FORMAT_VERSION}. Nothing was changed. Upgrade snowdock, and deploy it."
        )


# Format 1 to format 2.
#
# Format 1 left out each field that had its default, so the defaults of that time are written out here. It also had no
# states and no reason codes: they are worked out from the fields and the sentences that it did store.

_REASONS_BY_CAUSE = {
    "Its delivery was discarded\\.": "delivery_discarded",
    "Its delivery was never completed, and a later one took its place\\.": "delivery_abandoned",
    "It was deleted before its delivery was complete\\.": "deleted_before_release",
    "A later upload took its place before its delivery was complete\\.": "replaced_before_release",
    "This upload was overwritten or deleted before it could be read\\.": "upload_gone",
    "Its feed was removed from snowdock\\.yaml before it loaded\\.": "feed_removed",
    "this name has been loaded before, with other content": "mode_needed",
    'column ".*" of .* must become .*, but .*': "column_change_blocked",
    ".* needs the column .*, and snowdock does not alter .*, which it did not make": "lineage_column_missing",
    "an earlier version of the file must load first": "behind_earlier_version",
    "its delivery waits for .*": "delivery_blocked",
}
_COLUMN_CHANGE = re.compile(r'Column ".*" (was added to|of .* changed from) ', re.DOTALL)


def _filled(record: Json, defaults: Json, **new_names: str) -> Json:
    """The record with its defaults written out, and with fields renamed from each keyword to its value."""
    return {new_names.get(name, name): value for name, value in (defaults | record).items()}


def _nulls(*names: str) -> Json:
    return dict.fromkeys(names)


def _blanks(*names: str) -> Json:
    return dict.fromkeys(names, "")


def _zeros(*names: str) -> Json:
    return dict.fromkeys(names, 0)


def _falses(*names: str) -> Json:
    return dict.fromkeys(names, False)


def _nested(record: Json, **steps: Callable[[Json], Json]) -> Json:
    """Migrates the named fields, where they are not null."""
    return record | {name: step(record[name]) for name, step in steps.items() if record[name] is not None}


def _s3_object(old: Json) -> Json:
    return _filled(old, {"version": None, "mark": ""}, mark="archived_by")


def _outcome(old: Json) -> Json:
    new = _filled(
        old, _zeros("rows", "rejected_rows") | _blanks("cause", "fix") | {"notices": [], "component": "loader"}
    )
    # A refusal can quote the sender's text, so it is never matched against the sentences.
    causes = {} if new["status"] == "refused" else _REASONS_BY_CAUSE
    reason = next((code for cause, code in causes.items() if re.fullmatch(cause, new["cause"], re.DOTALL)), None)
    return new | {"reason": reason, "column_changes": list(filter(_COLUMN_CHANGE.match, new["notices"]))}


def _column(old: Json) -> Json:
    return _filled(old, _falses("required", "declared")) | {"type": _filled(old["type"], _zeros("precision", "scale"))}


def _staged(old: Json) -> Json:
    defaults = _nulls("rejects", "encoding") | {"read_against": "", "frozen": False}
    defaults |= {"decisions": {}, "notices": [], "memory": {}, "unpacked_sha256": ""}
    new = _filled(old, defaults, read_against="schema_digest", memory="learned_hints")
    return new | {"columns": list(map(_column, old["columns"]))}


def _latest_upload(old: Json) -> Json:
    new = _filled(old, {"count": 0, "seen": None, "etags": []}, count="arrival_count", seen="upload")
    return _nested(new, upload=_s3_object)


def _arrival(old: Json) -> Json:
    defaults = _nulls("day", "claimed_until", "staged", "read_at", "released_at", "waiting", "outcome")
    defaults |= _nulls("encoding", "closed_at") | _zeros("unfinished_reads", "reads", "round")
    defaults |= _blanks("last_fault", "sha256", "md5", "delivery", "release", "waiting_on", "moved_to")
    defaults |= _falses("force", "again", "direct", "needed", "audited")
    defaults |= _falses("chosen", "accepted", "is_sibling", "withdraws", "any_case", "asked", "unreadable")
    defaults |= _blanks("read_options")
    new = _filled(
        old,
        defaults,
        again="is_reload",
        direct="skips_handshake",
        last_fault="last_error",
        release="release_token",
        needed="required",
        waiting="blocked_by",
        waiting_on="blocked_settings_digest",
    )
    audited = new.pop("audited")
    if new["closed_at"]:
        new["state"] = "closed"
    elif audited:
        new["state"] = "audited"
    elif new["outcome"]:
        new["state"] = "decided"
    elif not new["staged"]:
        new["state"] = "unread"
    else:
        new["state"] = "blocked" if new["blocked_by"] else "staged"
    if new["state"] != "blocked":
        new["blocked_by"] = None
    return _nested(new, content=_s3_object, staged=_staged, blocked_by=_outcome, outcome=_outcome)


def _marker(old: Json) -> Json:
    return _filled(old, {"day": None, "problem": ""})


def _delivery(old: Json) -> Json:
    defaults = _nulls("day", "marker", "earlier_cutoff", "due_at", "told_at", "closed_at")
    defaults |= _falses("scoped", "listed", "forced", "discarded", "missed")
    defaults |= _zeros("older_files", "releases", "files") | {"round": 1, "release": "", "missing": []}
    new = _filled(old, defaults, told_at="reported_at")
    released, forced, discarded = new.pop("release"), new.pop("forced"), new.pop("discarded")
    if new["closed_at"]:
        new["state"] = "closed"
    else:
        new["state"] = "released" if released else "collecting"
    if discarded:
        new["override"] = "discard"
    else:
        new["override"] = "release" if forced else None
    earlier_cutoff, listed = new.pop("earlier_cutoff"), new.pop("listed")
    new |= {
        "earlier_cutoffs": [earlier_cutoff] if earlier_cutoff else [],
        "marker_is_new": bool(new["marker"]) and not new["closed_at"] and (new["round"] == 1 or not listed),
        "unkeyed_rounds": new["round"],
        "was_complete": False,
        "answers": {},
    }
    new |= _blanks("listed_for", "deleted_unsure") | _zeros("files_in_bucket", "countdown")
    new |= _nulls("question", "override_at", "wake_at", "quiet") | {
        "recent_keys": [],
        "held_keys": [],
        "deleted": [],
        "counted": [],
    }
    return _nested(new, marker=_marker)


def _manifest_page(old: Json) -> Json:
    return old | {"entries": [_filled(entry, _nulls("rows", "size", "checksum")) for entry in old["entries"]]}


def _lease(old: Json) -> Json:
    own_defaults: dict[str, Json] = {
        "table": {"session": "", "memory": {}, "loaded_at": None, "answered": {}},
        "feed": _nulls("wake_at", "calendar_since")
        | _blanks("last_delivery", "calendar")
        | {"exports": {}, "reconciled_generation": 0},
        "job": _nulls("wake_at"),
        "digests": {},
    }
    own_defaults["audit"] = own_defaults["table"]
    return _filled(
        old,
        _zeros("turn", "finished_turn", "deaths") | _nulls("held_until") | own_defaults[old["name"].partition("#")[0]],
        turn="generation",
        finished_turn="finished_generation",
        deaths="crash_count",
        memory="learned_hints",
        answered="finished_by_feed",
    )


def _with_event(old: Json) -> Json:
    defaults = _blanks("feed", "job", "subject", "message", "fix", "command", "channel") | {
        "notify": True,
        "data": {},
        "answers": {},
    }
    return old | {"event": _filled(old["event"], defaults)}


def _job_input(old: Json) -> Json:
    new = _filled(old, {"file": None, "delivery": "", "round": 0})
    return _nested(new | {"unkeyed_rounds": new["round"]}, file=_arrival)


def _run(old: Json) -> Json:
    defaults = _nulls("started_at", "ended_at", "items") | _blanks("error", "definition")
    defaults |= _zeros("resumes", "stage", "next_item") | {"given": {}, "status": "queued", "active": []}
    return _filled(old, defaults, given="variables", stage="group", items="iteration_count", next_item="next_iteration")


def _iteration(old: Json) -> Json:
    defaults = _blanks("item", "error", "link", "last_fault") | _zeros("resumes", "step", "faults")
    defaults |= _nulls("started_at", "look_at") | {"status": "running", "phase": "ready"}
    defaults |= {"variables": {}, "only": {}, "notes": {}}
    return _filled(
        old,
        defaults,
        stage="group",
        made_at="created_at",
        only="file_filter",
        look_at="poll_at",
        faults="error_count",
        last_fault="last_error",
    )


def _step_row(old: Json) -> Json:
    texts = _blanks("kind", "item", "result", "component", "link", "statement_text", "query_id")
    return _filled(old, texts | _nulls("statement_number"))


def _table_copy(old: Json) -> Json:
    new = _filled(old, _zeros("reads", "unfinished_reads") | _nulls("arrival", "outcome"), place="step_key")
    source, staged = new.pop("arrival") or (None, None)
    if new["outcome"]:
        state = "decided" if new["outcome"]["status"] == "waiting" else "audited"
    else:
        state = "staged" if staged else "unread"
    new |= {"state": state, "staged_from": source, "staged": staged, "blocked_by": None}
    source_defaults = _blanks("delivery", "sent_with") | _falses(
        "force", "chosen", "accepted", "withdraws", "any_case", "dated"
    )
    return _nested(new, staged_from=lambda old: _filled(old, source_defaults), staged=_staged, outcome=_outcome)


_FORMAT_1_BY_KEY: dict[str, Callable[[Json], Json]] = {
    "file head": _latest_upload,
    "file arrival": _arrival,
    "open": _arrival,
    "members": lambda old: _arrival(old) | {"keyed_by_round": False},
    "markers": _marker,
    "deliveries": _delivery,
    "delivered": _delivery,
    "release-requests": lambda old: _filled(
        old, {"discard": False, "answer": None, "question": "", "keeps_waiting": False}
    ),
    "manifest": _manifest_page,
    "days": lambda old: _filled(old, {"arrived_at": None, "missed": False}),
    "live": lambda old: _filled(old, _blanks("marker")),
    "lease": _lease,
    "loads": lambda old: _filled(old, {}, turn="generation"),
    "table-owners": lambda old: _filled(old, {}, feed="owner"),
    "episodes": lambda old: _filled(old, {"failing": {}, "mended": False, "returns": 0}),
    "problems": _with_event,
    "untold": _with_event,
    "window": lambda old: _filled(old, {"posted": [], "timer_set": False}),
    "handovers": _job_input,
    "run load": _job_input,
    "run run": _run,
    "run lane": _iteration,
    "step-rows": _step_row,
    "copies": _table_copy,
    "replacers": lambda old: _filled(old, {}, place="step_key"),
}
"""By how the partition key begins and, where a partition holds several kinds, the sort key. Others are unchanged."""


def _from_format_1(address: Address, record: Json) -> Json:
    partition, sort = (key.partition("#")[0] for key in address)
    step = _FORMAT_1_BY_KEY.get(partition) or _FORMAT_1_BY_KEY.get(f"{partition} {sort}")
    return step(record) if step else record


STEPS: dict[int, Callable[[Address, Json], Json]] = {1: _from_format_1}
"""Each takes a record of that format to the next one."""

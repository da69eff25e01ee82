"""In every mode but `replace`, works out which uploads a delivery adds to its tables. Nothing here reads or writes."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from snowdock.digest import digest
from snowdock.ledger.deliveries import Answer, Question
from snowdock.ledger.files import Arrival
from snowdock.pipeline.handshake.completeness import manifest_mismatch
from snowdock.pipeline.handshake.contents import Contents, latest_by_key
from snowdock.pipeline.handshake.plan import DELETED, REPLACED, Doubt, Plan, names

OVERWRITTEN = replace(REPLACED, notices=("It was not loaded.",))


def plan_additions(contents: Contents) -> Plan:
    plan = Plan(contents)
    _leave_out_what_is_gone(plan)
    plan.files = [*contents.loaded, *(a for a in contents.taken if a.load_id not in plan.left_out)]
    if contents.feed.mode != "merge":
        _check_for_a_rerun(plan)
    return plan


def _leave_out_what_is_gone(plan: Plan) -> None:
    """An upload that was deleted or overwritten before its delivery was complete was a first try, if that is plain."""
    contents, taken = plan.contents, plan.contents.taken
    if not taken:
        return
    first_uploads = {arrival.key: arrival.sent_at for arrival in reversed(taken) if not arrival.is_stuck}
    marked_at = contents.delivery.marker.at if contents.delivery.marker else taken[0].sent_at
    first_cutoff = min(contents.delivery.earlier_cutoffs, default=contents.cutoff)
    complete_at = first_cutoff or max([marked_at, *first_uploads.values()])
    if not contents.delivery.marker_is_new:
        complete_at = contents.delivery.override_at or complete_at
    gaps = [later.sent_at for earlier, later in pairwise(taken) if contents.is_gap(earlier, later)]
    next_upload: dict[str, Arrival] = {}
    in_doubt: dict[bool, list[Arrival]] = {False: [], True: []}  # by whether it may be of an earlier export
    for arrival in reversed(taken):
        later, next_upload[arrival.key] = next_upload.get(arrival.key), arrival
        entry = contents.entries.get(arrival.key)
        outlasted_deadline = any(arrival.sent_at < gap <= (later or taken[-1]).sent_at for gap in gaps)
        if later is None and not contents.is_deleted(arrival):
            continue
        if arrival.is_stuck or arrival.was_left_out or (later and (later.is_reload or later.sha256 == arrival.sha256)):
            plan.left_out[arrival.load_id] = REPLACED if later else DELETED
        elif outlasted_deadline and not (later and contents.feed.mode == "replace-file"):
            in_doubt[True].append(arrival)
        elif contents.is_deleted(arrival):
            plan.left_out[arrival.load_id] = DELETED
        elif contents.feed.mode == "replace-file" or (entry and manifest_mismatch(entry, arrival)):
            plan.left_out[arrival.load_id] = REPLACED
        elif later and later.sent_at > complete_at:
            continue  # the later one is a late file, as it would have been had this one loaded in time
        elif contents.describes_folder or contents.manifest:
            plan.left_out[arrival.load_id] = OVERWRITTEN
        else:
            in_doubt[False].append(arrival)
    for is_earlier_export, doubtful in in_doubt.items():
        when = "after its deadline" if is_earlier_export else "before its delivery was complete"
        if doubtful:
            question = Question(
                id=digest(*(arrival.load_id for arrival in doubtful)),
                text=f"The sender overwrote or deleted {names(doubtful)} {when}. It had not loaded.",
                meanings={Answer.ADD: "If its rows still count", Answer.REPLACE: "If it was only a first try"},
            )
            if plan.answer(Doubt(question, doubtful, []), habit=contents.feed.extra_files) is Answer.REPLACE:
                plan.left_out |= {a.load_id: DELETED if contents.is_deleted(a) else OVERWRITTEN for a in doubtful}


def _check_for_a_rerun(plan: Plan) -> None:
    """If loaded files have left the delivery's folder, and the sender goes on with it, it may be writing it again."""
    contents, latest = plan.contents, latest_by_key(plan.files).values()
    present = {file.sha256 for file in latest if not contents.is_deleted(file)}
    gone = [f for f in latest if f.closed_at and contents.is_deleted(f) and f.sha256 not in present]
    known = {member.sha256 for member in contents.loaded}
    new = [file for file in latest if not (file.closed_at or file.is_reload or file.sha256 in known)]
    if gone and (new or contents.delivery.marker_is_new):
        came = f"{names(new)} came" if new else "its marker came again"
        question = Question(
            id=digest(*sorted(file.load_id for file in gone)),
            text=f"The sender deleted {names(gone)} after it had loaded, and then {came}.",
            meanings={
                Answer.ADD: "To keep the rows of what was deleted",
                Answer.REPLACE: "To remove them, because the export was run again",
            },
        )
        if plan.answer(Doubt(question, gone, new), habit=contents.feed.extra_files) is Answer.REPLACE:
            plan.to_withdraw = gone

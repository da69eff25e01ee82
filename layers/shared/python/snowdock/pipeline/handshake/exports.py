"""Under `replace`, works out which files make up each table's export. Nothing here reads or writes.

It starts from the export that was loaded last, and goes through the held files batch by batch. A batch is what the
sender sent in one go. It either adds to the export so far or replaces it, and if that is not plain, a person is asked.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from itertools import chain, pairwise

from snowdock.config.waiting import Expected
from snowdock.digest import digest
from snowdock.ledger.deliveries import Answer, Question
from snowdock.ledger.files import Arrival
from snowdock.loading.model import TableName
from snowdock.loading.modes import UNCHANGED
from snowdock.loading.order import passed_over
from snowdock.pipeline.handshake.contents import Contents, by_time, latest_by_key
from snowdock.pipeline.handshake.plan import ABANDONED, DELETED, DISCARDED, REPLACED, Doubt, Plan, names

MEANINGS = {
    Answer.ADD: "If they are parts of one export",
    Answer.REPLACE: "If the later take the place of the earlier",
    Answer.DISCARD: "If what came was a mistake",
}
MEANINGS_OF_COPIES = {Answer.ADD: "To load their rows once for each copy", Answer.REPLACE: "To load their rows once"}
HABITS_OF_COPIES = {"load": Answer.ADD, "skip": Answer.REPLACE, None: None}

Export = dict[str, Arrival]
"""By key."""


def plan_export(contents: Contents) -> Plan:
    plan, tables, keys = Plan(contents), {m.table for m in contents.loaded}, {m.key for m in contents.loaded}
    # Forcing a whole feed reloads each table's export, and none of the files that it displaced.
    displaced = (a for a in contents.taken if a.force and not a.chosen and a.table in tables and a.key not in keys)
    plan.left_out = {arrival.load_id: REPLACED for arrival in displaced}
    sent = [arrival for arrival in contents.taken if not (arrival.is_sibling or arrival.load_id in plan.left_out)]
    # Of several dates behind one trigger, a table gets only the latest.
    newest = {a.table: a for a in sorted(sent, key=lambda a: (not contents.is_deleted(a), a.order))}
    for arrival in sent:
        if arrival.day != newest[arrival.table].day and not contents.is_deleted(arrival):
            plan.left_out[arrival.load_id] = passed_over(arrival.order, newest[arrival.table].order)
    sent = [arrival for arrival in sent if arrival.day == newest[arrival.table].day]
    loaded = [member for member in contents.loaded if member.day == newest.get(member.table, member).day]

    export = {member.key: member for member in loaded if not contents.is_deleted(member)}
    if not contents.follows_manifest and contents.manifest:
        export = {key: member for key, member in export.items() if member.sha256 or key in contents.entries}
    if contents.entries and contents.delivery.marker_is_new and not contents.is_chosen:
        export = {key: member for key, member in export.items() if key in contents.entries}
    if contents.follows_manifest:
        export = {key: member for key, member in export.items() if member.delivery == contents.delivery.id}
        export |= latest_by_key(a for a in sent if not contents.is_deleted(a) and a.key in contents.entries)
    else:
        _ask_about_deleted_parts(plan, export, loaded, sent)
        _apply_batches(plan, export, loaded, sent)
    _compare_with_loaded(plan, export, loaded)
    return plan


def _batches(contents: Contents, sent: list[Arrival]) -> list[list[Arrival]]:
    if contents.expected and contents.undated:
        return contents.sets(sent)
    batches = [sent[:1]]
    for earlier, later in pairwise(sent):
        pause = not contents.feed.wait_for and later.sent_at - earlier.sent_at > contents.settle
        if pause or _trigger_between(contents, earlier, later) or contents.is_gap(earlier, later):
            batches.append([])
        batches[-1].append(later)
    return batches


def _trigger_between(contents: Contents, earlier: Arrival, later: Arrival) -> bool:
    cutoffs = (*contents.delivery.earlier_cutoffs, contents.cutoff)
    return any(cutoff and earlier.sent_at <= cutoff < later.sent_at for cutoff in cutoffs)


def _apply_batches(plan: Plan, export: Export, loaded: list[Arrival], sent: list[Arrival]) -> None:
    contents, burst_id = plan.contents, ""
    deleted = {member.sha256 for member in loaded if contents.is_deleted(member)} - {""}
    deleted_while_held: set[str] = set()
    for batch in _batches(contents, sent):
        files = latest_by_key(arrival for arrival in batch if not contents.is_deleted(arrival))
        # A file that has only been renamed is not new.
        new = [file for key, file in files.items() if key not in export and file.sha256 not in deleted]
        may_be_of_earlier_batch = bool(new) and all(file.sha256 in deleted_while_held for file in new)
        deleted_while_held |= {arrival.sha256 for arrival in batch if contents.is_deleted(arrival)}
        if not files:
            continue
        earlier = _rivals(contents, export, files)
        # With no marker, files that come close together may belong together. One answer then covers them all.
        together = not contents.feed.marker and any(
            abs(batch[0].sent_at - f.sent_at) <= contents.settle for f in earlier
        )
        burst_id = burst_id if together and burst_id else digest(batch[0].load_id)
        answer = _plain_meaning(contents, export, files, new, earlier, together=together) if earlier else Answer.ADD
        if answer is None or (earlier and may_be_of_earlier_batch):
            in_doubt = new or list(files.values())
            one_answer = together or (contents.expected and not contents.undated)
            question = Question(
                id=burst_id if one_answer else digest(burst_id, "after"),
                text=f"{names(in_doubt)} came after {names(earlier)}, and could add to that or replace it.",
                meanings=MEANINGS,
            )
            # A date's first export may simply be slow, so no habit takes the parts before a pause away.
            is_pause = not contents.undated and _before_same_trigger(contents, earlier, batch[0])
            habit = None if is_pause and contents.feed.extra_files == "replace" else contents.feed.extra_files
            default = _default_on_release(contents, earlier, together=together)
            answer = plan.answer(Doubt(question, earlier, in_doubt), habit=habit, default=default)
            if answer is Answer.DISCARD:
                _remove(files, in_doubt)
                plan.left_out |= {file.load_id: DISCARDED for file in in_doubt}
        if answer is Answer.REPLACE:
            _remove(export, earlier)
        versions = _versions(contents, files, burst_id)
        if versions and plan.answer(versions, habit=contents.feed.extra_files) is Answer.REPLACE:
            _remove(files, versions.earlier)
        export |= files
        copies = _copies(export, files, burst_id)
        if copies and plan.answer(copies, habit=HABITS_OF_COPIES[contents.feed.duplicates]) is Answer.REPLACE:
            _remove(export, copies.earlier)


def _before_same_trigger(contents: Contents, earlier: list[Arrival], first: Arrival) -> bool:
    last = max(earlier, key=lambda file: file.sent_at)
    return bool(contents.trigger) and not last.closed_at and not _trigger_between(contents, last, first)


def _ask_about_deleted_parts(plan: Plan, export: Export, loaded: list[Arrival], sent: list[Arrival]) -> None:
    """Only a marker for the folder says that a deleted part is withdrawn. Otherwise it may have been cleaned up."""
    contents = plan.contents
    if contents.describes_folder or contents.manifest or (contents.expected and contents.undated):
        return
    resent = [file for file in sent if not contents.is_deleted(file)]
    keys, checksums, tables = {f.key for f in resent}, {f.sha256 for f in resent}, {f.table for f in resent}
    gone = [
        m
        for m in loaded
        if contents.is_deleted(m) and m.table in tables and not (m.key in keys or m.sha256 in checksums)
    ]
    if gone and keys <= {member.key for member in loaded}:
        question = Question(
            id=digest(*(member.load_id for member in gone)),
            text=f"{names(resent)} came again, and {names(gone)}, of the same export, has been deleted.",
            meanings={Answer.ADD: "If that was only a clean-up", Answer.REPLACE: "If it was withdrawn"},
        )
        if plan.answer(Doubt(question, gone, resent), habit=contents.feed.extra_files) is Answer.ADD:
            export |= {member.key: member for member in gone}


def _remove(export: Export, files: list[Arrival]) -> None:
    for file in files:
        del export[file.key]


def _rivals(contents: Contents, export: Export, files: Export) -> list[Arrival]:
    """The earlier files that a batch may replace, though it lacks their names."""

    def place(file: Arrival) -> Hashable:
        """Its table and, in a dated list of files, its entry."""
        return file.table, tuple(wanted.matches(file.key) for wanted in contents.expected if not contents.undated)

    places = set(map(place, files.values()))
    whole_sets = contents.expected and contents.undated  # an unfinished set is in doubt whatever its tables
    others = (file for key, file in export.items() if key not in files)
    return [file for file in others if place(file) in places or (whole_sets and not file.closed_at)]


def _plain_meaning(
    contents: Contents, export: Export, files: Export, new: list[Arrival], earlier: list[Arrival], *, together: bool
) -> Answer | None:
    """What a batch does to the `earlier` files, whose names it lacks. None if the sender may have meant either."""
    delivery, known = contents.delivery, {file.sha256 for file in export.values()}
    renamed = {key for key in files if key not in export} - {file.key for file in new}
    repeats = all(file.sha256 in known or key in renamed for key, file in files.items())
    if any(file.closed_at and not file.required for file in earlier) and any(f.chosen for f in files.values()):
        return None  # they were passed over together, before anyone had said how they belong together
    if not new and any(map(contents.is_deleted, earlier)):
        return Answer.ADD  # a person has said that it was only cleaned up, or is being asked
    if not new and any(file.is_reload or (key in export and export[key].is_stuck) for key, file in files.items()):
        return Answer.ADD  # a replay, or the correction of a refused file
    if (
        contents.cutoff
        and not delivery.marker_is_new
        and all(f.sent_at <= contents.cutoff and not f.chosen for f in files.values())
    ):
        return Answer.ADD  # a slow upload that began before the trigger
    if {file.sha256 for file in earlier} <= {file.sha256 for file in files.values() if not file.is_stuck}:
        return Answer.REPLACE  # everything is there again, under new names
    if not contents.undated or (contents.describes_folder and not contents.feed.archive):
        if not new:
            return Answer.ADD
        is_next_snapshot = not (contents.feed.wait_for or together or contents.feed.extra_files)
        return Answer.REPLACE if is_next_snapshot and len(earlier) == 1 else None

    # Only time tells one export from the next. So a batch is a new export, unless something says otherwise.
    if contents.expected or contents.manifest:
        return Answer.REPLACE if contents.expected and contents.is_full(files.values()) and not together else None
    if together or _before_same_trigger(contents, earlier, by_time(files.values())[0]):
        return None
    if repeats:
        return None if new or contents.feed.archive else Answer.ADD
    return Answer.REPLACE if len(new) == len(files) or (contents.trigger and contents.feed.archive) else None


def _default_on_release(contents: Contents, earlier: list[Arrival], *, together: bool) -> Answer | None:
    """An undated list of files is never completed from the last export, unless a person says so."""
    lists_files = contents.expected or contents.manifest
    from_last_export = all(file.closed_at and file.delivery != contents.delivery.id for file in earlier)
    is_next_set = together and contents.is_full(contents.taken)
    if lists_files and from_last_export and not (is_next_set or Answer.ADD in contents.delivery.answers.values()):
        return Answer.REPLACE
    return None


def _versions(contents: Contents, files: Export, burst_id: str) -> Doubt | None:
    """If a batch has more files than are expected, the earlier ones may be versions of the later."""
    counted = [wanted for wanted in contents.expected if not wanted.quiet]
    rivals: dict[tuple[TableName, Expected | None], list[Arrival]] = defaultdict(list)
    for file in by_time(files.values()):
        for wanted in counted if contents.feed.wait_for else [None]:
            if wanted is None or (wanted.matches(file.key) and not file.is_stuck):
                rivals[file.table, wanted].append(file)
    surplus = {f.key: f for (_, wanted), alike in rivals.items() for f in alike[: -(wanted.count if wanted else 1)]}
    in_doubt = [file for alike in rivals.values() if alike[0].key in surplus for file in alike]
    if not in_doubt:
        return None
    text = f"{names(in_doubt)} came together, and could be parts of one export or versions of it."
    meanings = {answer: MEANINGS[answer] for answer in (Answer.ADD, Answer.REPLACE)}
    return Doubt(Question(id=burst_id, text=text, meanings=meanings), list(surplus.values()), in_doubt)


def _copies(export: Export, files: Export, burst_id: str) -> Doubt | None:
    """The files of a batch that have the same rows as another part of the export."""
    first: dict[tuple[TableName, str], Arrival] = {}
    pairs = []
    for file in sorted(export.values(), key=lambda file: (file.key in files, file.sent_at, file.key)):
        original = first.setdefault((file.table, file.sha256), file)
        if original is not file and file.key in files and file.staged and file.staged.rows:
            pairs.append((original, file))
    if not pairs:
        return None
    text = f"{names(chain(*pairs))} are in one export, and are copies of each other."
    question = Question(id=digest(burst_id, "copies"), text=text, meanings=MEANINGS_OF_COPIES)
    return Doubt(question, [copy for _, copy in pairs], [original for original, _ in pairs])


def _compare_with_loaded(plan: Plan, export: Export, loaded: list[Arrival]) -> None:
    """A table whose export has changed needs all of its parts again. Any other is left alone."""
    contents = plan.contents
    before = {(member.table, member.key, member.sha256) for member in loaded if member.sha256}
    after = {(file.table, file.key, file.sha256) for file in export.values()}
    changed = {table for table, _, _ in before ^ after} | {file.table for file in contents.taken if file.force}
    if not (contents.delivery.marker_is_new and (contents.describes_folder or contents.manifest)):
        changed &= {file.table for file in export.values() if not file.closed_at}  # a deletion alone changes nothing
    siblings = latest_by_key(arrival for arrival in contents.taken if arrival.is_sibling)
    plan.files = [siblings.get(key, f) if f.closed_at and f.table in changed else f for key, f in export.items()]
    plan.to_reload = [file for file in plan.files if file.closed_at and file.table in changed]
    left_alone = {file.table for file in plan.files if file.closed_at} - changed
    in_export, latest = {file.load_id for file in plan.files}, latest_by_key(contents.taken)
    for arrival in contents.taken:
        if arrival.load_id in in_export:
            if arrival.table in left_alone:
                plan.left_out[arrival.load_id] = UNCHANGED
        elif arrival.is_sibling or latest[arrival.key] is not arrival:
            plan.left_out.setdefault(arrival.load_id, REPLACED)
        else:
            plan.left_out.setdefault(arrival.load_id, DELETED if contents.is_deleted(arrival) else ABANDONED)

"""Under `replace`, works out which files make up each table's export. Nothing here reads or writes.

It starts from the export that was loaded last, and goes through the held files batch by batch. A batch is what the
sender sent in one go. It either adds to the export so far or replaces it, and if that is not plain, a person is asked.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain, pairwise

from snowdock.config.waiting import Expected
from snowdock.digest import digest
from snowdock.ledger.deliveries import Answer, Question
from snowdock.ledger.files import Arrival
from snowdock.loading.model import TableName
from snowdock.loading.modes import UNCHANGED
from snowdock.loading.order import passed_over
from snowdock.pipeline.handshake.contents import Contents, by_time, latest_by_key
from snowdock.pipeline.handshake.plan import ABANDONED, DELETED, REPLACED, Plan, names

MEANINGS = {
    Answer.ADD: "If they are parts of one export",
    Answer.REPLACE: "If the later take the place of the earlier",
    Answer.DISCARD: "If what came was a mistake",
}
MEANINGS_OF_COPIES = {Answer.ADD: "To load their rows once for each copy", Answer.REPLACE: "To load their rows once"}

Export = dict[str, Arrival]
"""By key."""


def plan_export(contents: Contents) -> Plan:
    plan, sent = Plan(contents), [arrival for arrival in contents.taken if not arrival.is_sibling]
    # Of several dates behind one trigger, a table gets only the latest.
    newest = {a.table: a for a in sorted(sent, key=lambda a: (not contents.is_deleted(a), a.order))}
    for arrival in sent:
        if arrival.day != newest[arrival.table].day and not contents.is_deleted(arrival):
            plan.left_out[arrival.load_id] = passed_over(arrival.order, newest[arrival.table].order)
    sent = [arrival for arrival in sent if arrival.day == newest[arrival.table].day]
    loaded = [member for member in contents.loaded if member.day == newest.get(member.table, member).day]

    export = {member.key: member for member in loaded if not contents.is_deleted(member)}
    if contents.entries and contents.delivery.marker_is_new:
        export = {key: member for key, member in export.items() if key in contents.entries}
    if contents.follows_manifest:
        export = {key: member for key, member in export.items() if member.delivery == contents.delivery.id}
        export |= latest_by_key(a for a in sent if not contents.is_deleted(a) and a.key in contents.entries)
    else:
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
            answer = plan.answer(question, earlier, in_doubt, _default_on_release(contents, earlier, together=together))
            if answer is Answer.DISCARD:
                _remove(files, in_doubt)
        for question, surplus in _surplus(contents, files, burst_id):
            if plan.answer(question, surplus, list(files.values())) is Answer.REPLACE:
                _remove(files, surplus)
        if answer is Answer.REPLACE:
            _remove(export, earlier)
        export |= files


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
    if not new and any(file.is_reload or (key in export and export[key].is_stuck) for key, file in files.items()):
        return Answer.ADD  # a replay, or the correction of a refused file
    if contents.cutoff and not delivery.marker_is_new and all(f.sent_at <= contents.cutoff for f in files.values()):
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
    first, last = min(files.values(), key=lambda file: file.sent_at), max(earlier, key=lambda file: file.sent_at)
    if together or (contents.trigger and not last.closed_at and not _trigger_between(contents, last, first)):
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


def _surplus(contents: Contents, files: Export, burst_id: str) -> Iterator[tuple[Question, list[Arrival]]]:
    """The files of one batch that later ones may replace: those beyond the number expected, and then exact copies."""
    counts = {wanted: wanted.count for wanted in contents.expected if not wanted.quiet}
    rivals: dict[tuple[TableName, Expected | None], list[Arrival]] = defaultdict(list)
    for file in by_time(files.values()):
        for wanted in counts if contents.feed.wait_for else [None]:
            if wanted is None or (wanted.matches(file.key) and not file.is_stuck):
                rivals[file.table, wanted].append(file)
    surplus = {f.key: f for (_, wanted), alike in rivals.items() for f in alike[: -(wanted.count if wanted else 1)]}
    if surplus:
        in_doubt = (file for alike in rivals.values() if alike[0].key in surplus for file in alike)
        text = f"{names(in_doubt)} came together, and could be parts of one export or versions of it."
        meanings = {answer: MEANINGS[answer] for answer in (Answer.ADD, Answer.REPLACE)}
        yield Question(id=burst_id, text=text, meanings=meanings), list(surplus.values())

    by_content: dict[tuple[TableName, str], list[Arrival]] = defaultdict(list)
    for file in by_time(files.values()):
        if file.staged and file.staged.rows and contents.feed.duplicates != "load":
            by_content[file.table, file.staged.unpacked_sha256 or file.sha256].append(file)
    if copies := [alike for alike in by_content.values() if len(alike) > 1]:
        text = f"{names(chain(*copies))} are in one export, and are copies of each other."
        question = Question(id=digest(burst_id, "copies"), text=text, meanings=MEANINGS_OF_COPIES)
        yield question, [file for alike in copies for file in alike[:-1]]


def _compare_with_loaded(plan: Plan, export: Export, loaded: list[Arrival]) -> None:
    """A table whose export has changed needs all of its parts again. Any other is left alone."""
    contents = plan.contents
    before = {(member.table, member.key, member.sha256) for member in loaded}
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

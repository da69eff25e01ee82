"""Whether a delivery is complete and, if it is not, exactly what it lacks. Nothing here reads or writes."""

from __future__ import annotations

from dataclasses import dataclass, field

from snowdock.ledger.files import Arrival
from snowdock.ledger.manifests import ManifestEntry
from snowdock.pipeline.handshake.contents import Contents, latest_by_key
from snowdock.reading.result import count_bad_rows
from snowdock.words import counted


@dataclass
class Missing:
    things: list[str] = field(default_factory=list)
    """In words for a person. The delivery is complete if this is empty."""
    files: int = 0
    """At least this many files must still come, or 0 if only a marker or a person can help."""
    entries: tuple[str, ...] = ()
    """The entries of `files` that those files must match."""


def missing_marker(contents: Contents, later: list[Arrival], *, is_rerun: bool) -> Missing:
    """`later` has the feed's files that wait for the next marker."""
    delivery, marker = contents.delivery, contents.delivery.marker
    if contents.overridden or not contents.feed.marker:
        return Missing()
    if marker is None:
        return Missing([f"the {'trigger' if contents.trigger else 'manifest'} {contents.feed.marker.text}"])
    if marker.problem:
        return Missing([f"a corrected {marker.key} ({marker.problem})"])
    if delivery.older_files and (contents.has_own_scope or contents.must_account_for_folder):
        older = f"{counted(delivery.older_files, 'file')} in its folder from before the feed was deployed or changed"
        return Missing([f"{older} (`snowdock backfill`, or have the whole export sent again)"], files=1)
    if delivery.deleted_unsure:
        return Missing([f"a new trigger, since {delivery.deleted_unsure} has been deleted, perhaps after the last one"])
    if (
        contents.cutoff
        and contents.held
        and all(arrival.sent_at > contents.cutoff for arrival in contents.held)
        and not contents.has_own_scope
    ):
        return Missing([f"the trigger {contents.feed.marker.text}"])
    if contents.cutoff and (contents.replaces or is_rerun):
        # The sender seems to be writing the export again, and has not said yet that it is done.
        keys, days = {file.key for file in (*contents.taken, *contents.loaded)}, {file.day for file in contents.taken}
        late = [file for file in contents.uploads if file.sent_at > contents.cutoff]
        if (
            contents.has_own_scope
        ):  # there a correction that it waits for needs no trigger, and nor do parts that are expected
            stuck = {file.key for file in contents.taken if file.is_stuck}
            adds = contents.feed.extra_files == "add" and not any(map(contents.is_deleted, contents.loaded))
            late = [file for file in late if not (adds or file.key in stuck)]
        # `grace` is for a part that is slow. One that is written once more after the trigger starts a rewrite.
        before = {a.key: a.sha256 for a in contents.uploads if a.sent_at <= marker.at and not a.is_stuck and a.sha256}
        if contents.describes_folder and contents.feed.extra_files != "add":
            late += [
                a
                for a in contents.uploads
                if a.sent_at > marker.at and a.sha256 and before.get(a.key, a.sha256) != a.sha256
            ]
        late += [file for file in later if file.key in keys or (contents.describes_folder and file.day in days)]
        if late:
            return Missing([f"a new trigger, since {late[0].key} came after the last one"])
    return Missing()


def missing_files(contents: Contents, files: list[Arrival]) -> Missing:
    """A file that has not been read yet counts as good."""
    if contents.overridden:
        return Missing()
    latest = latest_by_key(file for file in files if not file.closed_at or file.delivery == contents.delivery.id)
    if contents.follows_manifest:
        things = [lack for key, entry in contents.entries.items() if (lack := _lack(contents, entry, latest.get(key)))]
        missing = Missing(things, len(things))
    elif contents.expected:
        missing = _missing_from_list(contents, list(latest.values()))
    else:
        stuck = [file for file in latest.values() if file.is_stuck and contents.feed.is_all_or_nothing]
        # With no handshake to wait for, a refused file that is an export by itself simply ends.
        is_alone = not contents.feed.wait_for and all(file.is_bad for file in latest.values())
        missing = Missing([] if is_alone else list(map(_correction_of, stuck)), 1)
    if contents.held and not contents.taken and not missing.things:
        lacks = (
            _correction_of(a) if a.is_stuck and contents.trigger else f"a manifest that lists {a.key}"
            for a in contents.held
        )
        return Missing(list(lacks), 1 if contents.trigger else 0)
    return missing


def manifest_mismatch(entry: ManifestEntry, arrival: Arrival) -> str:
    """How the file differs from its entry, as in "has 3 rows where the manifest says 4", or "" if it agrees."""
    if entry.size is not None and entry.size != arrival.content.size:
        return f"has {arrival.content.size:,} bytes where the manifest says {entry.size:,}"
    if entry.checksum and arrival.sha256 and entry.checksum not in (arrival.sha256, arrival.md5):
        return "has another checksum than the manifest gives"
    if entry.rows is not None and arrival.staged:
        staged = arrival.staged
        rows = sum(part.rows for part in staged.parts)
        rows += count_bad_rows(staged.rejects.rows, staged.decisions) if staged.rejects else 0
        if rows != entry.rows:
            return f"has {counted(rows, 'row')} where the manifest says {entry.rows:,}"
    return ""


def _missing_from_list(contents: Contents, files: list[Arrival]) -> Missing:
    missing, only_late_files = Missing(), contents.delivery.was_complete and not contents.replaces
    for wanted in contents.expected:
        matching = [file for file in files if wanted.matches(file.key)]
        stuck, count = [file for file in matching if file.is_stuck], 0 if only_late_files else wanted.count
        good = len(matching) - len(stuck)
        # Once the count is reached without a refused file, its correction may be assumed to have come under a new name.
        # An entry with `quiet` has no final count, so there the correction must come under the same name.
        if stuck and (good < wanted.count or wanted.quiet):
            missing.things += map(_correction_of, stuck)
        if len(matching) < count:
            missing.things.append(wanted.name + (f" ({good} of {count} have come)" if count > 1 else ""))
        if good < count:
            missing.files, missing.entries = max(missing.files, count - good), (*missing.entries, wanted.name)
    if contents.replaces:
        # A table must not be replaced without one of its parts, even a part that no entry asks for.
        tables = {file.table for file in files if not file.is_stuck}
        unexpected = [f for f in files if f.is_stuck and not any(wanted.matches(f.key) for wanted in contents.expected)]
        missing.things += [_correction_of(file) for file in unexpected if file.table in tables]
    missing.files = missing.files or 1
    return missing


def _lack(contents: Contents, entry: ManifestEntry, file: Arrival | None) -> str:
    """What must still come for one entry of a manifest, or "" if nothing."""
    if file is None:
        matches = contents.feed.pattern.match(entry.key)
        return entry.key if matches else f"{entry.key} (which does not match {contents.feed.path})"
    if file.is_stuck:
        return _correction_of(file)
    mismatch = manifest_mismatch(entry, file)
    return f"a corrected {entry.key} (it {mismatch})" if mismatch else ""


def _correction_of(file: Arrival) -> str:
    return f"a corrected {file.key} (it was refused)" if file.is_bad else f"access to {file.key} (S3 refuses it)"

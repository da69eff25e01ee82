"""No mode, `append` and `replace-file`: each file has its own rows in the table, and each content loads once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from snowdock.loading.audit import Identity, identity_of, with_identity
from snowdock.loading.decision import BEHIND_EARLIER_VERSION, UNCHANGED, Decision, behind, empty_export
from snowdock.loading.history import FileVersion, History
from snowdock.loading.holdings import Holdings, Name, name_folder
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, Staged, StagedFile
from snowdock.loading.order import bounded, day_of
from snowdock.loading.rules import LoadRules

NEWER_VERSION = Outcome(
    FileStatus.SUPERSEDED, reason=ReasonCode.NEWER_VERSION, cause="another version of the file is newer"
)
WITHDRAWN = replace(NEWER_VERSION, cause="its sender has since deleted it")
MODE_NEEDED = Outcome(
    FileStatus.WAITING,
    reason=ReasonCode.MODE_NEEDED,
    cause="this name has been loaded before, with other content",
    fix="Set the mode: append if the file holds new rows, or replace-file if it corrects the earlier ones.",
)
BEHIND_RELATED_FILE = replace(BEHIND_EARLIER_VERSION, cause="an earlier file with the same content must load first")
EMPTY_CORRECTION = empty_export("replace-file it would remove the file's earlier rows")


def overwrites(source: Source, rules: LoadRules) -> bool:
    """Whether it removes all of its file's earlier rows: under `replace-file`, forced with no mode, or a withdrawal."""
    return rules.mode == "replace-file" or (rules.mode is None and source.force) or (rules.appends and source.withdraws)


def decide_per_file(
    files: Sequence[StagedFile], settled: Mapping[str, Outcome], history: History, rules: LoadRules
) -> Decision:
    """Decides the files oldest first, as if each had been loaded before the next arrived.

    Withdrawals come first, so that a file that has been renamed is no duplicate of rows that are about to go.
    """
    batch = _Batch(files, history, rules)
    for source, staged in sorted(files, key=lambda file: not file[0].withdraws):
        batch.take(source, staged, settled.get(source.load_id))
    decision = batch.finish()
    orders = [history.state.newest, *(source.order for source, _ in decision.loads)]
    decision.newest = max(orders, key=lambda order: bounded(order, rules.days_ahead))
    return decision


@dataclass(frozen=True)
class _Incoming:
    source: Source
    version: FileVersion
    name: Name
    file: Name
    """The name that its file goes by."""
    held: list[FileVersion]
    """What the table has of that file."""
    past: Holdings
    """Where its name's past is. For a forced file, that may be in a table that has been dropped."""
    repeats: FileVersion | None
    may_repeat_content: bool

    @property
    def has_rows(self) -> bool:
        return any(version.rows for version in self.held)


class _Batch:
    def __init__(self, files: Sequence[StagedFile], history: History, rules: LoadRules) -> None:
        self.history, self.rules, self.fold = history, rules, name_folder(source for source, _ in files)
        self.table = Holdings(history.related(), self.fold, rules)
        self.sent: dict[Name, list[Source]] = defaultdict(list)
        for source, _ in files:
            if not source.withdraws:
                self.sent[self.table.name(source.file)].append(source)
        self.withdrawn_at: dict[Name, str] = {}
        """The order of each name's last withdrawal in this batch."""
        self.decision = Decision()
        self.versions: dict[str, FileVersion] = {}
        self.blocked: dict[Name, Outcome] = {}
        self.unread: set[str] = set()
        """The checksums whose place in the table depends on a file that is about to be read again."""
        self.questions: list[_Incoming] = []
        self.gone: set[str] = set()
        """The load ids whose rows this batch deletes."""

    @cached_property
    def dropped(self) -> Holdings:
        return Holdings(self.history.before_drop(), self.fold, self.rules)

    def take(self, source: Source, staged: Staged, settled: Outcome | None) -> None:
        if settled and settled.status.is_final:
            return
        new = self._incoming(source, staged)
        outcome = settled or self._reason_to_skip(new)
        if not outcome:
            self._load(new, staged)
        elif outcome.reason is ReasonCode.KNOWN_CONTENT_OF_ANOTHER_DAY:
            self.decision.outcomes[source.load_id] = outcome
            self.questions.append(new)  # it holds up nothing, since its name's next version may be the answer
        elif not outcome.status.is_final:
            self.decision.outcomes[source.load_id] = outcome
            self.blocked.setdefault(new.name, behind(outcome))
            if outcome.status is FileStatus.READ_AGAIN:
                affected = [new.version, *(new.held if overwrites(source, self.rules) else ())]
                self.unread |= {checksum for version in affected for checksum in version.checksums}
        else:
            self._record(new, outcome, identity_of(outcome))

    def finish(self) -> Decision:
        """Marks a file as superseded, instead of loading it, if a later file of the batch would delete its rows."""
        decision = self.decision
        for load_id in self.gone & self.versions.keys():
            identity = replace(self.versions[load_id].identity, earlier_rows="overwritten")
            decision.outcomes[load_id] = with_identity(NEWER_VERSION, identity)
        decision.loads = [file for file in decision.loads if file[0].load_id not in self.gone]
        for question in self.questions:
            if self._is_answered(question):
                decision.outcomes[question.source.load_id] = NEWER_VERSION
        return decision

    def _incoming(self, source: Source, staged: Staged) -> _Incoming:
        version, name = FileVersion.of(source, staged, FileStatus.LOADED), self.table.name(source.file)
        past = self.table
        if source.force and not name.versions and source.file not in self.table.withdrawn_at:
            past = self.dropped if self.dropped.name(source.file).versions else past
        known, repeats = past.name(source.file), past.repeated(version)
        may_repeat_content = source.accepted or self.rules.duplicates == "load"
        file = self.table.name(known.file.spelling)
        # A name that has only been skipped becomes a file of its own, once its own rows are wanted.
        if (known.versions and known.versions[-1].is_duplicate and may_repeat_content) or (
            self.rules.mode == "append" and not repeats
        ):
            file = name
        return _Incoming(source, version, name, file, self.table.held_by(file), past, repeats, may_repeat_content)

    def _reason_to_skip(self, new: _Incoming) -> Outcome | None:
        """The outcome of a file that does not load. The first rule that matches applies."""
        source, repeats = new.source, new.repeats
        if source.withdraws:
            return NEWER_VERSION if self._is_back(new) else None
        withdrawn_at = self.withdrawn_at.get(new.name) or self.table.withdrawn_at.get(source.file, "")
        if source.order < withdrawn_at and not (source.chosen or source.accepted):
            return WITHDRAWN
        if new.name in self.blocked:
            return self.blocked[new.name]
        if repeats and not repeats.is_duplicate and not source.force:
            return UNCHANGED
        if new.version.rows and not self.unread.isdisjoint(new.version.checksums):
            self.blocked[new.name] = BEHIND_EARLIER_VERSION
            return BEHIND_RELATED_FILE
        if not new.may_repeat_content and (duplicate := self._as_copy_of_its_file(new)):
            return duplicate
        if overwrites(source, self.rules) and self._is_outdated(new):
            return NEWER_VERSION
        if new.has_rows and self.rules.mode is None and not source.force:
            return NEWER_VERSION if self._is_answered(new) and self._others_with_content(new) else _mode_needed(new)
        if new.has_rows and self.rules.mode == "replace-file" and not (new.version.rows or self.rules.allow_empty):
            return EMPTY_CORRECTION
        # A correction loads whatever its content, since its file's earlier rows are wrong either way.
        is_correction = new.has_rows and overwrites(source, self.rules)
        if not is_correction and (others := self._others_with_content(new)):
            return self._as_copy_of_another_file(new, others)
        return None

    def _is_back(self, withdrawal: _Incoming) -> bool:
        """Whether the withdrawn file has come again since, or lives on under another spelling."""
        source, name = withdrawal.source, withdrawal.name
        earlier = [other for other in self.sent[name] if other.order < source.order]
        lasts: list[Source | FileVersion] = [*name.versions[-1:], *earlier[-1:]]
        last = max(lasts, key=lambda version: version.order, default=source)
        return last.order > source.order or last.file != source.file

    def _as_copy_of_its_file(self, new: _Incoming) -> Outcome | None:
        """A duplicate stays one when it comes again, even if the original has been corrected since."""
        repeats, twin = new.repeats, next(filter(new.version.has_content_of, new.held), None)
        if twin and twin.rows and not new.name.holds(new.version):
            return self._duplicate(new, twin.file, new.file, same_file=True)
        # After a drop it may load in its original's place, since the original may be gone from the bucket.
        if repeats and repeats.is_duplicate and (new.past is self.table or self._was_corrected(new)):
            original = self.table.name(repeats.identity.original or new.file.spelling)
            return self._duplicate(new, original.spelling, original, same_file=original is new.file)
        return None

    def _as_copy_of_another_file(self, new: _Incoming, others: Sequence[FileVersion]) -> Outcome:
        source = new.source
        same_day = [other for other in others if not source.dated or day_of(other.order) == day_of(source.order)]
        other = (same_day or others)[0]
        if same_day or self.rules.duplicates or (new.repeats and new.repeats.is_duplicate):
            # Another day's file has rows of its own to come, so its correction must leave the original alone.
            same_file = bool(same_day) and not new.has_rows
            return self._duplicate(new, other.file, self.table.name(other.file).file, same_file=same_file)
        return Outcome(
            FileStatus.WAITING,
            reason=ReasonCode.KNOWN_CONTENT_OF_ANOTHER_DAY,
            cause=f"it has the same content as {other.file}, which has another date",
            fix="Set duplicates: load if a day can be the same as another, or duplicates: skip if it was resent.",
        )

    def _duplicate(self, new: _Incoming, holder: str, original: Name, *, same_file: bool) -> Outcome:
        cause = f"it has the same content as {holder}"
        is_news = not (self.rules.duplicates or new.repeats)
        notices = (f"It was skipped, because {cause}. To load such files, set duplicates to load.",) if is_news else ()
        outcome = Outcome(FileStatus.DUPLICATE, reason=ReasonCode.KNOWN_CONTENT, cause=cause, notices=notices)
        return with_identity(outcome, Identity(original=original.spelling, same_file=same_file))

    def _others_with_content(self, new: _Incoming) -> list[FileVersion]:
        """The other files whose rows this one would double."""
        if new.may_repeat_content or not new.version.rows or new.name.holds(new.version):
            return []
        others = self.table.holders(new.version)
        if new.past is not self.table:
            # Files that had this content side by side before the drop may have it again.
            had_it = {new.past.name(holder.file).file for holder in new.past.holders(new.version)}
            if all(new.past.name(version.file).file in had_it for version in (new.version, *others)):
                return []
        return others

    def _is_outdated(self, new: _Incoming) -> bool:
        """Whether the file has had a newer version than this, under any of its names."""
        if any(map(new.version.has_content_of, new.held)):
            return False
        if new.repeats and not new.repeats.is_duplicate and self._was_corrected(new):
            return True  # a forced file may have a new order, but it is still the old version
        return new.source.order < self.table.newest_order(new.file)

    def _was_corrected(self, new: _Incoming) -> bool:
        """Whether the version that it repeats had given way to other content."""
        original = new.repeats.identity.original if new.repeats else ""
        held = new.past.held_by(new.past.name(original or new.source.file).file)
        return bool(held) and not any(map(new.version.has_content_of, held))

    def _is_answered(self, question: _Incoming) -> bool:
        """Whether its name has loaded a later version, which shows that this one was a stale resend."""
        return self.rules.mode != "append" and any(held.order > question.source.order for held in question.name.held)

    def _load(self, new: _Incoming, staged: Staged) -> None:
        source, decision = new.source, self.decision
        is_overwrite = overwrites(source, self.rules)
        if is_overwrite:
            removed = new.name.held if source.withdraws else new.held
            spellings = [] if source.withdraws else new.name.versions
            decision.former_names += [version.file for version in (*removed, *spellings)]
        else:
            # Only the last load of this content is replaced. The name's other versions keep their rows.
            removed = list(filter(new.version.has_content_of, new.name.held))[-1:] if source.force else []
            decision.reloaded += [version.load_id for version in removed]
        self.gone |= {version.load_id for version in removed}
        decision.add_load(source, staged, *(self._notices(new, removed) if is_overwrite else ()))
        identity = Identity()
        if source.withdraws:
            self.withdrawn_at[new.name] = source.order
        else:
            if new.file is not new.name:
                identity = Identity(original=new.file.spelling, same_file=True)
            if new.held:
                identity = replace(identity, earlier_rows="replaced" if is_overwrite else "kept")
        self._record(new, decision.outcomes[source.load_id], identity)

    def _notices(self, new: _Incoming, removed: Sequence[FileVersion]) -> list[str]:
        """What removing these rows means for the file's other names."""
        if not any(version.rows for version in removed) or any(map(new.version.has_content_of, removed)):
            return []
        notices = []
        copies = [name for name in self.table.skipped_copies(new.file) if self.table.name(name) is not new.name]
        if new.source.withdraws:
            if copies := [name for name in copies if not self.sent[self.table.name(name)]]:
                notices.append(f"Its rows also stood for {_listed(copies)}. If they should stay, load that again.")
        elif self.rules.duplicates is None:
            if others := sorted({v.file for v in removed if self.table.name(v.file) is not new.name}):
                notices.append(f"It replaces the rows of {_listed(others)}, since the two once had the same content.")
            if copies:
                notices.append(f"The rows that it replaces also stood for {_listed(copies)}, which stays skipped.")
            if holders := self._others_with_content(new):
                notices.append(f"It has the same content as {holders[0].file}, so those rows are in the table twice.")
        return notices

    def _record(self, new: _Incoming, outcome: Outcome, identity: Identity) -> None:
        identity = replace(identity, unpacked_sha256=new.version.identity.unpacked_sha256)
        self.decision.outcomes[new.source.load_id] = with_identity(outcome, identity)
        if outcome.status in (FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.DUPLICATE):
            version = replace(new.version, status=outcome.status, identity=identity)
            self.versions[version.load_id] = version
            self.table.add(version)


def _mode_needed(new: _Incoming) -> Outcome:
    if new.name.held:
        return MODE_NEEDED
    return replace(MODE_NEEDED, cause=f"this name was a copy of {new.held[0].file}, and now has other content")


def _listed(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")

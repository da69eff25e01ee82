"""Which content a table holds under which names, and which names are one file.

A duplicate is one file with its original, so a file can have several names. It goes by the original's. The same `add`
replays the audit's rows and takes a batch's own files, so it makes no difference where one batch ends.
"""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from snowdock.loading.history import FileVersion, by_order, neighbours
from snowdock.loading.model import FileStatus, Source
from snowdock.loading.rules import LoadRules


@dataclass(eq=False)
class Name:
    spelling: str
    versions: list[FileVersion] = field(default_factory=list)
    """Oldest first."""
    held: list[FileVersion] = field(default_factory=list)
    """The versions whose rows the table still has, in the order of loading."""
    original: Name | None = None
    """The name that its file goes by, if that is another."""
    copies: dict[Name, None] = field(default_factory=dict)
    """The names that have had this one as their original."""

    @property
    def file(self) -> Name:
        return self.original or self

    def holds(self, version: FileVersion) -> bool:
        return any(map(version.has_content_of, self.held))


def name_folder(sources: Iterable[Source]) -> Callable[[str], str]:
    """Gives a function that returns the same text for all spellings of one name."""
    by_last_segment = {source.file.rpartition("/")[2].lower(): source.any_case for source in sources}
    all_any_case = all(by_last_segment.values())

    def fold(file: str) -> str:
        folder, slash, last = file.rpartition("/")
        return folder + slash + last.lower() if by_last_segment.get(last.lower(), all_any_case) else file

    return fold


class Holdings:
    def __init__(self, versions: Iterable[FileVersion], fold: Callable[[str], str], rules: LoadRules) -> None:
        self._fold, self._rules = fold, rules
        self._names: dict[str, Name] = {}
        self._holding: dict[Name, dict[Name, None]] = defaultdict(dict)
        """By file, those of its names that hold something."""
        self._loads: dict[str, dict[Name, None]] = defaultdict(dict)
        """By checksum, the names that have loaded rows with it."""
        self.withdrawn_at: dict[str, str] = {}
        """By exact spelling, the order of the last withdrawal."""
        for version in versions:
            self.add(version)

    def name(self, spelling: str) -> Name:
        key = self._fold(spelling)
        return self._names.get(key) or self._names.setdefault(key, Name(spelling))

    def held_by(self, file: Name) -> list[FileVersion]:
        """What the table has of a file, under any of its names."""
        return [version for name in self._holding[file] for version in name.held]

    def holders(self, version: FileVersion) -> list[FileVersion]:
        """The loaded versions whose rows the table still has, and that have the same content."""
        names = {name: None for checksum in sorted(version.checksums) for name in self._loads[checksum]}
        return [held for name in names for held in name.held if held.rows and held.has_content_of(version)]

    def repeated(self, version: FileVersion) -> FileVersion | None:
        """The version of its own name that it repeats. Under `replace-file`, only the newest counts."""
        versions = self.name(version.file).versions
        compared = versions[-1:] if self._rules.mode == "replace-file" else neighbours(versions, version.order)
        return next(filter(version.has_content_of, compared), None)

    def newest_order(self, file: Name) -> str:
        """When the file last came with the content that the table has. A name's first copy says nothing of that."""
        held = self.held_by(file)
        orders = [version.order for version in held]
        for name in (name for name in (file, *file.copies) if name.file is file and name.versions):
            first, last = name.versions[0], name.versions[-1]
            if any(map(last.has_content_of, held)) and not (first.is_duplicate and last.has_content_of(first)):
                orders.append(last.order)
        return max(orders, default="")

    def skipped_copies(self, file: Name) -> list[str]:
        """The names that were last skipped, because the file's rows stood for them."""
        held, lasts = self.held_by(file), (name.versions[-1] for name in (file, *file.copies) if name.versions)
        return sorted({last.file for last in lasts if last.is_duplicate and any(map(last.has_content_of, held))})

    def add(self, version: FileVersion) -> None:
        # Under `duplicates: load` each name is a file of its own, even one that was once skipped as a copy.
        name, links = self.name(version.file), self._rules.duplicates != "load"
        if not links:
            version = replace(version, identity=replace(version.identity, original=""))
        if version.is_withdrawal:
            self._withdraw(name)
            self.withdrawn_at[version.file] = version.order
            return
        insort(name.versions, version, key=by_order)
        if version.status is FileStatus.UNCHANGED:
            return
        if links:
            self._link(name, version)
        if version.status is FileStatus.LOADED:
            # If the audit row does not say what became of the earlier rows, today's mode is the best guide.
            earlier_rows = version.identity.earlier_rows or ("kept" if self._rules.mode == "append" else "replaced")
            if earlier_rows == "replaced":
                for other in self._holding.pop(name.file, ()):
                    other.held = []
            name.held.append(version)
            self._holding[name.file][name] = None
            for checksum in version.checksums:
                self._loads[checksum][name] = None

    def _link(self, name: Name, version: FileVersion) -> None:
        identity = version.identity
        if version.is_duplicate and not identity.original:
            holder = next(iter(self.holders(version)), None)
            same_file = not any(held.rows for held in name.held)
            identity = replace(identity, original=holder.file if holder else "", same_file=same_file)
        original = self.name(identity.original) if identity.original else name
        if original is not name:
            original.copies[name] = None
        if identity.same_file or not version.is_duplicate:
            self._move(name, original)

    def _move(self, name: Name, file: Name) -> None:
        self._holding[name.file].pop(name, None)
        name.original = None if file is name else file
        if name.held:
            self._holding[file][name] = None

    def _withdraw(self, name: Name) -> None:
        """Forgets the name. If that leaves nothing of its file, nothing stands for the file's other names either."""
        file, had_loaded = name.file, any(version.status is FileStatus.LOADED for version in name.versions)
        name.versions, name.held = [], []
        self._move(name, name)
        if file is not name and not had_loaded:
            return
        is_gone = not self.held_by(file)
        for other in (file, *file.copies):
            if is_gone:
                keeps_own = other.file is not file
                other.versions = [version for version in other.versions if keeps_own and not version.is_duplicate]
            if other.file is file and (is_gone or file is name):
                self._move(other, other)
        if is_gone or file is name:
            file.copies.clear()

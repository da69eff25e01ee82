"""A careless sender. It means a series of exports, one a day, and makes mistakes while it sends them.

It knows nothing of snowdock's rules. It keeps its own record of what it means, and the table is checked against that.
Where a mistake cannot show in the bucket, the sender does not make it; docs/guarantees.md lists those under "What
cannot be seen".
"""

import hashlib
import itertools
import json
import random
from dataclasses import dataclass, field
from datetime import date, timedelta

from tests.simulation import scenarios

# Its rows have no column for `order_by`.
MODES = {name: options for name, options in scenarios.MODES.items() if "order_by" not in options}
HANDSHAKES = ("none", "shared", "folder", "files", "manifest")
TUNING = dict.fromkeys(["inspector_timeout", "loader_timeout", "timeout", "longest_retry"], "1m")
BROKEN = "id,v\n1,2\n1,2,3,4\n5,6,7\n"


@dataclass(frozen=True)
class Setup:
    mode: str
    handshake: str
    dated: bool
    archive: bool
    versioned: bool
    same_names: bool
    """Each export has the same file names as the last."""
    cleans: bool
    """It deletes the last export from an undated folder before it writes the next."""

    @classmethod
    def random(cls, chance):
        mode, dated = chance.choice([*MODES, "replace", "replace"]), chance.random() < 0.6
        # With no mode or replace-file, a name that comes again is by definition not a new export.
        same_names = chance.random() < 0.5 and (dated or mode not in ("none", "replace-file"))
        archive, versioned, cleans = (chance.random() < 0.4 for _ in range(3))
        return cls(mode, chance.choice(HANDSHAKES), dated, archive, versioned, same_names, cleans)

    def config(self):
        folder = "in/{date}/" if self.dated else "in/"
        feed = {"path": f"{folder}*", "archive": self.archive} | MODES[self.mode]
        wait_for = {
            "shared": {"trigger": "go"},
            "folder": {"trigger": f"{folder}done"},
            "files": {"files": ["a*", "b*"]},
            "manifest": {"manifest": f"{folder}done"},
        }.get(self.handshake)
        if wait_for:
            feed["wait_for"] = wait_for | {"within": "12m"}
        return json.dumps({"feeds": {"t": feed}, "tuning": TUNING | {"lookback_every": "5m"}})


@dataclass
class Export:
    folder: str
    parts: dict = field(default_factory=dict)
    """The rows of each key."""


@dataclass(frozen=True)
class Sent:
    key: str
    rows: tuple
    episode: int


class Sender:
    """`episodes()` sends one export, or one afterthought, for each item that is taken from it."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.setup = Setup.random(self.chance)
        self.exports, self.sent, self.story = [], [], []
        self.world, self.episode = None, 0
        self.paused, self.is_answered = lambda: None, lambda: True
        """Set by whoever plays it: what to do in a long pause, and whether Slack's messages are all dealt with."""
        self._values, self._names = itertools.count(100), itertools.count(1)

    def meant(self):
        exports = self.exports[-1:] if self.setup.mode == "replace" else self.exports
        rows = [row for export in exports for part in export.parts.values() for row in part]
        return sorted(dict(rows).items() if self.setup.mode == "merge" else rows)

    def meant_parts(self):
        """As (key, rows). Under `replace`, only those of the latest export."""
        exports = self.exports[-1:] if self.setup.mode == "replace" else self.exports
        return {part for export in exports for part in export.parts.items()}

    @property
    def is_backdated(self):
        return self.exports[-1].folder.startswith(f"in/{self.world.now.year - 1}")

    def episodes(self, world):
        self.world = world
        for _ in range(self.chance.randint(2, 4)):
            yield self._play(self.send_export)
            for _ in range(self.chance.choice([0, 1, 1, 2])):
                yield self._play(self.chance.choice(self._afterthoughts()))
            world.now += timedelta(days=1)

    def _play(self, episode):
        self.episode += 1
        self.story.append(f"\n{self.episode}. {episode.__name__}:")
        episode()

    # An export, and what goes wrong before it is complete.

    def send_export(self):
        setup, chance = self.setup, self.chance
        # Outside `replace`, a file that is deleted before any marker has come for it is by definition withdrawn.
        if setup.cleans and not setup.dated and self.exports and (setup.mode == "replace" or self.is_answered()):
            self._delete(*(key for key in list(self.world.bucket.objects) if key.count("/") == 1))
        elif setup.same_names and not setup.dated:
            # Among names that are used again, a stale part cannot be told from one that has not changed.
            self._delete(*sorted({sent.key for sent in self.sent} - {"in/a.csv", "in/b.csv"}))
        export = Export(self._folder(self._day_in_path()))
        count = 2 if setup.handshake == "files" or (setup.same_names and not setup.dated) else chance.randint(1, 3)
        export.parts = {self._key(export, letter): self._rows(letter) for letter in "abc"[:count]}
        manifest_first = setup.handshake == "manifest" and chance.random() < 0.25
        if manifest_first:
            self._mark(export, checksums=True)
        for position, (key, rows) in enumerate(export.parts.items()):
            self._fumble(key, rows, is_first=position == 0)
            self._upload(key, rows)
            if position == 0 and count > 1 and setup.handshake != "none" and chance.random() < 0.15:
                self.story.append("pause")
                self.paused()
        self.exports.append(export)
        if not manifest_first:
            self._mark_or_forget(export)

    def _day_in_path(self):
        today, luck = self.world.now.date(), self.chance.random()
        if luck < 0.12:
            return today + timedelta(days=self.chance.randint(30, 300))
        # A date in the past looks like a late file. It can be put right only until some other date loads.
        if luck < 0.2 and self.setup.mode != "merge" and self.is_answered():
            return date(today.year - 1, today.month, today.day)
        return today

    def _fumble(self, key, rows, *, is_first):
        """With no handshake, or as the last of a list of files, a first try loads before anything shows it up."""
        is_held = self.setup.handshake != "none" and (is_first or self.setup.handshake != "files")
        mistakes = ["none"] * 6 + ["temporary name", "broken", "twice"]
        mistake = self.chance.choice(mistakes + (["cut off", "other name", "withdrawn"] if is_held else []))
        other = f"{key}.filepart" if mistake == "temporary name" else f"{key[:-4]}_try.csv"
        if mistake in ("temporary name", "other name", "withdrawn"):
            self._upload(other, self._rows("z") if mistake == "withdrawn" else rows)
            self._delete(other)
        elif mistake != "none":
            self._upload(key, {"broken": None, "twice": rows, "cut off": rows[:1]}[mistake])

    # What it does after an export.

    def _afterthoughts(self):
        setup, parts = self.setup, self.exports[-1].parts
        replaces, trigger = setup.mode == "replace", setup.handshake in ("shared", "folder")
        # In an undated folder that is archived, the archive leaves a trigger nothing to describe but the new files.
        starts_afresh = replaces and not setup.dated and setup.archive and trigger
        sees_folder = not setup.archive and (setup.dated or setup.handshake == "folder")
        can_add = setup.handshake != "files" and (
            not replaces or setup.handshake == "manifest" or setup.dated or sees_folder
        )
        if replaces and setup.handshake == "none":
            can_add = setup.dated and len(parts) > 1
        possible = {
            self.resend_a_part: True,
            self.resend_all: True,
            self.repeat_the_marker: setup.handshake not in ("none", "files"),
            self.resend_under_a_new_name: not replaces or len(parts) > 1 or setup.handshake != "none",
            self.resend_under_the_next_date: setup.dated and setup.mode in ("none", "append", "replace-file"),
            self.rename_a_part: not setup.archive,
            self.correct_a_part: setup.mode in ("replace", "replace-file", "merge") and not starts_afresh,
            self.add_a_part: can_add and len(parts) < 4,
            self.withdraw_a_part: replaces
            and len(parts) > 1
            and sees_folder
            and setup.handshake in ("folder", "manifest"),
            self.run_again: replaces
            or (
                setup.mode != "merge"
                and setup.dated
                and sees_folder
                and setup.handshake in ("folder", "manifest", "files")
            ),
            self.clean_up: not setup.archive,
        }
        return [episode for episode, is_possible in possible.items() if is_possible]

    def resend_a_part(self):
        self._upload(*self._some_part())
        self._mark_or_forget(self.exports[-1])

    def resend_all(self):
        for key, rows in self.exports[-1].parts.items():
            self._upload(key, rows)
        self._mark_or_forget(self.exports[-1])

    def repeat_the_marker(self):
        self._mark(self.exports[-1])

    def resend_under_a_new_name(self):
        key, rows = self._some_part()
        self._upload(f"{key[:-4]} ({next(self._names)}).csv", rows)
        self._mark_or_forget(self.exports[-1])

    def resend_under_the_next_date(self):
        last, stale = self.exports[-1], Export(self._folder(self.world.now.date() - timedelta(400 + next(self._names))))
        stale.parts = {stale.folder + key.removeprefix(last.folder): rows for key, rows in last.parts.items()}
        for key, rows in stale.parts.items():
            self._upload(key, rows)
        self._mark(stale)

    def rename_a_part(self):
        export, (key, rows) = self.exports[-1], self._some_part()
        export.parts[renamed := f"{key[:-4]}_{next(self._names)}.csv"] = export.parts.pop(key)
        self._upload(renamed, rows, wait=False)
        self._delete(key)
        self._mark_or_forget(export)

    def correct_a_part(self):
        export, (key, rows) = self.exports[-1], self._some_part()
        export.parts[key] = tuple((row_id, next(self._values)) for row_id, _ in rows)
        self._upload(key, export.parts[key])
        self._mark_or_forget(export)

    def add_a_part(self):
        export = self.exports[-1]
        letter = "abcd"[len(export.parts)]
        export.parts[key := f"{export.folder}{letter}_late{next(self._names)}.csv"] = self._rows(f"late {letter}")
        self._upload(key, export.parts[key])
        self._mark_or_forget(export)

    def withdraw_a_part(self):
        export, (key, _) = self.exports[-1], self._some_part()
        del export.parts[key]
        self._delete(key)
        self._mark(export)

    def run_again(self):
        """The job runs once more, with other values and under other names."""
        export, run = self.exports[-1], next(self._names)
        if self.setup.mode != "replace" or (not self.setup.archive and self.chance.random() < 0.5):
            self._delete(*export.parts)
        export.parts = {f"{export.folder}{letter}_run{run}.csv": self._rows(letter) for letter in "ab"}
        for key, rows in export.parts.items():
            self._upload(key, rows)
        self._mark_or_forget(export)

    def clean_up(self):
        """A lifecycle rule deletes the earlier exports."""
        current = self.exports[-1].parts
        self._delete(*(key for export in self.exports[:-1] for key in export.parts if key not in current))

    # The bucket.

    def _folder(self, day):
        return f"in/{day}/" if self.setup.dated else "in/"

    def _key(self, export, letter):
        return f"{export.folder}{letter}{'' if self.setup.same_names else next(self._names)}.csv"

    def _rows(self, part):
        """Each part has keys of its own, which the next export's part of that letter uses again."""
        first = 10 * sum(map(ord, part))
        return tuple((first + offset, next(self._values)) for offset in sorted(self.chance.sample(range(4), 2)))

    def _some_part(self):
        return self.chance.choice(sorted(self.exports[-1].parts.items()))

    def _upload(self, key, rows, *, wait=True):
        self.story.append(f"{key}={'broken' if rows is None else [value for _, value in rows]}")
        self.sent.append(Sent(key, rows, self.episode))
        self.world.upload(key, _body(rows), event=self._event_comes(key))
        if wait:
            # With no handshake, the first part of a slow export loads before anything shows that there are more.
            is_slow = self.setup.handshake != "none" and self.chance.random() < 0.2
            self.world.run(seconds=40 if is_slow else 1)

    def _event_comes(self, key):
        """Only a recent folder is listed for files whose event was lost."""
        is_recent = not self.setup.dated or str(self.world.now.date()) in key or key == "go"
        return self.chance.random() > 0.05 or not is_recent

    def _delete(self, *keys):
        for key in filter(self.world.bucket.head, keys):
            self.story.append(f"-{key}")
            self.world.bucket.remove(key)

    def _mark_or_forget(self, export):
        if self.chance.random() < 0.8:
            self._mark(export, checksums=self.chance.random() < 0.5)

    def _mark(self, export, *, checksums=False):
        if self.setup.handshake in ("none", "files"):
            return
        entries = [
            {"key": key} | ({"sha256": hashlib.sha256(_body(rows).encode()).hexdigest()} if checksums else {})
            for key, rows in export.parts.items()
        ]
        key = "go" if self.setup.handshake == "shared" else f"{export.folder}done"
        self.story.append(f"{key}{'#' if checksums else ''}")
        body = json.dumps(entries) if self.setup.handshake == "manifest" else ""
        self.world.upload(key, body, event=self._event_comes(key))
        self.world.run(seconds=1)


def _body(rows):
    return BROKEN if rows is None else "id,v\n" + "".join(f"{row_id},{value}\n" for row_id, value in rows)

"""What an orderly sender does in a simulation, and the simple model of what the tables must then hold."""

import json
import random
from dataclasses import dataclass, field
from decimal import Decimal

MODES = {
    "none": {},
    "append": {"mode": "append"},
    "replace-file": {"mode": "replace-file"},
    "replace": {"mode": "replace"},
    "merge": {"mode": "merge", "key": "id"},
    "merge-by": {"mode": "merge", "key": "id", "order_by": "rev"},
}
HANDSHAKES = {
    "none": {},
    "trigger": {"wait_for": {"trigger": "go"}},
    "folder": {"wait_for": {"trigger": "in/{date}/done", "grace": "0s"}},
    "files": {"wait_for": {"files": ["a.csv", "b.csv"]}},
    "manifest": {"wait_for": {"manifest": "in/{date}/done"}},
    "tables": {"wait_for": {"files": ["a.csv", "b.csv"]}, "path": "in/{date}/{table}.csv"},
}
DAYS = ("2031-01-05", "2031-01-06")
TUNING = {
    "inspector_timeout": "1m",
    "loader_timeout": "1m",
    "timeout": "1m",
    "lookback_every": "5m",
    "longest_retry": "1m",
    "settle": "20s",
}


@dataclass(frozen=True)
class Upload:
    key: str
    rows: tuple = ()
    """(id, rev, amount)"""
    broken: bool = False
    marker: str | None = None
    pause: int = 1
    """Seconds until the next upload."""
    event_lost: bool = False

    @property
    def body(self):
        if self.marker is not None:
            return self.marker
        lines = [",".join(map(str, row)) for row in self.rows]
        if self.broken:
            lines += ["1,2,3,4", "5,6,7"]
        return "\n".join(["id,rev,amount", *lines]) + "\n"


@dataclass
class Scenario:
    mode: str
    handshake: str = "none"
    archive: bool = False
    versioned: bool = False
    uploads: list = field(default_factory=list)

    def config(self, mode=None):
        feed = {"path": "in/{date}/*.csv", "archive": self.archive, "then": "next"}
        feed |= MODES[mode or self.mode] | HANDSHAKES[self.handshake]
        # This sender's habits are known, so nobody need be asked. tests/simulation/sender.py has a careless one.
        feed |= {"duplicates": "load", "extra_files": "replace" if self.handshake == "none" else "add"}
        return json.dumps({"feeds": {"t": feed}, "jobs": {"next": {"steps": [{"slack": "Done"}]}}, "tuning": TUNING})

    def table_of(self, key):
        return key[-5] if self.handshake == "tables" else "t"

    def expected(self):
        """By table: what loading each good upload in its order, one at a time and with no fault, would leave."""
        last, arrivals = {}, []
        for upload in self.uploads:
            if upload.marker is None and not upload.broken and last.get(upload.key) != upload.rows:
                last[upload.key] = upload.rows
                arrivals.append(upload)
        arrivals.sort(key=_day)
        tables = {self.table_of(upload.key) for upload in arrivals}
        return {t: sorted(self._rows([a for a in arrivals if self.table_of(a.key) == t])) for t in tables}

    def _rows(self, arrivals):
        if self.mode == "replace":
            arrivals = (
                arrivals[-1:] if self.handshake == "none" else [a for a in arrivals if _day(a) == _day(arrivals[-1])]
            )
        if self.mode.startswith("replace"):
            arrivals = {arrival.key: arrival for arrival in arrivals}.values()
        rows = [row for arrival in arrivals for row in arrival.rows]
        if self.mode == "merge-by":
            rows.sort(key=lambda row: row[1])
        return list({row[0]: row for row in rows}.values()) if self.mode.startswith("merge") else rows


def _day(upload):
    return upload.key.split("/")[1]


def random_scenario(seed):
    chance = random.Random(seed)
    handshake = chance.choice(["none", "none", *HANDSHAKES])
    scenario = Scenario(chance.choice(list(MODES)), handshake, chance.random() < 0.4, chance.random() < 0.4)
    pool = [_random_rows(chance) for _ in range(chance.randint(2, 6))]

    def upload(key, pause=None, **what):
        what = what or {"rows": chance.choice(pool)}
        pause = pause or chance.choice([1, 1, 1, 3, 20, 400])
        scenario.uploads.append(Upload(key, pause=pause, event_lost=chance.random() < 0.15, **what))

    if handshake == "none":
        for _ in range(chance.randint(2, 7)):
            key = f"in/{chance.choice(DAYS)}/{chance.choice('ab')}.csv"
            broken = chance.random() < 0.15
            # Under replace, whether a repeat is newer than another name's file depends on which of them loaded.
            rows = _random_rows(chance) if scenario.mode == "replace" else chance.choice(pool)
            upload(key, rows=rows, broken=broken)
        return scenario
    for day in chance.sample(DAYS, chance.randint(1, 2)):
        if chance.random() < 0.3:
            upload(f"in/{day}/a.csv", rows=chance.choice(pool), broken=True)
        steps = chance.sample(["a.csv", "b.csv", "done"], 3) if handshake != "trigger" else ["a.csv", "b.csv"]
        late = chance.choice([[], [], ["b.csv"], ["c.csv"]])
        if handshake != "trigger":
            steps += late
        for name in steps:
            if name == "done" and handshake in ("folder", "manifest"):
                upload(f"in/{day}/done", marker="a.csv\nb.csv")
            elif name != "done" and (name, handshake) != ("c.csv", "manifest"):
                upload(f"in/{day}/{name}")
        if handshake == "trigger":
            upload("go", marker="", pause=400)
    return scenario


def small_scenario(mode, handshake="none", **options):
    """Short enough that every one of its calls can be made to fail in turn."""
    first, second = ((1, 1, 10), (2, 2, 20)), ((1, 3, Decimal("1.5")), (3, 1, 30))
    folder = f"in/{DAYS[1]}/"
    if handshake == "none":
        uploads = [
            Upload(f"{folder}a.csv", first),
            Upload(f"{folder}b.csv", broken=True),
            Upload(f"{folder}a.csv", second),
        ]
    else:
        marker = Upload("go" if handshake == "trigger" else f"{folder}done", marker="a.csv\nb.csv", pause=60)
        uploads = [Upload(f"{folder}a.csv", first, event_lost=True), Upload(f"{folder}b.csv", second)]
        if handshake != "tables":
            uploads.append(marker)
        if handshake == "folder":
            uploads.append(Upload(f"{folder}c.csv", ((4, 1, 40),)))
    return Scenario(mode, handshake, uploads=uploads, **options)


def _random_rows(chance):
    def amount():
        return chance.choice([chance.randint(1, 999), chance.randint(1, 999), Decimal(chance.randint(1, 999)) / 8])

    return tuple((chance.randint(1, 5), chance.randint(1, 9), amount()) for _ in range(chance.randint(1, 3)))

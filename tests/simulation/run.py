"""Plays a scenario under a schedule of faults, and checks the promises.

python -m tests.simulation.run points          every single crash point, as a kill and as a lost request or reply
python -m tests.simulation.run random 0 2000   random scenarios under random schedules, by seed
"""

import hashlib
import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.simulation.scenarios import MODES, random_scenario, small_scenario
from tests.simulation.schedules import AtPoint, Chaos
from tests.world.faults import Faults
from tests.world.world import World

from snowdock.events import EventType
from snowdock.ledger.files import LatestUpload, closed_arrivals, file_url, open_arrivals
from snowdock.ledger.job_inputs import pending_job_inputs
from snowdock.ledger.ledger import Ledger
from snowdock.runtime.services import LAUNCHER

SMALL_SCENARIOS = [
    *(small_scenario(mode, archive=mode == "append", versioned=mode == "replace-file") for mode in MODES),
    small_scenario("append", "trigger"),
    small_scenario("replace", "folder", archive=True),
    small_scenario("merge", "manifest"),
    small_scenario("replace", "tables"),
]
PENDING = ("open#", "markers#", "deliveries#", "problems", "litter")


def simulate(scenario, faults):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), scenario.config())
        world.bucket.versioned = scenario.versioned
        world.work[LAUNCHER] = lambda services, message: None  # its job inputs stay, to be counted
        world.faults, faults.world = faults, world
        for upload in scenario.uploads:
            if upload.marker is not None or not scenario.versioned:
                _run_until(world, lambda key=upload.key: _may_overwrite(world, key))
            world.upload(upload.key, upload.body, event=not upload.event_lost)
            world.run(seconds=upload.pause)
        world.run(minutes=6)
        world.faults = Faults()
        if scenario.mode == "none":
            world.deploy(scenario.config("append"))
        _run_until(world, lambda: all(_may_overwrite(world, key) for key in {u.key for u in scenario.uploads}))
        _run_until(world, lambda: not _pending(world))
        world.account.land_commits()
        check(world, scenario)
        world.account.database.close()
        faults.world = None  # the list of cases outlives this one


def check(world, scenario):
    assert not world.account.violations, world.account.violations
    for table, rows in scenario.expected().items():
        assert world.rows(table, "id, rev, amount") == rows, (
            f"{table}: {world.rows(table, 'id, rev, amount')} != {rows}"
        )
    ledger, files = Ledger(world.store), [upload for upload in scenario.uploads if upload.marker is None]
    arrivals = [a for key in {u.key for u in files} for a in closed_arrivals(ledger, file_url(world.bucket.name, key))]
    audit = world.query("SELECT load_id, status FROM snowdock.audit WHERE status <> 'waiting'")
    assert len(audit) == len(dict(audit)), "a file has two final audit rows"
    outcomes = {arrival.load_id: arrival.outcome.status.value for arrival in arrivals}
    assert dict(audit) == outcomes, "the audit and the ledger disagree"

    ended = Counter((arrival.key, arrival.sha256, arrival.is_bad) for arrival in arrivals)
    sent = Counter((u.key, hashlib.sha256(u.body.encode()).hexdigest(), u.broken) for u in files)
    assert sent <= ended and sent.keys() == ended.keys(), f"an upload has no end, or the wrong one: {sent} {ended}"
    bad = {arrival.load_id for arrival in arrivals if arrival.is_bad}
    assert bad == {event.data["load_id"] for event in world.told if event.kind is EventType.FILE_REFUSED}, "unreported"
    errors = world.query("SELECT run_or_load_id FROM snowdock.errors")
    assert sorted(bad) == sorted(load_id for (load_id,) in errors if load_id in bad), (
        "the error rows are not one for each failure"
    )

    loaded = {load_id for load_id, status in audit if status == "loaded"}
    assert loaded == {event.data["load_id"] for event in world.events(EventType.FILE_LOADED)}, "a load has no event"
    handed = Counter(f.load_id for h in pending_job_inputs(ledger, "next") for f in h.files(ledger))
    assert all(handed[load_id] == 1 for load_id in loaded), "a job missed a load, or got it twice"
    assert not list(world.account.stage.glob("*")), "stage files are left"
    bodies = {stored.body.decode() for stored in world.bucket.objects.values()}
    assert {upload.body for upload in {u.key: u for u in files}.values()} <= bodies, "a sender's file is lost"
    assert not (scenario.archive and {u.key for u in files} & world.bucket.objects.keys()), "a file is not archived"


def _may_overwrite(world, key):
    """On an unversioned bucket, an upload that is overwritten too soon is only reported. Other tests cover that."""
    ledger, current = Ledger(world.store), world.bucket.head(key)
    heads = [ledger.stored_or(LatestUpload(file=owner + file_url(world.bucket.name, key))) for owner in ("", "t")]
    if current and not any(head.matches(current) for head in heads):
        return False
    # A staged file may yet be read again, if its table changes first.
    return not any(a.key == key and not (a.outcome or a.blocked_by) for a in open_arrivals(ledger, "t"))


def _pending(world):
    return [partition for partition, items in world.store.partitions.items() if items and partition.startswith(PENDING)]


def _run_until(world, done):
    for _ in range(360):
        if done():
            return
        world.run(seconds=20)
    raise AssertionError(f"Work is in limbo: {_pending(world)}")


def crash_points(scenario):
    simulate(scenario, listing := AtPoint())
    return list(enumerate(listing.points))


def main(kind, first="0", last="2000"):
    logging.disable()
    if kind == "random":
        cases = [(f"seed {seed}", random_scenario(seed), Chaos(seed)) for seed in range(int(first), int(last))]
    else:
        cases = [
            (f"scenario {place}, {fault} at point {number}, {point}", scenario, AtPoint(number, fault))
            for place, scenario in list(enumerate(SMALL_SCENARIOS))[int(first) : int(last)]
            for number, point in crash_points(scenario)
            for fault in ("kill", "lose")
        ]
    failed = 0
    for name, scenario, faults in cases:
        try:
            simulate(scenario, faults)
        except AssertionError as error:
            failed += 1
            print(f"{name} ({scenario.mode}, {scenario.handshake}): {str(error)[-400:]}", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

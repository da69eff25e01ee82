"""Plays jobs under a schedule of faults, and checks that no step is launched twice and no run is lost.

python -m tests.jobs.simulation points          every single crash point, as a kill and as a lost request or reply
python -m tests.jobs.simulation random 0 500    random jobs and starts under random schedules, by seed
"""

import json
import logging
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

from tests.jobs.job_world import JobWorld, snowflake_stand_in
from tests.simulation.schedules import AtPoint, Chaos
from tests.world.faults import Faults, Killed

from snowdock.errors import Transient
from snowdock.events import EventType
from snowdock.jobs.launcher import handle_invocation
from snowdock.loading.snowflake.warehouse import open_connection
from snowdock.localstack.services.web import Lost
from snowdock.runtime.ports import Message
from snowdock.runtime.services import LAUNCHER

MARK = "${run_id} ${item}"
ETL = {"group": "G", "project": "P", "job": "Enrich", "environment": "dev", "variables": {"mark": MARK}}
STEPS = {
    "dbt": {"dbt": {"account": 1, "job": 34, "git_branch": MARK}},
    "etl": {"matillion": ETL},
    "listener": {"matillion": ETL | {"queue": "launches"}},
    "pipeline": {"matillion": ETL | {"group": None, "job": None, "pipeline": "load", "secret": "cloud"}},
    "airflow": {"airflow": {"dag": "orders", "conf": {"mark": MARK}}},
    "lambda": {"lambda": {"function": "fine", "payload": MARK}},
    "http": {"http": {"secret": "hook", "body": MARK}},
    "marker": {"write_marker": f"out/{MARK}"},
    "slack": {"slack": MARK},
    "sql": {"sql": f"INSERT INTO marks VALUES ('{MARK}'); SELECT 1"},
}
ALWAYS_FOUND_AGAIN = {"dbt", "airflow", "slack", "sql"}
CAUSES = ("load", "trigger", "schedule", "event", "invocation")
TUNING = {"launcher_timeout": "1m", "loader_timeout": "1m", "inspector_timeout": "1m", "lookback_every": "5m"}
PENDING = ("open#", "open-runs", "handovers#", "markers#", "step-rows#", "problems")


@dataclass(frozen=True)
class Scenario:
    steps: tuple[str, ...]
    starts: tuple[tuple[str, int], ...] = (("event", 0),)
    """Each cause, and the pause after it."""
    items: tuple[str, ...] = ("a",)
    concurrency: int = 1
    failing: str = ""
    """This service's runs fail until each failed run is resumed."""

    def config(self):
        each = {"items": self.items, "concurrency": self.concurrency}
        steps = [{"for_each": each, "steps": [{"name": name, **STEPS[name]} for name in self.steps]}]
        job = {"trigger": "go/*", "steps": [{"name": "first", "slack": "files ${files}"}, *steps]}
        return json.dumps({"feeds": {"t": {"path": "t/*.csv", "then": "j"}}, "jobs": {"j": job}, "tuning": TUNING})


SMALL_SCENARIOS = [
    *(Scenario((step,), ((cause, 0),)) for step, cause in zip(STEPS, CAUSES * 2, strict=True)),
    Scenario(("airflow", "dbt"), (("load", 7), ("load", 7), ("load", 0)), ("a", "b"), concurrency=2),
    Scenario(("etl", "dbt", "slack"), items=("a", "b"), failing="dbt"),
]


def random_scenario(seed):
    chance = random.Random(seed)
    steps = tuple(chance.sample([step for step in STEPS if step != "sql"], chance.randint(1, 3)))
    starts = tuple((chance.choice(CAUSES), chance.choice([0, 1, 7, 60])) for _ in range(chance.randint(1, 4)))
    failing = chance.choice(["", "", "dbt", "airflow"])
    return Scenario(steps, starts, ("a", "b", "c")[: chance.randint(1, 3)], chance.randint(1, 2), failing)


class OnlyLauncher(Faults):
    """Applies another fault schedule to the launcher alone, including each request that it sends to a service."""

    def __init__(self, faults):
        self.faults, self.pick, self.repeats = faults, faults.pick, faults.repeats
        self.commit_wins_the_race = faults.commit_wins_the_race

    def at(self, process, point):
        if process.function == LAUNCHER:
            self.faults.at(process, point)

    def commit_lands_late(self, process):
        return process.function == LAUNCHER and self.faults.commit_lands_late(process)

    def loses(self, request):
        for lost in (Lost.REQUEST, Lost.REPLY):
            try:
                self.faults.at(SimpleNamespace(function=LAUNCHER), f"{lost.name} of {request.method} {request.path}")
            except (Killed, Transient):
                return lost
        return None


def simulate(scenario, faults, login=None):
    with tempfile.TemporaryDirectory() as folder, JobWorld(Path(folder), scenario.config()) as world:
        servers = {name: getattr(world, SERVERS[name]) for name in scenario.steps if name in SERVERS}
        if "sql" in scenario.steps:
            world.secrets["snowflake"] = login
            _on_snowflake(world, "CREATE OR REPLACE TABLE marks (mark VARCHAR)")
        for name, server in servers.items():
            server.seconds, server.failures = 5, {"part": "boom"} if name == scenario.failing else {}
            server.loses = lambda request: getattr(world.faults, "loses", lambda _: None)(request)
        world.faults, faults.world = OnlyLauncher(faults), world
        for number, (cause, pause) in enumerate(scenario.starts):
            _start(world, cause, number)
            world.run(seconds=pause)
        _settle(world)
        if scenario.failing in servers:
            servers[scenario.failing].failures = {}
            for run in world.runs():
                if run.status == "failed" and "unknown" not in run.error:
                    world.resume(run)
            _settle(world)
        world.account.land_commits()
        check(world, scenario)
        return Counter(status for (status,) in world.steps("status"))


SERVERS = {"dbt": "dbt", "etl": "matillion", "pipeline": "cloud", "airflow": "airflow", "http": "hook"}
SERVERS |= {"lambda": "amazon", "listener": "amazon"}


def _start(world, cause, number):
    if cause == "load":
        world.upload(f"t/{number}.csv", f"id\n{number}\n")
    elif cause == "trigger":
        world.upload(f"go/{number}")
    elif cause == "invocation":
        while not world.invoke(LAUNCHER, handle_invocation, {"job": "j", "id": number}):
            pass  # the caller tries again
    else:
        due = (world.now + timedelta(milliseconds=number)).isoformat()
        body = {"job": "j", "scheduled": due} if cause == "schedule" else {"id": f"e{number}", "detail": {"job": "j"}}
        world.queues.send(LAUNCHER, [Message(body)])


def _settle(world):
    for _ in range(300):
        world.run(minutes=1)
        pending = [name for name, items in world.store.partitions.items() if items and name.startswith(PENDING)]
        if not (pending or world.queues.letters or world.queues.dead):
            return
    raise AssertionError(f"Work never finished: {pending} {world.queues.letters}")


def _on_snowflake(world, sql):
    with open_connection(world.secrets["snowflake"], database="RAW", schema="LND", autocommit=True) as connection:
        return connection.cursor().execute(sql).fetchall()


def _launches(world, step):
    """The MARK (run id and item) of each launch that the service has acted on."""
    match step:
        case "dbt":
            return [run.sent["git_branch"] for run in world.dbt.runs]
        case "etl" | "pipeline":
            return [run.sent["scalarVariables"]["mark"] for run in getattr(world, SERVERS[step]).runs]
        case "airflow":
            return [run.sent["conf"]["mark"] for run in world.airflow.runs]
        case "listener":
            return [message["variables"]["mark"] for message in world.amazon.messages]
        case "lambda":
            return [payload for _, _, payload in world.amazon.invocations]
        case "http":
            return [request.body.decode() for request in world.hook.received]
        case "marker":
            return [key[4:] for key in world.bucket.objects if key[:4] == "out/" for _ in world.bucket.versions(key)]
        case "sql":
            return [mark for (mark,) in _on_snowflake(world, "SELECT mark FROM marks")]
    return [text for text in world.slack_messages if not text.startswith("files")]


def check(world, scenario):
    assert not world.account.violations, world.account.violations
    runs, asked = world.runs(), Counter(cause for cause, _ in scenario.starts)
    started = Counter(run.cause for run in runs)
    for cause in CAUSES:
        least = min(asked[cause], 1) if cause in ("load", "schedule") else asked[cause]
        assert least <= started[cause] <= asked[cause], f"{asked} started {started}"
    known = [
        file for text in world.slack_messages if text.startswith("files") for file in text[5:].replace(",", " ").split()
    ]
    assert sorted(known) == sorted(key for key in world.bucket.objects if key[:2] == "t/"), "a load is lost or doubled"
    spans = sorted((run.started_at, run.ended_at) for run in runs if not run.resumes)
    assert all(first[1] <= second[0] for first, second in pairwise(spans)), "two runs overlap"

    ids = world.query("SELECT row_id FROM snowdock.job_steps")
    assert len(ids) == len(set(ids)), "an audit row is doubled"
    rows = world.steps("step, run_id || ' ' || item, status, row_id")
    for step in scenario.steps:
        launches = Counter(_launches(world, step))
        sure = Counter(mark for name, mark, status, _ in rows if name == step and status != "outcome unknown")
        unsure = Counter(mark for name, mark, status, _ in rows if name == step and status == "outcome unknown")
        assert sure <= launches <= sure + unsure, f"{step} launched {launches}, but audited {sure} and {unsure}"
        assert not (unsure and step in ALWAYS_FOUND_AGAIN), f"{step} was given up"
        succeeded = Counter(mark for name, mark, status, _ in rows if name == step and status == "succeeded")
        assert set(succeeded.values()) <= {1}, f"{step} succeeded twice"
        for run in (run for run in runs if run.status == "succeeded"):
            assert all(succeeded[f"{run.id} {item}"] for item in scenario.items), f"{step} was skipped"

    bad = sorted(row_id for *_, status, row_id in rows if status != "succeeded")
    assert bad == sorted(error for error, component in world.errors("error_id, component") if component != LAUNCHER)
    reported = {event.subject for event in world.told if event.kind is EventType.JOB_FAILED}
    assert reported == {run.id for run in runs if run.status == "failed" or run.resumes}, "a failure was not reported"
    assert all(run.status == "succeeded" or "unknown" in run.error for run in runs), [run.error for run in runs]


def crash_points(scenario, login):
    simulate(scenario, listing := AtPoint(), login)
    return list(enumerate(listing.points))


def main(kind, first="0", last="500"):
    logging.disable()
    failed, steps = 0, Counter()
    with snowflake_stand_in() as login:
        if kind == "random":
            cases = [(f"seed {seed}", random_scenario(seed), Chaos(seed)) for seed in range(int(first), int(last))]
        else:
            cases = [
                (f"{fault} at point {number}, {point}", scenario, AtPoint(number, fault))
                for scenario in SMALL_SCENARIOS[int(first) : int(last)]
                for number, point in crash_points(scenario, login)
                for fault in ("kill", "lose")
            ]
        for name, scenario, faults in cases:
            try:
                steps += simulate(scenario, faults, login)
            except AssertionError as error:
                failed += 1
                print(f"{name} in {scenario}: {str(error)[-500:]}", flush=True)
            faults.world = None  # or else thousands of worlds stay in memory
    print(f"{len(cases) - failed} passed, {failed} failed. Steps: {dict(steps)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""The whole stack in one process: the real functions over in-memory AWS and DuckDB, on a clock that tests move."""

import json
import random
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial

import duckdb
import yaml
from tests.world.aws import MemoryBucket, MemoryBus, MemoryQueues, MemoryStore
from tests.world.faults import Faults, Killed, Process
from tests.world.warehouse import Account, Session

from snowdock.config.file import PlainLoader, parse_config
from snowdock.errors import SetupFault, SnowdockError
from snowdock.jobs import launcher
from snowdock.ledger.format_marker import adopt_format
from snowdock.ledger.ledger import Ledger
from snowdock.pipeline.handshake import main as handshake
from snowdock.pipeline.inspector import main as inspector
from snowdock.pipeline.loader import main as loader
from snowdock.pipeline.lookback import main as lookback
from snowdock.pipeline.lookback.sweep import sweep
from snowdock.pipeline.notifier import main as notifier
from snowdock.runtime.ports import Message
from snowdock.runtime.retries import try_message
from snowdock.runtime.services import HANDSHAKE, INSPECTOR, LAUNCHER, LOADER, LOOKBACK, NOTIFIER, Services
from snowdock.runtime.wiring import KeptConnection

MONDAY = datetime(2031, 1, 6, 1, 0, tzinfo=UTC)
BASE = {"environment": "test", "snowflake": {"database": "RAW", "schema": "LND", "warehouse": "LOAD_XS"}}
MAX_INVOCATIONS = 30_000
COMMAND_LINE = "command line"


class World:
    def __init__(self, folder, config, *, start=MONDAY, versioned=False, secrets=None, deploy=True):
        self.now, self.faults, self.secrets = start, Faults(), secrets or {}
        self.requests, self.invocations, self.bugs = Counter(), Counter(), []
        self.queues = MemoryQueues(self.clock)
        self.bucket = MemoryBucket(self.clock, self.send_s3_event, versioned)
        self.buckets = {self.bucket.name: self.bucket}
        self.store, self.bus = MemoryStore(self.clock, self.sleep), MemoryBus(self._route_event)
        database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        self.account = Account(database, folder / "stage", self.clock)
        self.work = {
            INSPECTOR: inspector.handle_message,
            LOADER: loader.handle_message,
            HANDSHAKE: handshake.handle_message,
            LOOKBACK: lookback.handle_message,
            NOTIFIER: notifier.handle_message,
            LAUNCHER: launcher.handle_message,
        }
        self.schedules, self.aws = {}, None
        self._running, self._jitter = [], random.Random(0).uniform
        if deploy:
            self.deploy(config)

    def clock(self):
        return self.now

    def sleep(self, seconds):
        """Time passes and nothing else runs. Lambda kills each running invocation that reaches its timeout."""
        self.now += timedelta(seconds=seconds)
        for process in self._running:
            process.dead = process.dead or process.ends_at <= self.now

    def configure(self, config):
        self.config = parse_config(BASE | yaml.load(config, PlainLoader))

    def deploy(self, config):
        self.configure(config)
        self.schedules[LOOKBACK] = [
            self.now + self.config.tuning.lookback_every,
            self.config.tuning.lookback_every,
            sweep,
        ]
        self.schedules[HANDSHAKE] = [self.now, timedelta(minutes=1), handshake.tick]
        adopt_format(Ledger(self.store))  # as the first function to start does
        self.invoke(LOOKBACK, sweep)
        self.run(seconds=2)

    def upload(self, key, body="", **options):
        return self.bucket.store(key, body.encode() if isinstance(body, str) else body, **options)

    def send_s3_event(self, message):
        self.queues.send(INSPECTOR, [Message(message)])

    def run(self, **duration):
        """Lets time pass, by default half a minute."""
        self.run_until(self.now + timedelta(**duration or {"seconds": 30}))

    def run_until(self, end):
        """An invocation that sleeps can move the clock past `end`. The messages that it sent are still handled."""
        deliveries = 0
        while True:
            before = self.now
            if self.step(retries=self.now <= end):
                deliveries += 1
                assert deliveries < MAX_INVOCATIONS, f"The stack never comes to rest: {self.invocations}"
                if before < self.now <= end:
                    self._start_schedules()
                continue
            moments = [letter.visible_at for letter in self.queues.unblocked()]
            moment = min([*moments, *(schedule[0] for schedule in self.schedules.values())], default=end)
            if moment > end or self.now >= end:
                self.now = max(self.now, end)
                break
            self.now = max(self.now, moment)
            self._start_schedules()
        assert not self.bugs, self.bugs[0]

    def step(self, *, retries=True):
        """Delivers one message, if one is due."""
        due = (letter for letter in self.queues.unblocked() if letter.visible_at <= self.now)
        due = (letter for letter in due if retries or not letter.receives)
        letters = [letter for letter, _ in zip(due, range(20), strict=False)]
        if letters:
            self.deliver(self.faults.pick(letters))
        return bool(letters)

    def deliver(self, letter):
        if not self.queues.receive(letter, self._timeout(letter.queue) + timedelta(seconds=30)):
            return
        work = partial(self._noting_bugs, self.work[letter.queue])
        try:
            with self._invocation(letter.queue, letter.receives) as services:
                delay = try_message(services, letter.queue, work, letter.body)
        except Killed:
            return
        if delay is not None:
            self.queues.postpone(letter.queue, letter, delay)
        elif self.faults.repeats(letter):
            letter.visible_at = self.now
        elif letter in self.queues.letters:
            self.queues.letters.remove(letter)

    def invoke(self, function, work, event=None):
        try:
            with self._invocation(function) as services:
                return work(services, event or {})
        except (Killed, SnowdockError):
            return None

    def services(self, function=COMMAND_LINE, tries=1):
        return self._services(self._start(function), tries)

    def _start_schedules(self):
        for function, schedule in self.schedules.items():
            if schedule[0] <= self.now:
                schedule[0] = self.now + schedule[1]
                self.invoke(function, schedule[2])

    def _start(self, function):
        self.invocations[function] += 1
        return Process(function, self.faults, self.requests, self.now + self._timeout(function))

    @contextmanager
    def _invocation(self, function, tries=1):
        self._running.append(process := self._start(function))
        try:
            yield self._services(process, tries)
        finally:
            self._running.pop()

    def _sleep_in(self, sleeper, seconds):
        left = (sleeper.ends_at - self.now).total_seconds()
        if sleeper.function != COMMAND_LINE and seconds >= left:
            self.sleep(max(left, 0))
            sleeper.dead = True
            raise Killed
        self.sleep(seconds)

    def _services(self, process, tries):
        def connect():
            return process.call("warehouse.login", Session, self.account, process)

        return Services(
            config=self.config,
            bucket=process.through("bucket", self.bucket),
            bucket_named=lambda name: process.through("bucket", self.buckets[name]),
            ledger=Ledger(process.through("store", self.store), partial(self._sleep_in, process), self._jitter),
            queues=process.through("queues", self.queues),
            bus=process.through("bus", self.bus),
            secret=self._secret,
            aws=self.aws,
            connect=connect,
            kept_connection=KeptConnection(connect).use,
            now=self.clock,
            ends_at=process.ends_at,
            tries=tries,
        )

    def query(self, sql):
        return self.account.database.execute(sql).fetchall()

    def rows(self, table, columns="id"):
        """Sorted. A table that does not exist has none."""
        try:
            found = self.query(f"SELECT {columns} FROM lnd.{table} ORDER BY ALL")
        except duckdb.CatalogException:
            return []
        return [row[0] if len(row) == 1 else row for row in found]

    def events(self, kind=None):
        """Each once, however often it was published."""
        return list({event.id: event for event in self.bus.events if kind in (None, event.kind)}.values())

    @property
    def told(self):
        """The events that Slack is to hear of."""
        return [event for event in self.events() if event.notify]

    def _noting_bugs(self, work, services, message):
        try:
            work(services, message)
        except (AssertionError, AttributeError, LookupError, NameError, TypeError, ValueError, ImportError) as bug:
            self.bugs.append("".join(traceback.format_exception(bug)))
            raise

    def _timeout(self, function):
        tuning = self.config.tuning
        own = {INSPECTOR: tuning.inspector_timeout, LOADER: tuning.loader_timeout, LAUNCHER: tuning.launcher_timeout}
        return own.get(function, tuning.timeout)

    def _secret(self, name, *, fresh=False):
        if name not in self.secrets:
            raise SetupFault(f"The secret test/{name} cannot be read.")
        return self.secrets[name]

    def _route_event(self, event):
        if event.notify and "slack_url" in self.secrets:
            self.queues.send(NOTIFIER, [Message({"detail": json.loads(json.dumps(asdict(event), default=str))})])

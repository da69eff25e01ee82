"""Plays a careless sender against the stack, and checks the table at each point of rest.

python -m tests.simulation.careless 0 2000   by seed; the odd seeds have crashes too
"""

import logging
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.simulation.schedules import Chaos
from tests.simulation.sender import Sender
from tests.world.faults import Faults
from tests.world.person import command_for, run_command
from tests.world.world import World

from snowdock.events import EventType

MAX_COMMANDS = 12


class Play:
    def __init__(self, seed, folder):
        self.sender, self.chance, self.seed = Sender(seed), random.Random(-seed), seed
        self.world = World(folder, self.sender.setup.config(), versioned=self.sender.setup.versioned)
        self.states = [[]]
        """What was meant after each episode, since the table was last right."""
        self.right_at = 0
        self.meant_parts = {}
        """By episode."""
        self.unread, self.seen, self.commands = [], set(), 0
        self.sender.paused, self.sender.is_answered = self.check_pause, lambda: not self.unread

    def run(self):
        self.start_faults()
        for _ in self.sender.episodes(self.world):
            self.states.append(self.sender.meant())
            self.meant_parts[self.sender.episode] = self.sender.meant_parts()
            self.rest()
            self.check()
            if (
                self.chance.random() < 0.75 or self.sender.is_backdated
            ):  # or else nobody looks before the sender goes on
                self.put_right()
            self.start_faults()
        self.rest()
        self.put_right()
        wakings = len(self.world.account.wakings)
        self.world.run(minutes=11)
        assert len(self.world.account.wakings) == wakings, "the stack is not idle"

    def start_faults(self):
        if self.seed % 2:
            self.world.faults = Chaos(self.seed * 100 + self.sender.episode)
            self.world.faults.world = self.world

    def rest(self):
        self.world.run(minutes=6)
        self.world.faults = Faults()
        self.world.run(minutes=30)
        self.world.account.land_commits()
        for event in self.world.told:
            if event.id not in self.seen:
                self.seen.add(event.id)
                self.unread.append((event, self.sender.episode))
                self.sender.story.append(f"\n   [{event.kind}] {event.subject}: {event.message}")

    @property
    def rows(self):
        return self.world.rows("t", "id, v")

    def check_pause(self):
        self.world.run(minutes=3)
        self.check_is_a_meant_state()

    def check(self):
        if self.rows == self.states[-1]:
            self.states, self.right_at = self.states[-1:], self.sender.episode
            return
        self.check_is_a_meant_state()
        pending = {sent.key for sent in self.sender.sent if sent.episode > self.right_at}
        pending |= {key for key, _ in self.meant_parts.get(self.right_at, ())}  # a withdrawal uploads nothing
        named = (key for event, _ in self.unread for key in pending if key in f"{event.subject} {event.message}")
        assert any(named), f"the table is stale, and Slack has named no file: {self.rows} != {self.states[-1]}"

    def check_is_a_meant_state(self):
        """Outside `replace`, an export need not wait for an earlier one, so the table can be between two states."""
        rows, meant = self.rows, {row for state in self.states for row in state}
        if self.sender.setup.mode == "replace":
            assert rows in self.states, f"the table was never meant: {rows} is not in {self.states}"
            return
        assert len(set(rows)) == len(rows) and set(rows) <= meant, f"rows are doubled or wrong: {rows}, {self.states}"
        lost = set.intersection(*map(set, self.states)) - set(rows)
        assert not lost, f"rows are lost: {lost}"

    def put_right(self):
        """Goes through Slack's messages in order, and runs the command that each calls for."""
        commands_before = self.commands
        while self.unread:
            if command := self.choose(*self.unread.pop(0)):
                result, self.commands = run_command(self.world, command), self.commands + 1
                assert self.commands - commands_before <= MAX_COMMANDS, "the questions never end"
                self.sender.story.append(f"\n   $ {command}: {result.output.strip()}")
                self.rest()
                self.check_is_a_meant_state()
        assert self.rows == self.states[-1], f"Slack's commands left it wrong: {self.rows} != {self.states[-1]}"
        self.check()

    def choose(self, event, episode):
        """The command whose words are true, from what the sender meant by the files that the message names."""
        about = event.fix if event.kind is EventType.DEADLINE_MISSED and event.answers else event.message
        text = f"{event.subject} {about.splitlines()[0]}"
        named = [sent for sent in self.sender.sent if sent.episode <= episode and sent.key in text]
        if not named or not (event.answers or event.command):
            return None
        latest = {sent.key: sent for sent in named}.values()
        newest = max(sent.episode for sent in latest)
        meant = self.meant_parts[newest]
        if event.kind is EventType.FILE_WAITING:
            [file] = [sent for sent in latest if event.subject.endswith(sent.key)]
            was_meant = any(file.rows in dict(parts).values() for parts in self.meant_parts.values())
            is_loaded = self.sender.setup.mode not in ("replace", "merge") and set(file.rows) <= set(self.rows)
            return command_for(event, "" if was_meant and not is_loaded else "--discard")
        if event.kind is EventType.FILE_SKIPPED:
            is_meant = any(event.subject.endswith(key) for key, _ in self.sender.meant_parts())
            return event.command if is_meant and self.rows != self.states[-1] else None
        if event.kind is EventType.DEADLINE_MISSED and not event.answers:
            return event.command if self.rows != self.states[-1] else None
        if not event.answers:
            return None
        if self.sender.setup.mode != "replace":
            return command_for(event, "--add" if self.earlier_rows_count(text, named) else "--replace")
        is_mistake = not any((sent.key, sent.rows) in meant for sent in latest if sent.episode == newest)
        if is_mistake and any(command.endswith("--discard") for command in event.answers.values()):
            return command_for(event, "--discard")
        return command_for(event, "--add" if {sent.key for sent in latest} <= dict(meant).keys() else "--replace")

    def earlier_rows_count(self, text, named):
        """Whether the uploads that were overwritten or deleted held rows that the sender still means."""
        meant = {rows for _, rows in self.sender.meant_parts()}
        gone = [sent for sent in named if sent.rows]
        recent = [sent for sent in gone if sent.episode > self.right_at or set(sent.rows) <= set(self.rows)]
        if "after its deadline" in text:
            return any(sent.rows in meant for sent in recent if sent.episode < max(s.episode for s in self.sender.sent))
        return all(sent.rows in meant for sent in recent) and "before its" not in text


def play(seed):
    with tempfile.TemporaryDirectory() as folder:
        played = Play(seed, Path(folder))
        try:
            played.run()
            assert not played.world.account.violations, played.world.account.violations
        except AssertionError as error:
            story = " ".join(played.sender.story)
            raise AssertionError(f"seed {seed}, {played.sender.setup}: {error}{story}") from error
        finally:
            played.world.account.database.close()
        return played


def main(first="0", last="2000"):
    logging.disable()
    counts = Counter()
    for seed in range(int(first), int(last)):
        try:
            played = play(seed)
            counts.update(passed=1, episodes=played.sender.episode, commands=played.commands)
        except AssertionError as error:
            counts["failed"] += 1
            print(error, end="\n\n", flush=True)
    print(", ".join(f"{counts[name]} {name}" for name in ("passed", "failed", "episodes", "commands")))
    return bool(counts["failed"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

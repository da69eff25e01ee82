"""The ways in which a simulation goes wrong."""

import random
from collections import Counter

from tests.world.aws import Letter
from tests.world.faults import Faults, Killed

from snowdock.errors import Transient
from snowdock.runtime.services import INSPECTOR, LOADER

MAX_INSPECTOR_FAULTS = 3  # a file that kills the inspector four times rightly ends as failed


class AtPoint(Faults):
    """One fault at the point with this number. With no number, it only lists the points."""

    def __init__(self, number=None, fault="kill"):
        self.number, self.fault, self.points = number, fault, []

    def at(self, process, point):
        self.points.append(point)
        if len(self.points) - 1 == self.number:
            raise Killed if self.fault == "kill" else Transient("The request or its reply was lost.")

    def commit_lands_late(self, process):
        self.points.append("in flight warehouse.COMMIT")
        return len(self.points) - 1 == self.number

    def commit_wins_the_race(self):
        return self.fault == "kill"


class Chaos(Faults):
    """Kills, lost requests and replies, late commits, repeats, reordering, and invocations that overlap."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.rate = self.chance.choice([0.003, 0.01, 0.03])
        self.left, self.depth = self.chance.randint(1, 12), 0
        self.faults, self.world = Counter(), None

    def at(self, process, point):
        # A load's few statements matter most, so they get more than their share.
        rate = self.rate * (4 if process.function == LOADER and "warehouse" in point else 1)
        if self.chance.random() < 0.005:
            self.world.account.land_commits()
        if self.chance.random() < 3 * rate and self.depth < 2:
            self._overlap(process)
        if self.chance.random() < rate and self._spend(process):
            raise self.chance.choice([Killed(), Transient("The request or its reply was lost.")])

    def commit_lands_late(self, process):
        return self.chance.random() < 0.15 and self._spend(process)

    def commit_wins_the_race(self):
        return self.chance.random() < 0.5

    def pick(self, letters):
        return self.chance.choice(letters)

    def repeats(self, letter):
        return self.chance.random() < 0.1

    def _spend(self, process):
        if not self.left or (process.function == INSPECTOR and self.faults[INSPECTOR] >= MAX_INSPECTOR_FAULTS):
            return False
        self.left -= 1
        self.faults[process.function] += 1
        return True

    def _overlap(self, process):
        """Another invocation runs in the middle of this one: the next that is due, or a twin, FIFO or not."""
        self.depth += 1
        twins = [letter for letter in self.world.queues.letters if letter.queue == process.function]
        if twins and self.chance.random() < 0.5:
            twin = self.chance.choice(twins)
            self.world.deliver(Letter(twin.queue, twin.body, self.world.now))
        else:
            self.world.step()
        self.depth -= 1

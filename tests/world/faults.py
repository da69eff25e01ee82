"""Every call that an invocation makes passes two points, before and after, where something can go wrong."""

from collections import Counter

from snowdock.errors import Transient


class Killed(BaseException):
    """Lambda ended the process. No `except Exception` catches it, and no `finally` reaches a service afterwards."""


class Faults:
    """Nothing goes wrong. Subclasses choose what does."""

    def at(self, process, point):
        """`point` is such as "before store.write". May raise Killed or an error, or run other invocations."""

    def commit_lands_late(self, process):
        return False

    def commit_wins_the_race(self):
        return True

    def pick(self, letters):
        return letters[0]

    def repeats(self, letter):
        return False


class Failing(Faults):
    """Fails each point that starts with `points`, `times` times or for good."""

    def __init__(self, points, error=None, times=None, function=None):
        self.points, self.times, self.function = points, times, function
        self.error = error or Transient("The service is unreachable.")

    def at(self, process, point):
        if point.startswith(self.points) and self.times != 0 and self.function in (None, process.function):
            self.times = self.times and self.times - 1
            raise self.error


class Once(Faults):
    """Runs `action` the first time that a point is reached."""

    def __init__(self, point, action):
        self.point, self.action = point, action

    def at(self, process, point):
        if point == self.point and self.action:
            action, self.action = self.action, None
            action()


class Process:
    """One invocation."""

    def __init__(self, function, faults, requests: Counter, ends_at):
        self.function, self.faults, self.requests, self.ends_at = function, faults, requests, ends_at
        self.dead = False

    def call(self, name, function, *arguments):
        self._point(f"before {name}")
        self.requests[name] += 1
        result = function(*arguments)
        self._point(f"after {name}")
        return result

    def through(self, name, service):
        return Gated(self, name, service)

    def _point(self, point):
        if self.dead:
            raise Killed
        try:
            self.faults.at(self, point)
        except Killed:
            self.dead = True
            raise


class Gated:
    def __init__(self, process, name, service):
        self._process, self._name, self._service = process, name, service

    def __getattr__(self, attribute):
        found = getattr(self._service, attribute)
        if not callable(found):
            return found

        def call(*arguments):
            if arguments and arguments[-1] == []:  # the real adapters make no request for nothing
                return found(*arguments)
            return self._process.call(f"{self._name}.{attribute}", found, *arguments)

        return call

    def pages(self, prefix, after=""):
        while True:
            yield (page := self.page(prefix, after))
            if len(page) < 1000:
                return
            after = page[-1].key

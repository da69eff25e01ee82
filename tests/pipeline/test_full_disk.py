import errno
import os

from snowdock.events import EventType


def test_the_inspector_waits_for_room_and_never_blames_the_file(deploy, monkeypatch):
    def no_room(source, path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    world = deploy("feeds: {calls: {path: calls/*.csv}}")
    with monkeypatch.context() as full:
        full.setattr(world.bucket, "download", no_room)
        world.upload("calls/a.csv", "id\n1\n")
        world.run(hours=1)
    assert [(event.kind, "disk is full" in event.message) for event in world.told] == [(EventType.SETUP_FAULT, True)]
    world.run(hours=1)
    assert world.query("SELECT status FROM snowdock.audit") == [("loaded",)]

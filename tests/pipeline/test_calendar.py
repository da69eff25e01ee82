"""Deadlines by the clock."""

from datetime import UTC, datetime, timedelta

import pytest
from tests.world.world import MONDAY

from snowdock.events import EventType

SUNDAY = MONDAY - timedelta(hours=13)
EXPECT = "feeds: {t: {path: '%s', expect: {by: 06:00, %s}}}"


def at(day, hour, minute=0, month=1):
    return datetime(2031, month, day, hour, minute, tzinfo=UTC)


def missed(world):
    return [event.subject for event in world.events(EventType.DEADLINE_MISSED)]


def test_a_day_with_nothing_is_reported_once_and_only_on_the_given_days(deploy):
    world = deploy(EXPECT % ("t/*", "days: [Monday, wed]"), start=SUNDAY)
    world.run_until(at(6, 5, 59))
    assert world.told == []
    world.run_until(at(8, 3))
    world.upload("t/a", "id\n1\n")
    world.run_until(at(9, 12))
    assert missed(world) == ["2031-01-06"] and len(world.query("FROM snowdock.errors")) == 1


def test_a_late_file_loads_is_reported_and_does_not_stand_for_the_next_day(deploy):
    world = deploy(EXPECT % ("t/*", ""), start=SUNDAY)
    world.run_until(at(6, 9))
    world.upload("t/a", "id\n1\n")
    world.run_until(at(7, 7))
    assert world.rows("t") == [1]
    assert [event.kind for event in world.told] == [
        EventType.DEADLINE_MISSED,
        EventType.DELIVERY_LATE,
        EventType.DEADLINE_MISSED,
    ]


def test_a_file_of_the_evening_before_counts(deploy):
    world = deploy(EXPECT % ("t/*", ""), start=SUNDAY)
    world.run_until(at(5, 23))
    world.upload("t/a", "id\n1\n")
    world.run_until(at(6, 12))
    assert world.told == []


@pytest.mark.parametrize(("lag", "expected"), [(0, ["2031-01-06"]), (1, [])])
def test_a_dated_feed_waits_for_the_right_date(deploy, lag, expected):
    world = deploy(EXPECT % ("t/{date}.csv", f"lag_days: {lag}"), start=SUNDAY)
    world.run_until(at(6, 3))
    world.upload("t/2031-01-05.csv", "id\n1\n")
    world.run_until(at(6, 12))
    assert missed(world) == expected


def test_a_deploy_in_the_middle_of_a_day_raises_no_alarm_for_it(deploy):
    world = deploy(EXPECT % ("t/*", ""), start=at(6, 5))
    world.run_until(at(6, 12))
    assert world.told == []


@pytest.mark.parametrize(
    ("by", "start", "due"),
    [
        ("06:00", at(29, 12, month=3), at(30, 5, month=3)),
        ("01:30", at(29, 12, month=3), at(30, 1, 30, month=3)),  # skipped in spring
        ("06:00", at(25, 12, month=10), at(26, 6, month=10)),
        ("01:30", at(25, 12, month=10), at(26, 0, 30, month=10)),  # comes twice in autumn
    ],
)
def test_clocks_change_twice_a_year(deploy, by, start, due):
    world = deploy(f"feeds: {{t: {{path: t/*, expect: {{by: {by}, timezone: Europe/London}}}}}}", start=start)
    world.run_until(due - timedelta(seconds=1))
    assert world.told == []
    world.run(seconds=3)
    assert len(world.told) == 1
    world.run(hours=12)
    assert len(world.told) == 1


@pytest.mark.parametrize(("sent", "lacking"), [([], "a.csv, b.csv."), (["a.csv"], "b.csv.")])
def test_a_delivery_that_misses_its_time_of_day_is_reported_once(deploy, sent, lacking):
    world = deploy("feeds: {t: {path: 't/{date}/*', wait_for: {files: [a.csv, b.csv], by: 06:00}}}", start=SUNDAY)
    world.run_until(at(6, 1))
    for name in sent:
        world.upload(f"t/2031-01-06/{name}", "id\n1\n")
    world.run_until(at(6, 5, 59))
    assert world.told == []
    world.run_until(at(6, 9))
    assert [event.message.partition("Missing: ")[2] for event in world.told] == [lacking]
    for name in {"a.csv", "b.csv"} - set(sent):
        world.upload(f"t/2031-01-06/{name}", f"id\n{ord(name[0])}\n")
    world.run_until(at(6, 12))
    assert len(world.rows("t")) == 2
    assert [event.kind for event in world.told] == [EventType.DEADLINE_MISSED, EventType.DELIVERY_LATE]


def test_a_delivery_on_time_alerts_nobody(deploy):
    world = deploy("feeds: {t: {path: t/*, wait_for: {trigger: go, by: 06:00}}}", start=SUNDAY)
    world.run_until(at(6, 1))
    world.upload("t/a", "id\n1\n")
    world.run_until(at(6, 5, 59) + timedelta(seconds=55))
    world.upload("go")
    world.run_until(at(6, 12))
    assert world.rows("t") == [1] and world.told == []

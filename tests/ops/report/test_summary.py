import json
from datetime import timedelta

from click.testing import CliRunner
from tests.world.faults import Failing
from tests.world.world import MONDAY, World

from snowdock.cli.main import main
from snowdock.ops.report.summary import MAX_LISTED, summarise

ROWS, BROKEN = "id,n\n1,2\n3,4\n", "id,n\n1,2\n3,4,5\n6,7\n"


def world_of(folder, config):
    return World(folder, config + "\ntuning: {lookback_every: 1d}", start=MONDAY - timedelta(hours=14))


def send(world, day, hour, key, body=ROWS):
    world.run_until(MONDAY.replace(hour=hour) + timedelta(day))
    world.upload(key, body)
    world.run()


def states(world, days):
    return [cell.state for cell in summarise(world.services(), days=days).feeds[0].calendar]


def test_each_day_of_a_feed_with_a_deadline(tmp_path):
    world = world_of(tmp_path, "feeds: {a: {path: 'a/{date}.csv', expect: {by: '06:00', days: [mon, tue, wed, thu]}}}")
    send(world, 0, 5, "a/2031-01-06.csv")
    send(world, 3, 5, "a/2031-01-09.csv", BROKEN)
    send(world, 4, 9, "a/2031-01-07.csv")
    logins = world.account.logins
    assert states(world, 5) == ["on time", "late", "missing", "refused", "quiet"]
    assert world.account.logins == logins


def test_a_delivery_is_pending_then_missing_then_late(tmp_path):
    world = world_of(
        tmp_path, "feeds: {a: {path: 'a/{date}/*', duplicates: load, wait_for: {files: [x.csv, y.csv], within: 1h}}}"
    )
    send(world, 0, 2, "a/2031-01-06/x.csv")
    assert states(world, 1) == ["pending"]
    world.run(hours=2)
    assert states(world, 1) == ["missing"]
    send(world, 1, 3, "a/2031-01-07/x.csv")
    world.upload("a/2031-01-07/y.csv", ROWS)
    world.run()
    assert states(world, 2) == ["missing", "arrived"] and summarise(world.services()).feeds[0].needs_attention
    send(world, 1, 9, "a/2031-01-06/y.csv")
    report = summarise(world.services(), days=2)
    assert states(world, 2) == ["late", "arrived"] and not report.feeds[0].needs_attention
    assert [(day.files, day.rows) for day in report.loads.days] == [(1, 2), (3, 6)]
    assert 31 * 3600 <= report.loads.days[0].longest_delay < 31 * 3600 + 60


def test_the_calendar_uses_the_feeds_time_zone(tmp_path):
    world = world_of(tmp_path, "feeds: {a: {path: a/*, timezone: Pacific/Auckland}}")
    send(world, 0, 20, "a/1.csv")
    [feed] = summarise(world.services(), days=2).feeds
    assert [(cell.day.day, cell.state) for cell in feed.calendar] == [(6, "quiet"), (7, "arrived")]


def test_only_added_retyped_and_missing_columns_are_column_changes(tmp_path):
    world = world_of(tmp_path, "feeds: {a: {path: a/*, max_bad_rows: 1}}")
    for hour, body in enumerate([ROWS, "id,n,note\n1,2,x\n", "id,n,note\n1,2.5,x\n", BROKEN], 1):
        send(world, 0, hour, f"a/{hour}.csv", body)
    missing, retyped, added = summarise(world.services()).feeds[0].changes
    assert (added.key, retyped.key, missing.key) == ("a/2.csv", "a/3.csv", "a/4.csv")
    assert '"note" was added' in added.change and '"n" of LND.A changed' in retyped.change


def test_an_unresolved_refusal_is_listed_however_many_resolved_ones_there_are(tmp_path):
    world = world_of(tmp_path, "feeds: {a: {path: a/*, duplicates: load}}")
    send(world, 0, 1, "a/old.csv", BROKEN)
    for body in (BROKEN, ROWS):
        for number in range(MAX_LISTED + 1):
            world.upload(f"a/{number}.csv", body)
        world.run(minutes=5)
    [feed] = summarise(world.services()).feeds
    assert (feed.counts["refusals"], feed.counts["unmended"], len(feed.refusals)) == (MAX_LISTED + 2, 1, MAX_LISTED)
    assert [refusal.file.key for refusal in feed.refusals if not refusal.mended] == ["a/old.csv"]


def test_job_runs_and_their_failures(tmp_path):
    jobs = "jobs: {good: {steps: {slack: Hi}}, bad: {steps: {http: {secret: absent}}}, idle: {steps: {slack: Hi}}}"
    world = world_of(tmp_path, "feeds: {a: {path: a/*, then: [good, bad]}}\n" + jobs)
    send(world, 0, 1, "a/1.csv")
    good, bad, idle = summarise(world.services()).jobs
    assert (good.counts, bad.counts, idle.counts) == ({"succeeded": 1}, {"failed": 1}, {})
    assert bad.is_failing and not good.is_failing and "test/absent" in bad.failures[0].error
    assert [job.name for job in summarise(world.services(), feed="a").jobs] == ["good", "bad"]


def test_an_outage_is_reported(tmp_path):
    world = world_of(tmp_path, "feeds: {a: {path: a/*}}")
    world.faults = Failing("before warehouse.login")
    send(world, 0, 1, "a/1.csv")
    world.run(minutes=30)
    assert summarise(world.services()).faults


def test_the_command(tmp_path, monkeypatch):
    world = world_of(tmp_path, "feeds: {a: {path: a/*}, b: {path: b/*}}")
    send(world, 0, 1, "a/1.csv")
    monkeypatch.setattr("snowdock.config.file.read_config", lambda path: world.config)
    monkeypatch.setattr("snowdock.runtime.wiring.wire_deployed", lambda config, aws, read_only: world.services())
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return CliRunner().invoke(main, ["report", *arguments], catch_exceptions=False)

    assert run().exit_code == 0 and "1 file · 2 rows" in (tmp_path / "snowdock-report.html").read_text()
    output = json.loads(run("--json", "--feed", "a", "--days", "3").stdout)
    assert (
        [feed["name"] for feed in output["feeds"]] == ["a"]
        and len(output["days"]) == 3
        and output["loads"]["rows"] == 2
    )
    assert "cannot be written" in run("--output", "absent/report.html").output
    assert "The feeds: a, b" in run("--feed", "c").output

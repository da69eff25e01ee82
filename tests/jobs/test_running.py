import random
from dataclasses import replace
from datetime import timedelta

import pytest
from tests.jobs.job_world import DBT, ETL
from tests.world.faults import Failing, Faults

from snowdock.errors import UsageError
from snowdock.events import EventType
from snowdock.ledger.job_inputs import JobInput, pending_job_inputs
from snowdock.ledger.leases import JobLease
from snowdock.ledger.ledger import Change
from snowdock.localstack.services.web import Reply
from snowdock.pipeline.messages import enqueue_launcher
from snowdock.runtime.services import LAUNCHER
from snowdock.runtime.wiring import in_threads


def test_steps_run_in_order_each_with_an_audit_row(job):
    world = job(ETL, f"{{name: models, {DBT}}}", "slack: done", slack="{successes: true}")
    world.matillion.seconds = world.dbt.seconds = 100
    run = world.run_job()
    assert (world.dbt.runs[0].at - world.matillion.runs[0].at).total_seconds() >= 100
    assert world.steps("step, kind, status, run_id, job") == [
        ("1-matillion", "matillion", "succeeded", run.id, "j"),
        ("3-slack", "slack", "succeeded", run.id, "j"),
        ("models", "dbt", "succeeded", run.id, "j"),
    ]
    assert world.errors() == []
    assert [event.kind for event in world.told] == [EventType.JOB_MESSAGE, EventType.JOB_SUCCEEDED]


def test_a_failure_stops_the_run_and_resume_goes_on_from_it(job):
    world = job(ETL, DBT, "slack: done")
    world.matillion.seconds, world.dbt.failures = 1, {"orders": "boom"}
    run = world.run_job()
    [event] = world.told
    assert (event.kind, event.subject, event.command) == (
        EventType.JOB_FAILED,
        run.id,
        f"snowdock run --resume {run.id}",
    )
    assert world.errors("run_or_load_id, feed_or_job, component, message") == [(run.id, "j", "orders", event.message)]

    assert world.resume(run).status == "failed"
    world.dbt.failures = {}
    assert world.resume(run).status == "succeeded"
    assert (len(world.matillion.runs), len(world.dbt.runs), world.slack_messages) == (1, 3, ["done"])
    assert len(world.errors()) == len(world.events(EventType.JOB_FAILED)) == 2
    with pytest.raises(UsageError, match="Only a failed run"):
        world.resume(run)


def test_resume_uses_fixed_settings_but_refuses_changed_steps(job):
    world = job("slack: first", "dbt: {account: 12, job: 99}")
    assert world.dbt.runs == []
    run = world.run_job()
    world.deploy("jobs: {j: {steps: [{slack: new}, {slack: first}, {" + DBT + "}]}}")
    with pytest.raises(UsageError, match="Steps were added"):
        world.resume(run)
    world.deploy("jobs: {j: {steps: [{slack: first}, {" + DBT + "}]}}")
    assert (world.resume(run).status, world.slack_messages) == ("succeeded", ["first"])


def test_a_deploy_does_not_change_a_run_that_is_under_way(job):
    world = job(DBT, "slack: old")
    world.dbt.seconds = 100
    run = world.start()
    world.run(seconds=10)
    world.deploy("jobs: {j: {steps: [{slack: new}]}}")
    assert (world.finish(run).status, world.slack_messages) == ("succeeded", ["old"])


@pytest.mark.parametrize("step", ["slack: ${day}", "slack: later"])
def test_a_missing_variable_fails_the_run_before_any_step(job, step):
    world = job("slack: first", step, variables="{day: }")
    run = world.run_job()
    assert "variable day is required" in run.error
    assert (world.slack_messages, world.errors()) == ([], [("start",)])
    assert world.resume(run, day="monday").status == "succeeded"


def test_defaults_may_use_built_ins_and_a_value_is_never_expanded(job):
    world = job("slack: ${a} ${B} ${c} $${d}", variables="{a: 'x-${date}', b: 1.10, c: no}")
    world.run_job(c="${a}")
    assert world.slack_messages == ["x-2031-01-06 1.10 ${a} ${d}"]


def test_an_undeclared_variable_is_named(job):
    world = job("slack: first", "slack: ${typo}")
    assert "no variable typo" in world.run_job().error
    assert world.slack_messages == []


DATED = """
    feeds: {{t: {{path: "t/{{table}}_{{date}}.csv", wait_for: {{trigger: go.txt}}, then: j}}}}
    jobs: {{j: {{for_each: {for_each}, steps: [{{slack: "{text}"}}]}}}}
"""


@pytest.mark.parametrize(
    ("for_each", "text", "slack_messages"),
    [
        ("files", "${table} ${date}", ["A 2031-01-04", "A 2031-01-05", "B 2031-01-05"]),
        ("tables", "${table} ${dates}", ["A 2031-01-04, 2031-01-05", "B 2031-01-05"]),
        ("dates", "${date} ${tables}", ["2031-01-04 A", "2031-01-05 A, B"]),
        ("null", "${date}", []),
    ],
)
def test_for_each_over_what_was_loaded(deploy, for_each, text, slack_messages):
    world = deploy(DATED.format(for_each=for_each, text=text))
    for name in ("a_2031-01-04", "a_2031-01-05", "b_2031-01-05"):
        world.upload(f"t/{name}.csv", f"id\n{name}\n")
    world.upload("go.txt")
    world.run(minutes=2)
    assert world.slack_messages == slack_messages
    assert ("date has 2 values" in world.runs()[0].error) == (not slack_messages)


def test_one_failing_item_does_not_stop_the_rest_and_resume_repeats_only_it(job):
    items = "[{n: a, id: 34}, {n: b, id: 35}, {n: c, id: 34}]"
    group = "{for_each: " + items + ", steps: [{slack: '${n}'}, {dbt: {account: 1, job: '${id}'}}]}"
    world = job("slack: before", group, "slack: after")
    assert world.dbt.runs == []
    run = world.run_job()
    assert run.error.startswith("1 of 3 items failed.\nStep 3-dbt for b failed. dbt Cloud answered 404")
    assert world.slack_messages == ["before", "a", "b", "c"]
    world.dbt.jobs = ("34", "35")
    assert world.resume(run).status == "succeeded"
    assert [run.name for run in world.dbt.runs] == ["34", "34", "35"]
    assert world.slack_messages[4:] == ["after"]


@pytest.mark.parametrize("concurrency", [1, 3])
def test_concurrency_bounds_the_items_under_way(job, concurrency):
    world = job(DBT, for_each=f"{{items: [1, 2, 3, 4, 5, 6, 7], concurrency: {concurrency}}}")
    world.dbt.seconds, handle_message = 100, world.work[LAUNCHER]
    world.work[LAUNCHER] = lambda services, message: handle_message(replace(services, parallel_map=in_threads), message)
    assert world.run_job().status == "succeeded"
    starts = [run.at for run in world.dbt.runs]
    assert len(starts) == 7
    assert max(sum(at <= other < at + timedelta(seconds=100) for other in starts) for at in starts) == concurrency


def test_a_thousand_failing_items_make_one_message_and_an_error_row_each(job):
    world = job("write_marker: ${item}${item}", for_each=[f"{n:03}" + "x" * 600 for n in range(1000)])
    run = world.run_job()
    assert run.error.startswith("1,000 of 1,000 items failed.")
    assert (len(world.told), len(world.errors())) == (1, 1000)
    assert sum(world.requests[f"store.{verb}"] for verb in ("get", "query", "write")) < 5 * 1000


def test_five_thousand_loads_make_one_run_that_gets_every_file(deploy):
    world = deploy("{feeds: {t: {path: t/*, then: j}}, jobs: {j: {for_each: files, steps: [{slack: '${file}'}]}}}")
    world.work[LAUNCHER], handle_message = lambda services, message: None, world.work[LAUNCHER]
    world.upload("t/first.csv", "id\n1\n")
    world.run()
    [first] = pending_job_inputs(world.ledger, "j")
    keys = [f"t/{random.Random(n).randbytes(100).hex()}" for n in range(5000)]  # too much for one ledger item
    files = [first.file.model_copy(update={"key": key, "load_id": key}) for key in keys]
    world.ledger.apply(Change([JobInput(job="j", feed="t", id=f.key, at=first.at, file=f)]) for f in files)
    world.work[LAUNCHER], world.faults = handle_message, Failing("before warehouse")
    enqueue_launcher(world.services(), ["j"])
    world.run(seconds=1)
    assert [run.status for run in world.runs()] == ["succeeded"]
    assert sorted(world.slack_messages) == sorted([*keys, "t/first.csv"])


def test_hours_of_waiting_take_one_chain_of_short_invocations(job):
    world = job(f"{{timeout: 12h, {DBT}}}")
    world.dbt.seconds = 5 * 3600
    run = world.start()
    for _ in range(20):
        enqueue_launcher(world.services(), ["j"])
        world.run(seconds=7)
    assert world.finish(run).status == "succeeded"
    assert world.invocations[LAUNCHER] < 5 * 60 + 100
    assert world.queues.dead == world.told == []


def test_queue_messages_outlast_a_lease_that_is_held_for_hours(job):
    world = job("slack: hello")
    world.ledger.save(JobLease(name="job#j", held_until=world.now + timedelta(hours=3)))
    assert world.run_job().status == "succeeded"
    assert [event.kind for event in world.told] == [EventType.JOB_MESSAGE]


def test_a_snowflake_outage_neither_blocks_nor_repeats_steps(job):
    world = job(DBT, "slack: done")
    world.dbt.seconds, world.faults = 1, Failing("before warehouse")
    assert [world.run_job().status for _ in range(2)] == ["succeeded"] * 2
    world.run(hours=3)
    world.faults = Faults()
    world.run(minutes=20)
    assert len(world.dbt.runs) == 2
    assert world.steps("status") == [("succeeded",)] * 4


def test_a_run_wakes_the_warehouse_only_at_its_end(job):
    world = job(DBT, DBT, DBT)
    world.dbt.seconds = 3000
    run = world.start()
    world.run(seconds=8000)
    assert world.account.logins == 0
    world.finish(run)
    assert world.account.logins == 1


def test_a_service_that_stays_down_is_reported_once_and_then_times_out(job):
    world = job(f"{{timeout: 2h, {DBT}}}")
    world.dbt.fail_next("POST", Reply(429), times=1000)
    run = world.run_job()
    assert [event.kind for event in world.told] == [EventType.STACK_FAILING, EventType.JOB_FAILED]
    assert "timeout of 2h before it could start. dbt Cloud answered 429" in run.error


def test_a_failing_job_does_not_hold_up_another(deploy):
    world = deploy("jobs: {j: {steps: [{" + DBT + "}]}, k: {steps: [{slack: fine}]}}")
    world.dbt.fail_next("", Reply(503), times=1000)
    world.start("j")
    assert world.run_job("k").status == "succeeded"


def test_a_default_may_use_any_other_variable(job):
    variables = "{folder: 'out/${region}/${table}', region: eu, table: calls, date: 'on ${date}'}"
    world = job("slack: ${folder} ${date}", variables=variables)
    world.run_job()
    world.run_job(region="us")
    assert world.slack_messages == ["out/eu/calls on 2031-01-06", "out/us/calls on 2031-01-06"]


def test_defaults_that_use_each_other_fail_the_run(job):
    assert "no variable a" in job("slack: ${a}", variables="{a: '${b}', b: '${a}'}").run_job().error


@pytest.mark.parametrize("name", ["date", "file"])
def test_for_each_repeats_over_a_built_in_given_as_a_list(job, name):
    world = job(f"slack: ${{{name}}}", for_each=f"{name}s")
    world.run_job(**{name: ["2030-12-30", "2030-12-31"]})
    assert world.slack_messages == ["2030-12-30", "2030-12-31"]


def test_a_missing_variable_in_a_control_tables_steps_fails_before_any_step(job):
    world = job("slack: first", "{for_each: {query: SELECT 1}, steps: [{slack: '${day}'}]}", variables="{day: }")
    assert ("variable day is required" in world.run_job().error, world.slack_messages) == (True, [])


def test_items_may_give_a_required_variable(job):
    world = job("slack: ${day}", for_each="[{day: monday}]", variables="{day: }")
    assert (world.run_job().status, world.slack_messages) == ("succeeded", ["monday"])

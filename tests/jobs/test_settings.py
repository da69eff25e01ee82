import pytest
import yaml
from tests.world.world import BASE

from snowdock.config.file import PlainLoader, parse_config
from snowdock.config.model import Config
from snowdock.config.schedule import Schedule
from snowdock.errors import UsageError


def parse(job):
    feeds = {"calls": {"path": "in/calls/*.csv"}}
    return parse_config(BASE | {"bucket": "drops", "feeds": feeds, "jobs": {"j": yaml.load(job, PlainLoader)}})


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ("{}", "jobs.j.steps: this key is required"),
        ("steps: [{dtb: {job: 1}}]", "jobs.j.steps.0.dtb: unknown key. Did you mean dbt?"),
        ("steps: [{dbt: {acount: 1, job: 2}}]", "Did you mean account?"),
        ("steps: [{http: {ulr: a}}]", "Did you mean url?"),
        ("steps: [{slack: a, sql: b}]", "give exactly one of sql, matillion, dbt, airflow, lambda,"),
        ("steps: [{slack: a, for_each: files}]", "steps: this key is required"),
        ("steps: [{slack: a, name: n}, {slack: b, name: n}]", "two steps are named n"),
        ("{after: nothing, steps: [{slack: a}]}", "there is no feed nothing"),
        ("steps: [{sql: 's3://drops/in/calls/a.sql'}]", "under the folder of the feed calls"),
        ("steps: [{sql: in/calls/deep/a.sql}]", "under the folder of the feed calls"),
        ("steps: [{sql: 'in/${x}.sql'}]", "under the folder of the feed calls"),
        ("steps: [{sql: 's3://${x}/a.sql'}]", "no variable in the bucket"),
        ("steps: [{http: 'https://a.example${x}/'}]", "no variable in its host"),
        ("steps: [{matillion: {project: p, environment: e, job: j}}]", "needs its project's group"),
        ("steps: [{dbt: {account: 1, job: 2, vars: {a: b}}}]", "Add commands"),
        ("{trigger: 'go/{date}', steps: [{write_marker: 'go/${date}'}]}", "would start itself for ever"),
        ("{schedule: 0 6 * *, steps: [{slack: a}]}", "give minute, hour"),
        ("{schedule: 0 24 * * *, steps: [{slack: a}]}", '"24" is not valid as the hour'),
        ("{schedule: 0 6 1 * mon, steps: [{slack: a}]}", "not both"),
    ],
)
def test_mistakes_are_explained(job, words):
    with pytest.raises(UsageError) as caught:
        parse(job)
    assert words in str(caught.value)


def test_a_job_reaches_the_functions_as_it_was_written():
    config = parse("""
        schedule: 0 6 * * *
        variables: {A: , b: true}
        snowflake: {schema: marts}
        steps:
          - sql: s3://scripts/in/calls/a.sql
          - sql: in/a.sql
          - {for_each: [a, {n: 1}], steps: {lambda: f}}
          - {for_each: files, steps: [{http: "https://a.example/${file}"}]}
    """)
    assert Config.model_validate_json(config.to_json()) == config
    assert [len(group.steps) for group in config.jobs["j"].step_groups] == [2, 1, 1]


@pytest.mark.parametrize(
    ("cron", "expression"),
    [
        ("30 6 * * *", "cron(30 6 * * ? *)"),
        ("*/20 9-11 * * 1-5", "cron(0,20,40 9,10,11 ? * MON,TUE,WED,THU,FRI *)"),
        ("0 0 * * 0", "cron(0 0 ? * SUN *)"),
        ("0 0 * * fri-sun", "cron(0 0 ? * SUN,FRI,SAT *)"),
        ("05 0 1,15 jan-mar *", "cron(5 0 1,15 1,2,3 ? *)"),
    ],
)
def test_cron_is_formatted_for_eventbridge(cron, expression):
    assert Schedule(cron=cron).expression == expression

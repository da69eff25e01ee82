import csv
import gzip
import io

import pytest
from tests.world.aws import MemoryBucket
from tests.world.faults import Failing, Killed

from snowdock.errors import SnowdockError


@pytest.fixture
def unload(steps, world, snowflake):
    def unload(query, to="out.csv", **settings):
        steps.run("unload", query=query, to=to, **settings)
        return world.bucket.objects[to].body

    return unload


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("NULL", ""),
        ("''", '""'),
        ("'é \"a\",\\n'", '"é ""a"",\n"'),
        ("'0.00000001'::NUMBER(38, 10)", "0.0000000100"),
        ("'1234567890123456789012345678.0123456789'::NUMBER(38, 10)", "1234567890123456789012345678.0123456789"),
        ("0.1::FLOAT + 0.2::FLOAT", "0.30000000000000004"),
        ("TRUE", "true"),
        ("'2031-01-06'::DATE", "2031-01-06"),
        ("'2031-01-06 10:00:00.000123'::TIMESTAMP_NTZ", "2031-01-06 10:00:00.000123"),
        ("'2031-01-06 10:00:00+00:00'::TIMESTAMP_TZ", "2031-01-06 10:00:00+00:00"),
        ("'10:00:01'::TIME", "10:00:01"),
        ("TO_BINARY('00ff', 'HEX')", "00ff"),
    ],
)
def test_each_value_is_written_exactly(unload, value, written):
    assert unload(f"SELECT 1 AS id, {value} AS v;", header=False).decode() == f"1,{written}\n"


def test_nanoseconds_are_refused_rather_than_dropped(unload, world):
    with pytest.raises(SnowdockError, match="TICK has nanoseconds"):
        unload("SELECT make_timestamp_ns(123) AS tick")  # the stand-in's only way to make one
    assert not world.bucket.objects


def test_a_long_result_is_compressed_in_its_order(unload):
    query = "SELECT range AS id, '${note}' AS note FROM range(3000) ORDER BY id DESC"
    body = unload(query, to="out.tsv.gz", delimiter="\t", variables={"note": "it's\t\r"})
    rows = list(csv.reader(io.StringIO(gzip.decompress(body).decode(), newline=""), delimiter="\t"))
    assert rows == [["ID", "NOTE"], *([str(n), "it's\t\r"] for n in reversed(range(3000)))]


def test_no_rows_still_give_a_file(unload):
    assert unload("SELECT 1 AS id WHERE FALSE") == b'"ID"\n'


def test_only_the_configuration_chooses_the_bucket(steps, world, snowflake):
    world.buckets["erp"] = MemoryBucket(world.clock, lambda event: None)
    world.buckets["erp"].name = "erp"
    steps.run("unload", query="SELECT 1", to="s3://erp/a.csv")
    steps.run("unload", query="SELECT 1", to="${key}", variables={"key": "s3://erp/b.csv"})
    assert list(world.buckets["erp"].objects) == ["a.csv"]


def test_a_file_that_a_feed_would_load_is_refused(steps, world, snowflake):
    world.deploy("feeds: {prices: {path: prices/*.csv}}")
    with pytest.raises(SnowdockError, match="would be loaded by the feed prices"):
        steps.run("unload", query="SELECT 1", to="${folder}/a.csv", variables={"folder": "prices"})


def test_a_result_past_the_limit_writes_nothing(unload, world, monkeypatch):
    monkeypatch.setattr("snowdock.jobs.steps.unload.MAX_BYTES", 20_000)
    with pytest.raises(SnowdockError, match=r"nothing was written\. Split it"):
        unload("SELECT * FROM range(50000)")
    assert not world.bucket.objects


@pytest.mark.parametrize(
    ("fault", "times", "status"), [(None, 3, "succeeded"), (Killed(), 1, "succeeded"), (Killed(), None, "failed")]
)
def test_it_outlives_transient_errors_but_does_not_kill_the_launcher_for_ever(world, snowflake, fault, times, status):
    world.deploy("jobs: {j: {steps: [{unload: {query: SELECT 1, to: out.csv}}]}}")
    world.faults = Failing("before bucket.upload", fault, times)
    assert world.run_job().status == status
    assert ("out.csv" in world.bucket.objects) == (status == "succeeded")

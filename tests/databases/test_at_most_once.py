"""Under the launcher, a copy or a procedure takes effect at most once, whatever goes wrong."""

from functools import partial

import pytest
from tests.jobs.job_world import JobWorld
from tests.world.faults import Failing, Faults, Killed, Once

from snowdock.errors import SetupFault, Transient
from snowdock.jobs.databases.extraction import extract

APPEND = "jobs: {j: {steps: [{timeout: 3h, copy_table: {database: shop, table: orders, mode: append}}]}}"
INSERT = "jobs: {j: {steps: [{procedure: {database: shop, statement: INSERT INTO orders VALUES (4)}}]}}"


@pytest.fixture(autouse=True)
def orders(postgres, world):
    postgres.run("CREATE TABLE orders AS SELECT generate_series(1, 3) AS id")
    world.deploy(APPEND)


class At(Faults):
    """Fails the launcher at its nth point."""

    def __init__(self, number, error):
        self.number, self.error, self.points = number, error, []

    def at(self, process, point):
        if process.function == "launcher":
            self.points.append(point)
            if len(self.points) == self.number:
                raise self.error


def staged(world):
    return list(world.account.stage.glob("*"))


def with_a_fault_at_each_change(folder, secrets, config, error):
    """Yields each world after its run. A fault after a read is the same as one before the next call."""

    def run(number):
        with JobWorld(folder / str(number), config, secrets=secrets) as world:
            world.faults = At(number, error)
            yield world, world.run_job()

    for world, _ in run(0):
        points = world.faults.points
    for number, point in enumerate(points, 1):
        if point.endswith(("write", "PUT", "COMMIT", "REMOVE")):
            yield from run(number)


@pytest.mark.slow
@pytest.mark.parametrize("error", [Killed(), Transient("The service is unreachable.")], ids=["killed", "lost"])
def test_rows_arrive_once_wherever_the_launcher_fails(tmp_path, world, error):
    tried = 0
    for trial, run in with_a_fault_at_each_change(tmp_path, world.secrets, APPEND, error):
        trial.run(hours=5 if staged(trial) else 0)
        found = run.error, trial.rows("orders"), staged(trial), trial.account.violations
        assert found == ("", [1, 2, 3], [], []), trial.faults.points[: trial.faults.number]
        tried += 1
    assert tried > 20


def test_a_procedure_never_runs_twice(tmp_path, world, postgres):
    outcomes = set()
    for _, run in with_a_fault_at_each_change(tmp_path, world.secrets, INSERT, Killed()):
        calls = len(postgres.run("DELETE FROM orders WHERE id = 4 RETURNING id"))
        if not outcomes:
            calls -= 1  # the run that listed the fault points inserted a row too
        outcomes.add(("outcome unknown" if "outcome unknown" in run.error else run.status, calls))
    assert outcomes == {("succeeded", 1), ("outcome unknown", 0), ("outcome unknown", 1)}


@pytest.mark.parametrize("lands", [True, False])
def test_a_dead_launchers_commit_is_fenced(world, lands):
    late = iter([True])
    world.faults.commit_lands_late = lambda process: next(late, False)
    world.faults.commit_wins_the_race = lambda: lands
    assert world.run_job().status == "succeeded"
    world.account.land_commits()
    assert (world.rows("orders"), world.account.violations) == ([1, 2, 3], [])


@pytest.mark.parametrize("point", ["before warehouse.COMMIT", "after warehouse.COMMIT"])
def test_resuming_after_an_unseen_commit_loads_once(world, point):
    world.faults = Failing(point, SetupFault("The role was revoked."), times=1)
    run = world.run_job()
    assert "revoked" in run.error
    assert world.resume(run).status == "succeeded"
    assert world.rows("orders") == [1, 2, 3]
    world.run(hours=5)
    assert not staged(world)


def test_resuming_after_a_refusal_reads_the_source_again(world, postgres):
    world.deploy(APPEND.replace("mode: append", "where: id > 3"))
    run = world.run_job()
    assert "allow_empty" in run.error
    postgres.run("INSERT INTO orders VALUES (4)")
    assert world.resume(run).status == "succeeded"
    assert world.rows("orders") == [4]


def test_a_copy_that_kills_the_launcher_fails_once(world):
    world.faults = Failing("after warehouse.PUT", Killed())
    assert "Nothing was loaded. Split the copy" in world.run_job().error
    world.run(hours=1)
    assert (len(world.told), world.rows("orders"), staged(world)) == (1, [], [])


def test_a_source_that_drops_the_connection_is_read_again(world, postgres, monkeypatch):
    monkeypatch.setattr("snowdock.jobs.steps.copy_table.extract", partial(extract, piece_bytes=500_000))
    postgres.run("DROP TABLE orders", "CREATE VIEW orders AS SELECT generate_series(1, 100000) id, repeat('x', 200)")
    drop = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'snowdock'"
    world.faults = Once("after warehouse.PUT", lambda: postgres.run(drop))
    assert world.run_job().status == "succeeded"
    assert world.rows("orders", "count(*), count(DISTINCT id)") == [(100_000, 100_000)]
    assert staged(world)  # the parts of the first read stay until the sweep
    world.run(hours=1)
    assert not staged(world)


def test_the_sweep_keeps_the_parts_of_a_copy_that_waits_for_its_table(world, postgres):
    world.faults = Failing("before warehouse.BEGIN", function="launcher")
    run = world.start()
    world.run()
    postgres.run("DROP TABLE orders")  # so that only the staged rows can succeed
    world.deploy(APPEND + "\nfeeds: {prices: {path: prices/*.csv}}")
    world.faults.at = partial(kill_an_inspector_once, [Killed()], world.faults.at)
    world.upload("prices/a.csv", "id\n1\n")
    world.run(hours=2)
    world.faults = Faults()
    assert world.finish(run).status == "succeeded"
    world.run(hours=1)
    assert (world.rows("orders"), staged(world)) == ([1, 2, 3], [])


def kill_an_inspector_once(crashes, otherwise, process, point):
    if crashes and (process.function, point) == ("inspector", "after warehouse.PUT"):
        raise crashes.pop()
    otherwise(process, point)


def test_a_copy_waits_for_the_loader_of_its_table(world):
    world.deploy(APPEND + "\nfeeds: {orders: {path: orders/*.csv}}")
    during = []

    def run_the_job():
        world.start()
        world.run(seconds=60)
        during.extend(world.rows("orders"))

    world.faults = Once("before warehouse.COMMIT", run_the_job)
    world.upload("orders/a.csv", "id\n9\n")
    world.run(minutes=10)
    assert (during, world.rows("orders")) == ([], [1, 2, 3, 9])


def test_a_table_that_changed_meanwhile_has_the_source_read_again(world):
    world.faults = Once(
        "after warehouse.PUT", lambda: world.query("CREATE SCHEMA lnd; CREATE TABLE lnd.orders (id text)")
    )
    assert world.run_job().status == "succeeded"
    assert world.rows("orders") == ["1", "2", "3"]


@pytest.mark.parametrize(("mode", "rows"), [("replace", [1]), ("replace-file", [1, 2, 3])])
def test_ranges_of_one_table_never_wipe_each_other(world, mode, rows):
    step = f"{{database: shop, table: orders, mode: {mode}, where: 'id >= ${{low}} AND id < ${{high}}'}}"
    world.deploy(
        f"jobs: {{j: {{for_each: [{{low: 1, high: 2}}, {{low: 2, high: 9}}], steps: {{copy_table: {step}}}}}}}"
    )
    for _ in range(2):
        assert ("set mode to replace-file" in world.run_job().error) == (mode == "replace")
        assert world.rows("orders") == rows

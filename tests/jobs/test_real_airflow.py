"""A real Airflow 3, in both directions. It runs only if SNOWDOCK_TEST_AIRFLOW names an `airflow` command:

uv venv /tmp/airflow && uv pip install -p /tmp/airflow apache-airflow apache-airflow-providers-amazon
SNOWDOCK_TEST_AIRFLOW=/tmp/airflow/bin/airflow pytest tests/jobs/test_real_airflow.py
"""

import json
import os
import secrets
import shutil
from pathlib import Path

import pytest
import requests
from tests.deployed.support import write_config

from snowdock.localstack.processes import LOOPBACK, ProcessGroup, free_port, wait_for
from snowdock.localstack.stack import LocalStack

AIRFLOW = os.environ.get("SNOWDOCK_TEST_AIRFLOW", "")
pytestmark = pytest.mark.skipif(not AIRFLOW, reason="Set SNOWDOCK_TEST_AIRFLOW to the airflow command of Airflow 3")

EXAMPLE = Path(__file__).parents[2] / "examples/airflow/run_snowdock_job.py"
ORDERS = """
from airflow.sdk import dag, task

@dag(schedule=None)
def orders():
    @task
    def check_day(dag_run=None):
        assert dag_run.conf["day"] == "monday"

    check_day()

orders()
"""
JOBS = {
    "orders": {"variables": {"day": None}, "steps": [{"airflow": {"dag": "orders", "conf": {"day": "${day}"}}}]},
    "greet": {"variables": {"name": None}, "steps": [{"slack": "Hello, ${name}"}]},
}


class Airflow:
    def __init__(self, url, password):
        self.url, self.secret = url, {"url": url, "username": "admin", "password": password}
        self.session = requests.Session()
        self.session.trust_env = False
        token = self.session.post(f"{url}/auth/token", json={"username": "admin", "password": password}, timeout=60)
        self.session.headers["Authorization"] = f"Bearer {token.json()['access_token']}"

    def ask(self, method, path, **body):
        return self.session.request(method, f"{self.url}/api/v2/dags{path}", json=body or None, timeout=60).json()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with LocalStack(write_config(tmp_path_factory.mktemp("airflow"), jobs=JOBS)) as started:
        yield started


@pytest.fixture(scope="module")
def airflow(stack):
    with ProcessGroup() as processes:
        home, port, password = processes.folder, free_port(), secrets.token_hex()
        (home / "dags").mkdir()
        (home / "dags/orders.py").write_text(ORDERS)
        shutil.copy(EXAMPLE, home / "dags")
        (home / "passwords.json").write_text(json.dumps({"admin": password}))
        url = f"http://{LOOPBACK}:{port}"
        inherited = {k: v for k, v in stack.aws.child_environment().items() if not k.startswith("AIRFLOW")}
        settings = inherited | {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__BASE_URL": url,
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "2",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
            "SCARF_ANALYTICS": "false",
            "DO_NOT_TRACK": "1",
        }
        processes.start("migrate", [AIRFLOW, "db", "migrate"], settings).finish()
        server = processes.start("api", [AIRFLOW, "api-server", "--host", LOOPBACK, "--port", str(port)], settings)
        # Its log server would listen on every interface.
        processes.start("scheduler", [AIRFLOW, "scheduler", "--skip-serve-logs"], settings)
        processes.start("dag-processor", [AIRFLOW, "dag-processor"], settings)
        server.wait_for_port(port)
        started = Airflow(url, password)
        wait_for(lambda: len(started.ask("GET", "")["dags"]) == 2, "Airflow to read both DAGs", timeout=300)
        stack.put_secret("airflow", started.secret)
        yield started


def test_snowdock_triggers_a_dag_and_follows_it(stack, airflow):
    def run(day):
        name = stack.invoke("launcher", {"job": "orders", "variables": {"day": day}})["run"]
        wait_for(lambda: stack.invoke("launcher", {"run": name})["ended_at"], "the run to end", timeout=300)
        return stack.invoke("launcher", {"run": name})

    assert "The DAG orders is paused" in run("monday")["error"]
    airflow.ask("PATCH", "/orders", is_paused=False)
    assert run("monday")["status"] == "succeeded"
    assert "The DAG orders failed at check_day" in run("tuesday")["error"]
    assert sorted(found["state"] for found in airflow.ask("GET", "/orders/dagRuns")["dag_runs"]) == [
        "failed",
        "success",
    ]


@pytest.mark.parametrize(("variables", "state"), [({"name": "Airflow"}, "success"), ({}, "failed")])
def test_the_example_dag_starts_a_job_and_waits(stack, airflow, variables, state):
    airflow.ask("PATCH", "/run_snowdock_job", is_paused=False)
    conf = {"environment": "test", "job": "greet", "variables": variables}
    airflow.ask("POST", "/run_snowdock_job/dagRuns", dag_run_id=state, logical_date=None, conf=conf)
    path = f"/run_snowdock_job/dagRuns/{state}"
    wait_for(lambda: airflow.ask("GET", path)["end_date"], "the DAG run to end", timeout=300)
    assert airflow.ask("GET", path)["state"] == state
    tasks = {task["task_id"]: task["state"] for task in airflow.ask("GET", f"{path}/taskInstances")["task_instances"]}
    assert tasks == {"start": "success", "wait": state}
    words = "Hello, Airflow" if variables else "The variable name is required"
    wait_for(lambda: any(words in text for text in stack.slack.texts), "Slack")

"""An Airflow 3 DAG that starts a snowdock job and waits for it. Its AWS role needs lambda:InvokeFunction."""

import json

from airflow.providers.amazon.aws.hooks.lambda_function import LambdaHook
from airflow.sdk import dag, task
from airflow.sdk.exceptions import AirflowFailException


def ask_snowdock(environment, request):
    reply = LambdaHook().invoke_lambda(function_name=f"snowdock-{environment}-launcher", payload=json.dumps(request))
    answer = json.load(reply["Payload"])
    if reply.get("FunctionError"):
        raise RuntimeError(answer["errorMessage"])
    return answer


@dag(schedule=None, params={"environment": "dev", "job": "land_calls", "variables": {}})
def run_snowdock_job():
    @task(retries=2)
    def start(params=None, run_id=None):
        # With an id, a retry of this task finds the same run instead of starting another.
        request = {"job": params["job"], "variables": params["variables"], "id": f"run_snowdock_job {run_id}"}
        return ask_snowdock(params["environment"], request)["run"]

    @task.sensor(poke_interval=5, exponential_backoff=True, max_wait=120, mode="reschedule", timeout=12 * 3600)
    def wait(run, params=None):
        answer = ask_snowdock(params["environment"], {"run": run})
        if answer["status"] == "failed":
            raise AirflowFailException(answer["error"])
        return answer["status"] == "succeeded"

    wait(start())


run_snowdock_job()

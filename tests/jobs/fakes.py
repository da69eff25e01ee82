"""Stand-ins for the services that only tests need. Matillion ETL's and dbt Cloud's are part of the local stack."""

import hashlib
import json
import re
from base64 import b64encode
from datetime import datetime
from typing import ClassVar
from urllib.parse import parse_qsl

from snowdock.localstack.services.web import FakeRunner, FakeService, Reply

EXECUTIONS = "/dpc/v1/projects/[^/]+/pipeline-executions"
DAG = "/api/v[12]/dags/([^/]+)"


class FakeMatillionCloud(FakeRunner):
    ROUTES: ClassVar = {
        "POST /oauth/dpc/token": "_token",
        f"POST {EXECUTIONS}": "_launch",
        rf"GET {EXECUTIONS}/e-(\d+)": "_status",
        rf"GET {EXECUTIONS}/e-(\d+)/steps": "_steps",
        rf"PATCH {EXECUTIONS}/e-(\d+)": "_cancel",
        "GET /dpc/v1/pipeline-executions": "_list",
    }

    @property
    def secret(self):
        urls = {"url": f"{self.url}/dpc", "token_url": f"{self.url}/oauth/dpc/token"}
        return urls | {"client_id": "client-1", "client_secret": "client-secret"}

    def check_credentials(self, request):
        if request.path.startswith("/dpc") and request.headers["Authorization"] != "Bearer cloud-token":
            return Reply(401, {"title": "Unauthorized"})
        return None

    def _token(self, request):
        wanted = {"grant_type": "client_credentials", "audience": "https://api.matillion.com"}
        wanted |= {"client_id": "client-1", "client_secret": "client-secret"}
        if dict(parse_qsl(request.body.decode())) != wanted:
            return Reply(401, {"error": "access_denied"})
        return {"access_token": "cloud-token"}

    def _launch(self, request):
        sent = request.json
        if sent["pipelineName"] == "disabled":
            return Reply(410, {"detail": "The pipeline is disabled"})
        if any(
            self.state(run) == "RUNNING" and run.sent.get("executionTag") == sent["executionTag"] for run in self.runs
        ):
            return Reply(409, {"detail": "The tag is in use"})
        return Reply(201, {"pipelineExecutionId": f"e-{self.begin(sent['pipelineName'], sent).id}"})

    def _status(self, request, number):
        run = self.runs[int(number) - 1]
        about = {"pipelineExecutionId": f"e-{run.id}", "pipelineName": run.name, "trigger": "API", "message": None}
        return about | {"status": self.state(run), "startedAt": f"{run.at:%Y-%m-%dT%H:%M:%SZ}"}

    def _steps(self, request, number):
        steps = [{"name": f"Step {n}", "result": {"status": "SUCCESS"}} for n in range(30)]
        failures = self.runs[int(number) - 1].failures.items()
        steps += [{"name": name, "result": {"status": "FAILED", "message": why}} for name, why in failures]
        page = int(request.query.get("page", 0))
        return {"results": steps[page * 25 : page * 25 + 25], "page": page, "size": 25, "total": len(steps)}

    def _cancel(self, request, number):
        self.runs[int(number) - 1].cancelled = request.json["status"] == "CANCELLED"
        return {"pipelineExecutionId": f"e-{number}"}

    def _list(self, request):
        after = datetime.fromisoformat(request.query.get("startedAfter", "2000-01-01T00:00:00Z"))
        name, start = request.query.get("pipelineName", "").lower(), int(request.query.get("paginationToken", 0))
        runs = [run for run in reversed(self.runs) if run.at > after and name in run.name.lower()]
        end = start + min(int(request.query.get("limit", 25)), 100)
        results = [self._status(request, run.id) for run in runs[start:end]]
        return {"results": results, "more": str(end) if runs[end:] else None}


class FakeAirflow(FakeRunner):
    ROUTES: ClassVar = {
        "POST /auth/token": "_token",
        f"GET {DAG}": "_dag",
        f"POST {DAG}/dagRuns": "_trigger",
        f"GET {DAG}/dagRuns/([^/]+)": "_status",
        f"PATCH {DAG}/dagRuns/([^/]+)": "_end",
        f"GET {DAG}/dagRuns/([^/]+)/taskInstances": "_tasks",
    }
    version, paused = 3, False

    @property
    def secret(self):
        return {"url": self.url, "username": "api", "password": "airflow-password"}

    def check_credentials(self, request):
        if not request.path.startswith(("/api/v1/",) if self.version == 2 else ("/api/v2/", "/auth/")):
            return Reply(404, "<html>Not found</html>")
        login = "Bearer a-jwt" if self.version == 3 else f"Basic {b64encode(b'api:airflow-password').decode()}"
        if request.path.startswith("/api") and request.headers["Authorization"] != login:
            return Reply(401, {"detail": "Not authenticated"})
        return None

    def _token(self, request):
        right = request.json == {"username": "api", "password": "airflow-password"}
        return Reply(201, {"access_token": "a-jwt"}) if right else Reply(401, {"detail": "Invalid credentials"})

    def _dag(self, request, dag):
        return {"is_paused": self.paused} if dag == "orders" else Reply(404, {"detail": f"Dag {dag} was not found"})

    def _trigger(self, request, dag):
        sent = request.json
        if self.version == 3 and "logical_date" not in sent:
            return Reply(422, {"detail": [{"loc": ["body", "logical_date"], "msg": "Field required"}]})
        null_date = self.version == 2 and "logical_date" in sent
        if null_date or not re.fullmatch(r"[A-Za-z0-9_.~:+-]{1,250}", sent["dag_run_id"]):
            return Reply(400, {"detail": "Bad request"})
        if self._find(sent["dag_run_id"]):
            return Reply(409, {"detail": {"reason": "Unique constraint violation", "message": "It exists"}})
        self.begin(dag, sent)
        return {"dag_run_id": sent["dag_run_id"], "state": "queued"}

    def _find(self, name):
        return next((run for run in self.runs if run.sent["dag_run_id"] == name), None)

    def _status(self, request, dag, name):
        if not (run := self._find(name)):
            return Reply(404, {"detail": "The DagRun was not found"})
        return {"state": self.state(run).lower().replace("cancelled", "failed")}

    def _end(self, request, dag, name):
        self._find(name).cancelled = request.json == {"state": "failed"}
        return self._status(request, dag, name)

    def _tasks(self, request, dag, name):
        tasks = self._find(name).failures if request.query.get("state") == "failed" else ["extract"]
        return {"task_instances": [{"task_id": task} for task in tasks]}


class FakeAws(FakeService):
    """Lambda's Invoke and SQS's SendMessage, for the real boto3."""

    ROUTES: ClassVar = {"POST /2015-03-31/functions/([^/]+)/invocations": "_invoke", "POST /": "_sqs"}

    def __init__(self, now):
        super().__init__(now)
        self.invocations, self.messages = [], []

    def _invoke(self, request, function):
        kind = request.headers["X-Amz-Invocation-Type"]
        if function == "missing":
            return Reply(404, {"Message": "Function not found"}, {"x-amzn-ErrorType": "ResourceNotFoundException"})
        if kind == "DryRun":
            return Reply(204)
        self.invocations.append((function, kind, request.json))
        if kind == "Event":
            return Reply(202)
        if function == "broken":
            error = {"errorType": "KeyError", "errorMessage": "'day'", "stackTrace": []}
            return Reply(200, error, {"X-Amz-Function-Error": "Unhandled"})
        return {"ok": True}

    def _sqs(self, request):
        sent = request.json
        if request.headers["X-Amz-Target"] == "AmazonSQS.GetQueueUrl":
            return {"QueueUrl": f"{self.url}/{sent.get('QueueOwnerAWSAccountId', '0' * 12)}/{sent['QueueName']}"}
        self.messages.append(json.loads(sent["MessageBody"]))
        return {"MessageId": "m-1", "MD5OfMessageBody": hashlib.md5(sent["MessageBody"].encode()).hexdigest()}


class FakeHook(FakeService):
    """Accepts any request."""

    ROUTES: ClassVar = {".*": "_accept"}

    def __init__(self, now):
        super().__init__(now)
        self.received = []

    def _accept(self, request):
        self.received.append(request)
        return {"ok": True}

"""The settings of the steps that start work in Snowflake, Matillion, dbt Cloud, Airflow, Lambda or a web service."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from snowdock.config.step_settings import Location, SecretName, StepSettings, Text, shorthand
from snowdock.config.values import Duration, as_list, matching

FUNCTION = r"(arn:[\w-]+:lambda:[\w-]+:\d{12}:function:)?[A-Za-z0-9_-]{1,64}(:[\w$-]+)?"
QUEUE = r"(arn:[\w-]+:sqs:[\w-]+:\d{12}:)?[A-Za-z0-9_-]{1,80}(\.fifo)?"


class Sql(StepSettings):
    text: Annotated[str, Field(min_length=1)] | None = None
    """The statements themselves."""
    script: Location | None = None
    """A script in S3, read each time that the step starts."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.text is None) == (self.script is None):
            raise ValueError("give the statements, or the location of a script in S3")
        return self

    def reads(self) -> set[str]:
        return {self.script} if self.script else set()


def _text_or_script(value: object) -> object:
    if not isinstance(value, str):
        return value
    is_location = re.fullmatch(r"s3://.*|\S+\.sql", value.strip(), re.IGNORECASE)
    return {"script": value.strip()} if is_location else {"text": value}


class Matillion(StepSettings):
    group: str | None = None
    project: str
    """The project's name in Matillion ETL, or its id in the Data Productivity Cloud."""
    version: str | None = None
    environment: str
    job: str | None = None
    """An orchestration job in Matillion ETL."""
    pipeline: str | None = None
    """A published pipeline in the Data Productivity Cloud."""
    queue: Annotated[str, matching(QUEUE, "the queue's name or ARN")] | None = None
    """Launch the job through Matillion ETL's SQS listener, which gives no run to follow."""
    variables: dict[str, Text] = Field(default_factory=dict)
    """Scalar variables, each of which the job must declare."""
    grids: dict[str, str | list[Annotated[list[Text], BeforeValidator(as_list)]]] = Field(default_factory=dict)
    """Grid variables: a list of rows, or a list variable such as ${files}."""
    secret: SecretName = "matillion"

    @model_validator(mode="after")
    def _one_product(self) -> Self:
        if (self.job is None) == (self.pipeline is None):
            raise ValueError("give either job, for Matillion ETL, or pipeline, for the Data Productivity Cloud")
        if self.job is not None and not self.group:
            raise ValueError("group: a Matillion ETL job needs its project's group. Add it")
        if self.pipeline is not None and (self.group or self.queue):
            raise ValueError("a pipeline has no group or queue. Remove them")
        if self.queue and self.grids:
            raise ValueError("grids: the SQS listener takes only scalar variables. Remove queue to use the REST API")
        return self

    def secrets(self) -> set[str]:
        return set() if self.queue else {self.secret}


class Dbt(StepSettings):
    account: int
    job: Annotated[str, matching(r"[0-9]+|\$\{\w+\}", "the job's number, from its URL")]
    host: str | None = None
    """The account's own host, as in ab123.us1.dbt.com, unless the secret has it."""
    cause: str = "job ${job}, run ${run_id}"
    commands: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Run these in place of the job's own commands."""
    vars: dict[str, JsonValue] = Field(default_factory=dict)
    """Passed to each of `commands` as --vars."""
    git_branch: str | None = None
    git_sha: str | None = None
    schema_override: str | None = None
    target_name_override: str | None = None
    dbt_version_override: str | None = None
    threads_override: int | None = None
    timeout_seconds_override: int | None = None
    generate_docs_override: bool | None = None
    secret: SecretName = "dbt"

    @model_validator(mode="after")
    def _vars_need_commands(self) -> Self:
        if self.vars and not self.commands:
            raise ValueError("vars: dbt Cloud takes variables only within commands. Add commands, as in dbt build")
        return self

    def secrets(self) -> set[str]:
        return {self.secret}


class Airflow(StepSettings):
    dag: str
    conf: dict[str, JsonValue] = Field(default_factory=dict)
    version: Literal[2, 3] = 3
    """Airflow's major version."""
    secret: SecretName = "airflow"

    def secrets(self) -> set[str]:
        return {self.secret}


class Lambda(StepSettings):
    function: Annotated[str, matching(FUNCTION, "the function's name or ARN")]
    payload: JsonValue = Field(default_factory=dict)
    wait: bool = True
    """Wait for the function's result. Otherwise the step is done once Lambda has accepted the event."""
    repeatable: bool = False
    """A second call does no harm, so call again when a reply is lost."""


class Http(StepSettings):
    url: Annotated[str, matching(r"(?s)(https?://[^/?#${}\s]+)?([/?].*)?", "a URL with no variable in its host")] = ""
    """A whole URL, or a path to add to the secret's `url`."""
    method: Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda m: str(m).upper())] = (
        "POST"
    )
    headers: dict[str, Text] = Field(default_factory=dict)
    body: JsonValue = None
    """Sent as JSON, unless it is a string."""
    secret: SecretName | None = None
    """May hold url, token, username and password, headers and certificate."""
    reply_within: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(minutes=10))] = timedelta(seconds=30)
    repeatable: bool = False
    """A second request does no harm, so send it again after a lost reply or a server error."""

    @model_validator(mode="after")
    def _has_a_host(self) -> Self:
        if not self.secret and not self.url.startswith("http"):
            raise ValueError("url: give a whole URL, or a secret that has one")
        return self

    def secrets(self) -> set[str]:
        return {self.secret} if self.secret else set()


class SlackMessage(StepSettings):
    text: str
    channel: str = ""
    """By default the job's channel."""


class WriteMarker(StepSettings):
    key: Location
    """A key in snowdock's bucket, or s3://bucket/key."""
    body: str = ""

    def reads(self) -> set[str]:
        return {self.key}

    def writes(self) -> set[str]:
        return {self.key}


def _with_shorthand(key: str, model: Any) -> BeforeValidator:
    return BeforeValidator(shorthand(key), json_schema_input_type=str | model)


SqlStep = Annotated[Sql, BeforeValidator(_text_or_script, json_schema_input_type=str | Sql)]
AirflowStep = Annotated[Airflow, _with_shorthand("dag", Airflow)]
LambdaStep = Annotated[Lambda, _with_shorthand("function", Lambda)]
HttpStep = Annotated[Http, _with_shorthand("url", Http)]
SlackStep = Annotated[SlackMessage, _with_shorthand("text", SlackMessage)]
WriteMarkerStep = Annotated[WriteMarker, _with_shorthand("key", WriteMarker)]

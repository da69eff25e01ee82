"""The CDK app. `cdk deploy --all -c config=prod.yaml` deploys prod.yaml in place of snowdock.yaml."""

from aws_cdk import App
from snowdock_infra import Snowdock

app = App()
Snowdock(app, "Snowdock", config=app.node.try_get_context("config") or "snowdock.yaml")
app.synth()

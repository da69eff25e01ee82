"""Where an asset is put together before the CDK hashes and stages it."""

from __future__ import annotations

import shutil
from pathlib import Path

from aws_cdk import Stage
from aws_cdk import aws_lambda as lambda_
from constructs import Construct


def asset_folder(owner: Construct) -> Path:
    """An empty folder of the construct's own, inside cdk.out."""
    stage = Stage.of(owner)
    assert stage, "every construct is inside an app"
    folder = Path(stage.outdir, "snowdock-sources", owner.node.addr).resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def code_from(content: Path) -> lambda_.Code:
    """A folder or a finished zip. The CDK keeps each file's mode, and Lambda cannot read what only its owner may."""
    for file in filter(Path.is_file, content.rglob("*")):
        file.chmod(0o644)
    return lambda_.Code.from_asset(str(content))

"""The folders in which code assets are assembled before the CDK hashes and stages them."""

from __future__ import annotations

import shutil
from pathlib import Path

from aws_cdk import Stage
from aws_cdk import aws_lambda as lambda_
from constructs import Construct


def asset_folder(owner: Construct) -> Path:
    """Makes an empty folder inside cdk.out that only this construct uses."""
    stage = Stage.of(owner)
    assert stage, "every construct is inside an app"
    folder = Path(stage.outdir, "snowdock-sources", owner.node.addr).resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def code_from(content: Path) -> lambda_.Code:
    """`content` is a folder or a zip."""
    # The CDK keeps each file's mode, and Lambda cannot read a file that only its owner may read.
    for file in filter(Path.is_file, content.rglob("*")):
        file.chmod(0o644)
    return lambda_.Code.from_asset(str(content))

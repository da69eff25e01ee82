"""Writes a CDK project that deploys one snowdock.yaml."""

from __future__ import annotations

import json
import shutil
from os.path import lexists
from pathlib import Path

from snowdock.config.json_schema import json_schema
from snowdock.errors import SnowdockError, UsageError
from snowdock.ops.init.config_proposal import SCHEMA_FILE, ConfigProposal
from snowdock.ops.init.pip_requirement import installed_distribution, pip_requirement

APP = '''\
"""The CDK app. `npx cdk deploy --all -c config=prod.yaml` deploys another file than snowdock.yaml."""

from aws_cdk import App
from snowdock_infra import Snowdock

app = App()
Snowdock(app, "Snowdock", config=app.node.try_get_context("config") or "snowdock.yaml")
app.synth()
'''
CDK = {"app": "python3 app.py", "context": {"cli-telemetry": False}}
PACKAGE = {"private": True, "devDependencies": {"aws-cdk": "^2.1149.0"}}
REQUIREMENTS = """\
# snowdock is not on PyPI, so never ask for it by name alone.
# To deploy, the extra [cdk] is enough. [local] adds `snowdock dev`.
{}
"""
IGNORED = (
    ".venv/\nnode_modules/\ncdk.out/\nbucket/\n*.duckdb\n*.pem\nsnowflake.json\nslack.json\nsnowdock-report.html\n"
)


def write_project(folder: Path, proposal: ConfigProposal, sample: Path | None = None) -> list[str]:
    """Returns the names that it wrote. If one of the project's files is there already, it writes nothing."""
    line, vendored = pip_requirement(installed_distribution())
    texts = {
        "snowdock.yaml": proposal.to_yaml(),
        SCHEMA_FILE: json_schema(),
        "app.py": APP,
        "cdk.json": json.dumps(CDK, indent=2) + "\n",
        "package.json": json.dumps(PACKAGE, indent=2) + "\n",
        "requirements.txt": REQUIREMENTS.format(line),
    }
    files: dict[str, bytes | Path] = {**{name: text.encode() for name, text in texts.items()}, **vendored}
    if taken := [name for name in files if lexists(folder / name)]:
        raise UsageError(
            f"{folder.resolve()} already has {', '.join(taken)}, so nothing was written."
            " Choose another folder with --directory."
        )
    extras: dict[str, bytes | Path] = {".gitignore": IGNORED.encode()}
    if sample:  # where `snowdock dev` finds it
        extras[f"bucket/{proposal.feed.name}/{sample.name}"] = sample
    files |= {name: content for name, content in extras.items() if not lexists(folder / name)}
    try:
        for name, content in files.items():
            _write(folder / name, content)
    except OSError as error:
        raise SnowdockError(f"{error.filename} cannot be written: {error.strerror}. Choose another folder.") from error
    return list(files)


def _write(path: Path, content: bytes | Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(content)

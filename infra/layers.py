"""The two Lambda layers, built without Docker: the locked dependencies, and the snowdock library.

They are separate so that a change to the library rebuilds and uploads only the small one.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from aws_cdk import Annotations
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

import snowdock
from snowdock.errors import SnowdockError
from snowdock.ops.builds import cached, uv

from .assets import asset_folder, code_from

RUNTIME = lambda_.Runtime.PYTHON_3_13
_PYTHON_VERSION = RUNTIME.name.removeprefix("python")
_LAMBDA_WHEELS = ("--python-version", _PYTHON_VERSION, "--python-platform", "x86_64-manylinux_2_34")
_LOCK = Path(__file__).with_name("layer-requirements.txt")
# These top-level packages of the library run on a person's machine. No function imports them.
_OPERATOR_PACKAGES = ("ops", "cli", "localstack")


class Layers(Construct):
    """With `local`, the layers are built for the running interpreter, because the local stack runs functions on it."""

    def __init__(self, scope: Construct, construct_id: str, *, local: bool) -> None:
        super().__init__(scope, construct_id)
        compiler = sys.executable if local else _find_lambda_python()
        if not compiler:
            Annotations.of(self).add_info(
                f"Python {_PYTHON_VERSION} was not found, so the layers are not precompiled and cold starts are "
                f"slower. To fix that, run: uv python install {_PYTHON_VERSION}"
            )
        contents = {
            "Dependencies": _dependencies(() if local else _LAMBDA_WHEELS, compiler),
            "Library": _library(asset_folder(self), compiler),
        }
        self.versions = [
            lambda_.LayerVersion(
                self,
                name,
                code=code_from(content),
                description=f"snowdock {name.lower()}",
                compatible_runtimes=[RUNTIME],
                compatible_architectures=[lambda_.Architecture.X86_64],
            )
            for name, content in contents.items()
        ]


def _find_lambda_python() -> str | None:
    try:
        return uv("python", "find", "--no-project", f"cpython{_PYTHON_VERSION}")
    except SnowdockError:
        return None


def _dependencies(platform: tuple[str, ...], compiler: str | None) -> Path:
    """Builds and caches a zip, so that a deploy need not hash and compress thousands of files."""

    def build(folder: Path) -> None:
        packages = folder / "python"
        options = ("--no-deps", "--only-binary", ":all:", "--python", sys.executable, *platform)
        uv("pip", "install", *options, "--requirements", _LOCK, "--target", packages)
        # Installed scripts contain the path of this machine's interpreter, and no function runs them.
        shutil.rmtree(packages / "bin")
        _precompile(packages, compiler)
        with zipfile.ZipFile(folder / "layer.zip", "w") as archive:
            for file in sorted(filter(Path.is_file, packages.rglob("*"))):
                # With a fixed date and mode, the same packages give the same zip, and the umask has no effect.
                entry = zipfile.ZipInfo(file.relative_to(folder).as_posix())
                entry.external_attr = 0o100755 << 16
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
        shutil.rmtree(packages)

    inputs = [_LOCK.read_text(), *(platform or [sys.version]), f"precompiled={bool(compiler)}"]
    return cached("layer", inputs, build) / "layer.zip"


def _library(folder: Path, compiler: str | None) -> Path:
    source = Path(snowdock.__file__).parent

    def excluded(directory: str, _names: list[str]) -> list[str]:
        if Path(directory) == source:
            return ["__pycache__", *_OPERATOR_PACKAGES]
        return ["__pycache__"]

    shutil.copytree(source, folder / "python" / "snowdock", ignore=excluded)
    _precompile(folder / "python", compiler)
    return folder


def _precompile(packages: Path, compiler: str | None) -> None:
    """Lambda's /opt is read-only, so without this every cold start would compile all that it imports.

    The bytecode is marked as unchecked, because the usual check compares file times, which the zip does not keep.
    """
    if compiler:
        options = ["-q", "-j0", "--invalidation-mode", "unchecked-hash", "-s", str(packages), "-p", "/opt/python"]
        subprocess.run([compiler, "-I", "-W", "ignore", "-m", "compileall", *options, packages], check=True)

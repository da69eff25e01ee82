"""Installs this checkout elsewhere, in the ways that a user would."""

import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from snowdock.ops.builds import uv

ROOT = Path(__file__).parents[2]


def build_wheel(folder):
    source = _copy_source(folder)
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, source)
    shutil.rmtree(source)
    [wheel] = folder.glob("*.whl")
    return wheel


def make_repository(folder):
    source = _copy_source(folder)
    author = ("-c", "user.name=snowdock", "-c", "user.email=snowdock@example.com", "-c", "commit.gpgsign=false")
    for command in (("init",), ("add", "."), (*author, "commit", "--message", "Add snowdock")):
        subprocess.run(["git", *command], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


def install(venv, *requirements):
    """Returns the folder of the new environment's commands."""
    uv("venv", "--python", sys.executable, venv)
    with chdir(venv.parent):
        uv("pip", "install", "--python", venv, "--constraints", ROOT / "requirements.txt", *requirements)
    return venv / "bin"


def _copy_source(folder):
    """A copy, because setuptools leaves a build folder in the source, and packs stale files from it."""
    source, leftovers = folder / "source", shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("layers", "functions", "infra"):
        shutil.copytree(ROOT / name, source / name, ignore=leftovers)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source

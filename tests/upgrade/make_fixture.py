"""Makes a release's fixture again, by running that release's own code from git.

    python -m tests.upgrade.make_fixture 870ec55

Load ids, part names and ports are random, so each run gives other bytes that describe the same work.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELEASES = Path(__file__).with_name("releases")


def needs_commit(commit):
    """Skips the test in a shallow clone, or in a copy of the source without its history."""
    if subprocess.run(["git", "cat-file", "-e", commit], cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"This checkout does not have commit {commit}.")


def check_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


def make_fixture(commit, stored):
    """Runs releases/{commit}/scenario.py, with that commit's library and test helpers ahead of today's."""
    shutil.rmtree(stored, ignore_errors=True)
    stored.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as checkout:
        check_out(commit, checkout)
        path = os.pathsep.join([checkout, f"{checkout}/layers/shared/python"])
        command = [sys.executable, RELEASES / commit / "scenario.py", stored]
        subprocess.run(command, cwd=checkout, env=os.environ | {"PYTHONPATH": path}, check=True)


if __name__ == "__main__":
    make_fixture(sys.argv[1], RELEASES / sys.argv[1] / "stored")

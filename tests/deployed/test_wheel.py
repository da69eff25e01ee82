"""As a user has it: installed from the wheel, in a folder of their own, far from this checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from snowdock.builds import uv
from snowdock.localstack.processes import wait_for

ROOT = Path(__file__).parents[2]
PRICES = "sku,price\nA1,2.50\nB2,0.99\n"


@pytest.fixture(scope="module")
def snowdock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # Built from a copy, because setuptools leaves a build folder in the source, and packs stale files from it.
    for name in ("layers", "functions", "infra"):
        shutil.copytree(ROOT / name, folder / "source" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "source")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, folder / "source")
    shutil.rmtree(folder / "source")
    [wheel] = folder.glob("*.whl")
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", "--constraints", ROOT / "requirements.txt", f"{wheel}[local]")
    return folder / "venv/bin/snowdock"


def test_load(snowdock, tmp_path):
    (tmp_path / "prices.csv").write_text(PRICES)
    subprocess.run(
        [snowdock, "load", "prices.csv", "--db", "shop.duckdb", "--table", "prices"], cwd=tmp_path, check=True
    )
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        assert database.sql("SELECT sku FROM prices ORDER BY sku").fetchall() == [("A1",), ("B2",)]


def test_dev_loads_a_folder_follows_the_configuration_and_stops_cleanly(snowdock, tmp_path):
    config, output = tmp_path / "snowdock.yaml", tmp_path / "output.txt"
    original = (ROOT / "snowdock.yaml").read_text()
    config.write_text(original)
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")

    def save(key, content):
        (tmp_path / "bucket" / key).parent.mkdir(exist_ok=True)
        (tmp_path / "bucket" / key).write_text(content)

    def shows(expression, timeout=90):
        def printed():
            assert dev.poll() is None, output.read_text()
            return re.search(expression, output.read_text())

        return wait_for(printed, expression, timeout=timeout)

    with output.open("w") as file:
        dev = subprocess.Popen([snowdock, "dev"], cwd=tmp_path, stdout=file, stderr=file)
    try:
        settings = Path(shows(r"\. (\S+env\.sh)", timeout=300)[1])
        save("calls/cut\x1b[2J.csv", 'id,name\n1,a\n2,"never closed')
        shows(r"Slack \|.*cut")
        save("prices/a.csv", PRICES)
        shows("prices/a.csv, which matches no feed")

        config.write_text(original + "  prices: {paht: prices/*.csv}\n")
        shows(r"Did you mean path\?(.|\n)*still running")
        config.write_text(original + "  prices: {path: prices/*.csv}\n")
        shows("Deployed snowdock.yaml again")
        save("prices/b.csv", PRICES)
        shows(r"File Loaded: .*prices/b\.csv")

        load = f'. {settings} && "{snowdock}" load bucket/prices/a.csv --connection local --table by_hand'
        subprocess.run(["sh", "-c", load], cwd=tmp_path, check=True)
    finally:
        dev.terminate()
        dev.wait()
        print(output.read_text())

    assert dev.returncode == 0
    assert "\x1b" not in output.read_text()
    assert not settings.parent.exists()

"""As a user has it: installed from the wheel, in a folder of their own, far from this checkout."""

import re
import subprocess
from pathlib import Path

import pytest
from tests.deployed.installing import ROOT, build_wheel, install

from snowdock.localstack.processes import wait_for

pytestmark = pytest.mark.slow

PRICES = "sku,price\nA1,2.50\nB2,0.99\n"


@pytest.fixture(scope="module")
def snowdock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return install(folder / "venv", f"{build_wheel(folder)}[local]") / "snowdock"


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

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

DEMO = Path(__file__).parents[2] / "examples/demo/demo.py"


def test_the_demo_shows_each_encoding_the_audit_and_slack(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    done = subprocess.run([sys.executable, DEMO], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    for shown in ("faturação", "20 € demandé", "przesyłka", "配送状況", "refused", "Slack", "payments_", "cardiff.csv"):
        assert shown in done.stdout
    for shown in ("15.50", "number of rows inserted: 2", "Matillion task 1 of Enrich", "3-dbt", "are in TEAM_HOURS"):
        assert shown in done.stdout
    assert "Change of delivery slot" not in done.stdout
    assert "Files loaded before the marker: 0" in done.stdout

"""The project's own CDK app, and snowdock inside someone else's."""

import stat
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def cdk_synth(*arguments, umask=-1):
    command = [ROOT / "node_modules/.bin/cdk", "synth", "--quiet", "--no-notices", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, umask=umask)


def test_the_project_synthesizes_code_that_lambda_can_read_under_any_umask(tmp_path):
    done = cdk_synth("--output", tmp_path, umask=0o077)
    assert done.returncode == 0, done.stderr
    assert '"stackName": "snowdock-dev-compute"' in (tmp_path / "manifest.json").read_text()
    code = [file for file in tmp_path.glob("asset.*/**/*") if file.is_file()]
    assert code and [file for file in code if not file.stat().st_mode & stat.S_IROTH] == []


def test_a_mistake_fails_synth_with_its_key_and_no_traceback(tmp_path):
    config = tmp_path / "typo.yaml"
    config.write_text((ROOT / "snowdock.yaml").read_text().replace("path:", "paht:"))
    done = cdk_synth("--output", tmp_path / "out", "--context", f"config={config}")
    assert done.returncode != 0
    assert "feeds.calls.paht: unknown key. Did you mean path?" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_documented_construct_adds_two_environments_to_an_app(tmp_path, monkeypatch):
    example = (ROOT / "docs/deploying.md").read_text().split("```python\n")[1].split("```")[0]
    for environment in ("dev", "prod"):
        config = (ROOT / "snowdock.yaml").read_text().replace("environment: dev", f"environment: {environment}")
        (tmp_path / f"{environment}.yaml").write_text(config)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example, names)
    assert {stack.stack_name for stack in names["app"].synth().stacks} == {
        f"snowdock-{environment}-{part}" for environment in ("dev", "prod") for part in ("state", "compute")
    }

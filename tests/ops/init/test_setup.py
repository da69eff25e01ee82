from click.testing import CliRunner

from snowdock.cli.main import main

ROLE = "arn:aws:iam::123456789012:role/snowdock-prod-snowflake-eu-west-1"


def run_setup(folder, *arguments):
    (config := folder / "prod.yaml").write_text("environment: prod\nsnowflake: {database: D, schema: S, warehouse: W}")
    return CliRunner().invoke(main, ["setup", *arguments], env={"SNOWDOCK_CONFIG": str(config)})


def test_it_reads_the_configuration_that_snowdock_config_names(tmp_path):
    assert 'CREATE ROLE IF NOT EXISTS "SNOWDOCK_PROD"' in run_setup(tmp_path).stdout


def test_workload_identity_takes_only_a_roles_arn(tmp_path):
    assert f"ARN = '{ROLE}'" in run_setup(tmp_path, "--aws-role", ROLE).stdout
    refused = run_setup(tmp_path, "--aws-role", ROLE.partition("/")[2])
    assert (refused.exit_code, refused.stdout) == (2, "") and "SnowflakeRole" in refused.stderr

import yaml

from snowdock.localstack.processes import wait_for

BASE = {
    "environment": "test",
    "snowflake": {"database": "RAW", "schema": "LND", "warehouse": "LOAD_XS"},
    # Short, so that the work of a killed function comes back within a test's patience.
    "tuning": {
        "inspector_timeout": "20s",
        "loader_timeout": "30s",
        "launcher_timeout": "30s",
        "timeout": "30s",
        "lease_margin": "1s",
        "gather": "1s",
        "longest_retry": "4s",
        "lookback_every": "1m",
        "slack_window": "2s",
    },
}


def write_config(folder, **settings):
    file = folder / "snowdock.yaml"
    file.write_text(yaml.safe_dump(BASE | settings))
    return file


def audited(stack, feed, count, *, timeout=120):
    """The feed's audit rows, once it has at least this many."""
    return wait_for(lambda: len(rows := stack.audit(feed)) >= count and rows, f"{count} audit rows", timeout=timeout)


def slack_about(stack, words):
    return wait_for(lambda: [text for text in stack.slack.texts if words in text], f"Slack to mention {words}")


def column(stack, sql):
    return [value for row in stack.query(sql) for value in row.values()]

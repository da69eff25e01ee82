"""Deploys snowdock to the local stack, sends it some files, and shows what becomes of them. Run it with `make demo`."""

import sys
from datetime import UTC, datetime
from pathlib import Path

from files import CALLS, INVOICES, LOST_CALLS, SHIFTS, TIMESHEETS
from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from snowdock.errors import SnowdockError
from snowdock.localstack.processes import wait_for
from snowdock.localstack.services.dbt import FakeDbt
from snowdock.localstack.services.matillion import FakeMatillion
from snowdock.localstack.stack import LocalStack

console = Console(markup=False, highlight=False)
TODAY = datetime.now(UTC).date()


def untidy_files(stack):
    console.rule("Five files land: four encodings, and one that was cut short")
    for key, (encoding, text) in CALLS.items():
        upload(stack, key, text.encode(encoding), note=encoding)
    wait("the files to load", lambda: len(stack.audit("calls")) == len(CALLS))
    show("LND.CALLS", stack.query("SELECT call_id, started, topic, minutes FROM calls ORDER BY call_id"))
    show_audit(stack.audit("calls"))
    show_slack(stack, about="leeds.csv")


def held_delivery(stack):
    console.rule("A delivery is held until its marker lands")
    upload(stack, f"shifts/{TODAY}/north.csv", SHIFTS)
    wait("the inspector to read it", lambda: not stack.backlog().keys() & {"inspector", "loader.fifo"})
    console.print(f"Files loaded before the marker: {len(stack.audit('shifts'))}")
    upload(stack, f"shifts/{TODAY}/_SUCCESS", b"")
    show_audit(wait("the release", lambda: stack.audit("shifts")))


def missed_deadline(stack):
    console.rule("Half of a delivery arrives, and its deadline passes")
    upload(stack, f"billing/invoices_{TODAY}.csv", INVOICES)
    show_slack(stack, about="payments_")


def lost_event(stack):
    console.rule("A file's event is lost, and the lookback finds it")
    with stack.losing_s3_events():
        upload(stack, "calls/cardiff.csv", LOST_CALLS)
    stack.invoke("lookback", {})  # its schedule would invoke it within 15 minutes
    show_audit(wait("the lookback", lambda: [row for row in stack.audit("calls") if "cardiff" in row["FILE"]]))


def job_after_a_load(stack):
    console.rule("A load starts a job: a SQL script, Matillion, dbt and Slack")
    with FakeMatillion(tls=True) as matillion, FakeDbt() as dbt:
        stack.put_secret("matillion", matillion.secret)
        stack.put_secret("dbt", dbt.secret)
        upload(stack, "scripts/total_hours.sql", Path(__file__).with_name("total_hours.sql").read_bytes())
        upload(stack, f"timesheets/{TODAY}/week.csv", TIMESHEETS)
        show_slack(stack, about="payroll")
    show("LND.TEAM_HOURS", stack.query("SELECT * FROM team_hours ORDER BY team"))
    show("SNOWDOCK.JOB_STEPS", wait("the audit", lambda: job_steps(stack)))


def job_steps(stack):
    columns = "step, statement_number AS statement, status, result"
    if not stack.query("SHOW TABLES LIKE 'JOB_STEPS' IN SCHEMA raw.snowdock"):
        return []
    return stack.query(f"SELECT {columns} FROM snowdock.job_steps ORDER BY step, statement_number")


def upload(stack, key, content, note=""):
    stack.upload(key, content)
    console.print(f"Uploaded {key}", Text(note, "dim"))


def wait(what, check):
    with console.status(f"Waiting for {what}"):
        return wait_for(check, what)


def show(title, rows):
    table = Table(*rows[0], title=title, title_justify="left")
    for row in rows:
        table.add_row(*("" if value is None else str(value) for value in row.values()))
    console.print(table)


def show_audit(audit):
    wanted = ("ENCODING", "STATUS", "ROWS_LOADED", "CAUSE")
    show("SNOWDOCK.AUDIT", [{"FILE": row["FILE"].split("/", 3)[3]} | {k: row[k] for k in wanted} for row in audit])


def show_slack(stack, *, about):
    for message in wait("Slack", lambda: [text for text in stack.slack.texts if about in text]):
        console.print(Panel(Text(message), title="Slack", title_align="left", expand=False))


def main():
    config = Path(__file__).with_name("snowdock.yaml")
    with LocalStack(config, progress=lambda step: console.print(f"{step}...")) as stack:
        for scene in (untidy_files, held_delivery, missed_deadline, lost_event, job_after_a_load):
            scene(stack)
    console.print("Done, and nothing is left running. To try your own files: .venv/bin/snowdock dev")


if __name__ == "__main__":
    try:
        main()
    except SnowdockError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped.")

"""Everything that an operator runs, behind the commands in cli/. No function needs it, so the Lambda layer omits it.

init/            Writes a new project, with a feed proposed from a sample file.
setup.py         The SQL that prepares a Snowflake account.
doctor/          Checks the stack, bucket, secrets, Snowflake, Slack and each job's service.
status.py        What has loaded, is waiting or has failed.
history.py       What became of each file.
report/          The last weeks as one HTML page.
replay.py        Retries files that did not load, and dead letters.
backfill.py      Loads older files, by date range.
release.py       Loads or discards an incomplete delivery.
run_progress.py  Says which step a job run is at.
builds.py        Caches the slow builds of the Lambda layer and the local AWS server.

None of these queries a table in Snowflake. Status, history and the report read the ledger, so the warehouse can stay
suspended.
"""

environment: demo
snowflake: {database: RAW, schema: LND, warehouse: LOAD_XS}

feeds:
  calls:
    path: calls/*.csv
  shifts:
    path: shifts/{date}/*.csv
    wait_for: {trigger: "shifts/{date}/_SUCCESS", grace: 1s}
  billing:
    path: billing/{table}_{date}.csv
    wait_for: {files: [invoices_*.csv, payments_*.csv], within: 2s}
  timesheets:
    path: timesheets/{date}/*.csv
    then: payroll

jobs:
  payroll:
    variables: {target: TEAM_HOURS}
    steps:
      - sql: scripts/total_hours.sql
      - matillion: {group: Data, project: Calls, job: Enrich, environment: dev, variables: {day: "${date}"}}
      - dbt: {account: 12, job: 34}
      - slack: Hours for ${date} are in ${target}.

tuning:
  gather: 1s  # the least time between two loads of a table, shortened to keep the demo quick

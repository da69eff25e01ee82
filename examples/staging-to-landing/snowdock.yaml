# Each day's calls load into a staging table. A script then moves them to the landing table, and dbt builds on that.
environment: dev
snowflake: {database: RAW, schema: STG, warehouse: LOAD_XS}

feeds:
  calls:
    path: calls/{date}/*.csv
    then: land_calls

jobs:
  land_calls:
    snowflake: {role: TRANSFORMER}
    variables:
      target_schema: LND
      target_table: LANDED_CALLS
    steps:
      - sql: scripts/land_calls.sql  # upload it to this key, outside the feed's folder
      - dbt: {account: 12, job: 34}
      - slack: Calls for ${dates} are in ${target_schema}.${target_table}.

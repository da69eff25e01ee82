# One feed or job for each kind of work that an upgrade can interrupt. The test adds the environment and Snowflake.
feeds:
  orders: {path: orders/*.csv, then: transform}
  prices: {path: prices/*.csv, archive: true}
  customers: {path: "customers/{date}.csv", mode: merge, key: id}
  exports: {path: "exports/{table}.csv", mode: replace}
  staged: {path: staged/*.csv, then: announce}
  committed: {path: committed/*.csv, mode: append, then: announce}
  unread: {path: unread/*.csv}
  archiving: {path: archiving/*.csv, archive: true, then: announce}
  overwritten: {path: overwritten/*.csv}
  held:
    path: "held/{date}/*.csv"
    mode: replace
    wait_for: {files: [a.csv, b.csv], within: 2h}
    then: announce
  listed:
    path: "listed/{date}/*.csv"
    wait_for: {manifest: "listed/{date}/manifest.txt", within: 2h}
  discarded:
    path: "discarded/{date}/*.csv"
    mode: replace
    wait_for: {trigger: "discarded/{date}/done"}
  discarding:
    path: "discarding/{date}/*.csv"
    mode: replace
    wait_for: {trigger: "discarding/{date}/done"}
  withdrawn:
    path: "withdrawn/{date}/*.csv"
    mode: replace
    wait_for: {trigger: "withdrawn/{date}/done"}
  abandoned:
    path: abandoned/*.csv
    mode: replace
    wait_for: {files: [a*.csv, b*.csv]}
  released:
    path: "released/{date}/*.csv"
    mode: replace
    wait_for: {trigger: "released/{date}/done"}
    then: announce
  triggered:
    path: triggered/*.csv
    wait_for: {trigger: triggers/go}
  requested:
    path: "requested/{date}/*.csv"
    wait_for: {files: [a.csv, b.csv], within: 2h}
  rates: {path: rates/*.csv, expect: {by: "12:00"}}

jobs:
  transform:
    steps:
      - slack: "transform began for ${files}"
      - dbt: {account: 12, job: 34, cause: transform}
      - slack: "transform ended for ${files}"
  announce:
    for_each: files
    steps:
      - slack: "announced ${file}"
  launching:
    steps:
      - dbt: {account: 12, job: 34, cause: launching}
  failed:
    steps:
      - slack: "failed began"
      - dbt: {account: 12, job: 34, cause: failed}
  copying:
    steps:
      - copy_table: {database: shop, table: invoices, mode: append}
  copied:
    steps:
      - copy_table: {database: shop, table: invoices, into: copied}

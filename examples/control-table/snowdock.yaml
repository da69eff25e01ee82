# Each morning, copies every table that RAW.LND.COPIED_TABLES lists. Adding a row there adds a table.
environment: dev
snowflake: {database: RAW, schema: LND, warehouse: LOAD_XS}

jobs:
  shop-tables:
    schedule: {cron: "0 5 * * *", timezone: Europe/London}
    for_each:
      query: SELECT source_table, target_table, load_mode, key_columns FROM copied_tables WHERE enabled
      concurrency: 2
    steps:
      - copy_table:
          database: shop          # the secret dev/shop
          table: ${source_table}
          into: ${target_table}
          mode: ${load_mode}
          key: ${key_columns}

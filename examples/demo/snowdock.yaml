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

tuning:
  gather: 1s  # nobody wants to watch a demo wait

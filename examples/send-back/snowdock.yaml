# Writes a day's invoices to S3, then has Oracle fetch the file.
environment: dev
snowflake: {database: RAW, schema: LND, warehouse: LOAD_XS}

jobs:
  invoices-to-erp:
    schedule: {cron: "30 22 * * *", timezone: Europe/London}
    steps:
      - unload:
          query: SELECT invoice_id, customer, total FROM invoices WHERE issued_on = '${date}' ORDER BY invoice_id
          to: exports/invoices/${date}.csv
      - procedure:
          database: erp           # the secret dev/erp
          call: billing.import_invoices
          arguments:
            p_bucket: ${bucket}
            p_key: exports/invoices/${date}.csv
            p_run_id: ${run_id}   # a procedure that records this can detect a repeated call

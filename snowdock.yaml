environment: dev                  # names the stacks, and the secrets dev/snowflake and dev/slack_url
# bucket: call-center-logs-dev    # an existing bucket; without it, one is made
snowflake: {database: RAW, schema: LND, warehouse: LOAD_XS}

feeds:
  calls:
    path: calls/*.csv             # loads into the table CALLS

"""AWS, Snowflake and Slack stand-ins on one machine, shared by the demo, the tests and `snowdock dev`."""

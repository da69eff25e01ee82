"""The `snowdock` command: one module for each subcommand, which parses, prints and picks the exit code."""

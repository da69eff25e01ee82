"""The `snowdock` command: it parses, prints and picks the exit code."""

"""DuckDB as the embedded warehouse, for `snowdock load --db`."""

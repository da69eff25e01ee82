"""Table changes, load modes and audit, written once over Snowflake and DuckDB."""

"""PostgreSQL, MySQL and Oracle: logging in, calling them, and turning their rows into typed Parquet."""

"""The inspector: records each upload, checks every value of a file, and stages its rows as Parquet."""

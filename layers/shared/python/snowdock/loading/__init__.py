"""Loads staged files into a table. The same code runs on Snowflake and on DuckDB.

Start at `load.py`, which runs one load in three steps:

1. `modes.py` decides which files load, from the mode and from what `history.py` reads in the audit table.
2. `schema_plan.py` works out the columns that those files need, and `schema_apply.py` runs the DDL. Before that,
   `notations.py` and `text_columns.py` check how the files were read, and `text_conversion.py` gives text a type.
3. `writing.py` and `merge.py` write the rows, in one transaction with the audit rows from `audit.py`.

`snowflake/` and `duckdb/` each implement `warehouse.py` and `dialect.py`, and classify their driver's errors.
"""

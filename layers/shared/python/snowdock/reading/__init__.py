"""Reads a file into typed Parquet. It knows nothing of AWS or Snowflake.

Start at `read.py`, which runs these stages in order:

1. `unpack.py` opens compressed files and archives.
2. `encoding/` turns text into UTF-8.
3. `formats/` parses each file into a grid of text cells (`grid.py`), and `layout/` finds which rows are data.
4. `types/` chooses each column's type.
5. `output/` writes the rows and the rejects as Parquet.

`promises.py` checks a trailer against the table's earlier ones. If the file is refused, `advice.py` reads it again
under each of its `alternatives.py`, to name the options that work.

`options.py` is what a caller passes in, and `result.py` what comes back. Neither imports DuckDB.
"""

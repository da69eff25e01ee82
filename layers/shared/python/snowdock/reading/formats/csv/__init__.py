"""Delimited text. Workbook sheets and fixed-width text are rewritten in this form and read here too.

`reader.py` is the entry point. Python parses the first and last rows (`head_and_tail.py`, `separator.py`,
`dialect.py`) to find where the data rows are (`body.py`), and DuckDB then reads those (`scan.py`). If they include
blank, repeated or malformed rows (`malformed.py`), DuckDB reads a copy without them (`clean_copy.py`).

`accounting.py` records what was skipped, and `likely_options.py` proposes options for a refused file. The other modules
each recognise one way of writing: `row_names.py`, `stray_quotes.py`, `web_logs.py` and `aligned_columns.py`.
"""

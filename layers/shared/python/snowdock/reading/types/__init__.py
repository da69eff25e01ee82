"""Gives each column a type.

Python proposes a cast plan from sample values (`infer.py`, `numbers.py`, `dates.py`), and DuckDB checks every value
against it (`cell_sql.py`). Values that fail are added to the sample, and Python proposes again (`output_columns.py`).
So the rules are written once, in Python, and every value in the file still counts.

`matching.py` matches the file's fields to the table's columns. `declarations.py` parses the `columns:` option.
`notation.py` tells the load which date order or decimal mark a column was read with, and `text_state.py` whether a text
column may take a type. `stored_text.py` writes the SQL with which the warehouse then converts the rows that it holds.
"""

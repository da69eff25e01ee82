"""Finds which rows of delimited text, fixed-width text or a sheet are data. It imports nothing from `formats/`.

- Above the data: `titles.py` and `header.py`, with their shared tests in `top_rows.py`.
- Below the data: `totals.py`, `trailers.py` and `footnotes.py` each recognise one kind of row. `footers.py` combines
  them, and cuts off a total or a trailer only if it matches the data (`control_totals.py`).
- Among the data: `second_tables.py`.
- Used by all: `rows.py`, `table.py`, and `cell_types.py`, which guesses whether a cell is a number, a date or a word.
"""

"""Finds which rows of delimited text, fixed-width text or a sheet are data. It imports nothing from `formats/`.

- `policy.py` alone decides to keep a row, skip it or refuse the file. The other modules report evidence to it.
- `header.py` asks about the rows above the data, with `titles.py` and `top_rows.py`.
- `edges.py` asks about the first and last rows below it, with `totals.py`, `trailers.py` and `footnotes.py`.
- `subtotals.py` and `second_tables.py` report on the rows in between. `sums.py` does the arithmetic.
"""

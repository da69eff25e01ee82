"""Finds which rows of a text file or a sheet are data, whatever its format.

Above the data are `titles.py` and `header.py`, which share `top_rows.py`. Below it are `footers.py`, `totals.py` and
`trailers.py`; the last two state `control_totals.py` that must match the data. `second_tables.py` spots another table
in the same file. All of them judge rows (`rows.py`) by what their cells look like (`cell_types.py`).
"""

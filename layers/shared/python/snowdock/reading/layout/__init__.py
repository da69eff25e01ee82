"""Finds which rows of delimited text, fixed-width text or a sheet are data.

Above the data, `titles.py` and `header.py` examine the `top_rows.py`. Below it, `footers.py` cuts off what `totals.py`,
`trailers.py` and `footnotes.py` recognise, after checking any `control_totals.py`. `second_tables.py` spots another
table in the same file. All of them judge a row by its `cell_types.py`, and none imports a format.
"""

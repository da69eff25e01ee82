"""What calamine does not tell about a workbook, read from the file's own structure.

`package.py` and `compound_file.py` open the two containers of Office documents. `xlsx.py`, `biff.py` and `ods.py` check
each format before calamine reads it, and find how its cells are shown. `display.py` applies that to the rows.
"""

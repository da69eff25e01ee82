"""Writes the typed rows and the rejected rows as Parquet.

`writer.py` is the entry point. It runs `convert.py` on each grid. If a value does not fit its column's type,
`cast_failures.py` finds all such values, and they either change the type or go to `rejects.py`.
"""

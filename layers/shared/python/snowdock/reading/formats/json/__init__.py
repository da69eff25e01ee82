"""JSON: one object for each row, and one column for each top-level key.

`reader.py` is the entry point, and `parser.py` parses any JSON in Python. A large file whose records are all alike is
parsed by DuckDB instead: see `fast_path.py`, with `record_texts.py` and `patterns.py`.
"""

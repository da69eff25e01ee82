"""Turns text in any encoding into UTF-8.

`decode.py` is the entry point. `detect.py` finds the encoding, and asks `code_pages.py` when it is not Unicode.
That compares the text that each code page gives, with `plausibility.py` and `alphabets.py`.
"""

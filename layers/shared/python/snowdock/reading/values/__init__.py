"""Stage 4: gives each column a type.

Python proposes a plan from a few values; DuckDB holds every value to it. A value that does not fit joins the few, and
Python proposes again. So the rules are written once, and the whole file still decides.
"""

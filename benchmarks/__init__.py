"""Timed comparisons on generated files. Run them from the project's root, as `python -m benchmarks.NAME`."""

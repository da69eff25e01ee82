"""The most that the reader takes. Past any of these a file is refused quickly and in bounded memory."""

MB = 1_000_000

MAX_FILE_BYTES = 2_600 * MB
"""A file as it arrives. It, a UTF-8 copy, a tidied copy and its Parquet must fit a Lambda's 10 GB of disk."""
MAX_UNPACKED_BYTES = 2_600 * MB
"""All that a compressed file or an archive holds; and all text in other encodings, once it is UTF-8."""
MAX_PACKING_RATIO = 1_000
"""Unpacked bytes for each packed one, once past SAFE_UNPACKED_BYTES. Real tables stay under 100."""
SAFE_UNPACKED_BYTES = 200 * MB
MAX_PACKING_DEPTH = 3
"""Containers within containers: a zip of tar.gz files has three."""
MAX_MEMBERS = 1_000
MAX_COLUMNS = 2_000
MAX_ROW_BYTES = 16 * MB
"""One row, and so also one cell, JSON record or file of prose."""
MAX_JSON_DEPTH = 100
MAX_WORKBOOK_CELLS = 20_000_000
"""A sheet is held in memory whole, empty cells included."""
MAX_BAD_ROWS = 100_000
"""The largest `max_bad_rows`."""

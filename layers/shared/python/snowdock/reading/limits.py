"""The reader's limits. A file that exceeds one is refused quickly and in bounded memory."""

MB = 1_000_000

MAX_FILE_BYTES = 2_600 * MB
"""The file as it arrives. With a UTF-8 copy, a clean copy and its Parquet, it must fit a Lambda's 10 GB of disk."""
MAX_UNPACKED_BYTES = 2_600 * MB
"""The total content of a compressed file or archive. Also the total size of text once it is transcoded to UTF-8."""
MAX_COMPRESSION_RATIO = 1_000
"""Unpacked size over packed size, checked only above SAFE_UNPACKED_BYTES. Real tables stay under 100."""
SAFE_UNPACKED_BYTES = 200 * MB
MAX_ARCHIVE_DEPTH = 3
"""Levels of archives and compression inside each other: a zip of tar.gz files has three."""
MAX_MEMBERS = 1_000
MAX_COLUMNS = 2_000
MAX_ROW_BYTES = 16 * MB
"""One row. It therefore also limits one cell, one JSON record, and a file read with `format: text`."""
MAX_JSON_DEPTH = 100
MAX_WORKBOOK_CELLS = 20_000_000
"""A sheet is held in memory whole, empty cells included."""
MAX_BAD_ROWS = 100_000
"""The largest `max_bad_rows`."""

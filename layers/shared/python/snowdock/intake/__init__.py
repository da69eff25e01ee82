"""From an object in S3 to a staged file to a committed load, with the ledger that tracks it."""

"""The lookback: on a schedule, restarts stuck work and finds files whose S3 event was lost."""

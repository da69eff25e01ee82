"""Bytes to typed rows. Knows nothing of AWS or Snowflake."""

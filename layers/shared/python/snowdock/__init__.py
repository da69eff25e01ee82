"""Loads the files that land in S3 into Snowflake: every row once, every value as sent."""

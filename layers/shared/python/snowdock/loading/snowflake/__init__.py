"""Snowflake as the warehouse: logging in, its SQL, and how its errors are classified."""

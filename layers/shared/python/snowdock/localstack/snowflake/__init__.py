"""The stand-in for Snowflake, which is fakesnow with the patches in this folder."""

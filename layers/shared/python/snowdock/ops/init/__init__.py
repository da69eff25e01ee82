"""Starting out: a new project with a feed proposed from a sample file, and the SQL that prepares Snowflake."""

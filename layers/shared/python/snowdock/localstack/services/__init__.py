"""Small web servers that stand in for Slack, dbt Cloud and Matillion."""

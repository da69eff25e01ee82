-- Run this once in Snowflake, and let the job's role read the table.
CREATE TABLE raw.lnd.copied_tables (
    source_table VARCHAR NOT NULL,
    target_table VARCHAR,  -- NULL: named after the source table
    load_mode VARCHAR,     -- NULL: replace
    key_columns VARCHAR,   -- for merge, separated by commas
    enabled BOOLEAN NOT NULL
);

INSERT INTO raw.lnd.copied_tables VALUES
    ('shop.customers', NULL, NULL, NULL, TRUE),
    ('shop.order_lines', 'LINES', 'merge', 'order_id, line', TRUE);

-- ${schema}, ${table} and ${load_ids} come from the load. The other two are the job's own variables.
CREATE SCHEMA IF NOT EXISTS ${target_schema};
CREATE TABLE IF NOT EXISTS ${target_schema}.${target_table} (
    call_id NUMBER, topic VARCHAR, minutes NUMBER(10, 2), landed_by VARCHAR
);

BEGIN TRANSACTION;
DELETE FROM ${target_schema}.${target_table}
WHERE call_id IN (SELECT call_id FROM ${schema}.${table} WHERE _load_id IN (${load_ids}));

INSERT INTO ${target_schema}.${target_table}
SELECT call_id, LOWER(topic), minutes, '${run_id}'
FROM ${schema}.${table}
WHERE _load_id IN (${load_ids})
QUALIFY ROW_NUMBER() OVER (PARTITION BY call_id ORDER BY _source_file DESC, _source_row DESC) = 1;
COMMIT;

CREATE TABLE IF NOT EXISTS ${target} (day DATE, team VARCHAR, hours NUMBER(10, 2));
INSERT INTO ${target}
SELECT '${date}', team, SUM(hours) FROM ${table} WHERE _load_id IN (${load_ids}) GROUP BY team;

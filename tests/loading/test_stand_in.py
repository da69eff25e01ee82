"""The loading tests rely on the stand-in being as strict as Snowflake. Run these on a real account to check that."""

from datetime import datetime

import pytest

from snowdock.errors import SetupFault, Transient
from snowdock.loading.warehouse import BadData, LockTimeout


@pytest.fixture
def table(snowflake_harness):
    snowflake_harness.run("CREATE TABLE {t} (id INT PRIMARY KEY, v NUMBER(5,1), seen TIMESTAMP_NTZ)")
    snowflake_harness.run("INSERT INTO {t} (id, v) VALUES (1, 1.26)")
    return snowflake_harness


def test_casts_round_and_keys_are_not_enforced(table):
    table.run(f"INSERT INTO {{t}} (id, seen) VALUES (1, '2030-01-02'), ({'9' * 38}, NULL)")
    assert table.run("SELECT id, v::VARCHAR, seen FROM {t} ORDER BY id, v") == [
        (1, "1.3", None),
        (1, None, datetime(2030, 1, 2)),
        (int("9" * 38), None, None),
    ]


def test_trim_takes_only_the_given_characters_from_the_given_end(table):
    assert table.run("SELECT RTRIM('0' || v::VARCHAR || '00 0', '0') FROM {t}") == [("01.300 ",)]


def test_there_is_no_autocommit_but_ddl_commits_the_open_transaction(table):
    with table.connect() as session:
        session.execute(f"INSERT INTO {table.name} (id) VALUES (2)")
    with table.connect() as session:
        session.execute(f"INSERT INTO {table.name} (id) VALUES (3)")
        assert table.rows("id") == [(1,)]
        session.execute(f"CREATE TEMPORARY TABLE {session.sql.temporary('scrap')} (n INT)")
        session.execute("ROLLBACK")
    assert table.rows("id") == [(1,), (3,)]


@pytest.mark.parametrize("new_type", ["NUMBER(9,2)", "VARCHAR"])
def test_a_scale_or_a_kind_cannot_be_altered(table, new_type):
    table.run("ALTER TABLE {t} ALTER COLUMN v SET DATA TYPE NUMBER(9,1)")
    with pytest.raises(SetupFault, match="cannot change"):
        table.run(f"ALTER TABLE {{t}} ALTER COLUMN v SET DATA TYPE {new_type}")


def test_merge_fails_on_two_rows_for_one_key(table):
    source = "(SELECT 1 AS id, 2 AS v UNION ALL SELECT 1, 3) AS s"
    with pytest.raises(BadData, match="100090"):
        table.run(f"MERGE INTO {{t}} AS t USING {source} ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = s.v")


def test_replacing_a_table_loses_its_grants(table):
    table.run("GRANT SELECT ON TABLE {t} TO ROLE PUBLIC")
    table.run("CREATE OR REPLACE TABLE {t} (id INT)")
    assert not any("PUBLIC" in grant for grant in table.run("SHOW GRANTS ON TABLE {t}"))


def test_a_login_fails_during_an_outage_and_works_after_it(stand_in, control):
    logins = control.logins()
    control.go_offline(60)
    with pytest.raises(Transient):
        stand_in.connect()
    control.go_offline(0)
    stand_in.connect().close()
    assert control.logins() == logins + 1


def test_an_update_blocks_another_but_not_an_insert(table):
    with table.connect() as first, table.connect() as second:
        second.execute("ALTER SESSION SET LOCK_TIMEOUT = 0")
        first.execute(f"UPDATE {table.name} SET v = 2 WHERE id = 1")
        second.execute(f"INSERT INTO {table.name} (id) VALUES (2)")
        with pytest.raises(LockTimeout):
            second.execute(f"UPDATE {table.name} SET v = 3 WHERE id = 1")


def test_a_statement_sees_what_was_committed_after_its_transaction_began(table):
    with table.connect() as session:
        session.execute("BEGIN")
        session.execute(f"SELECT v FROM {table.name}")
        table.run("UPDATE {t} SET v = 2")
        [counts] = session.execute(f"UPDATE {table.name} SET v = 3 WHERE v = 2")
    assert counts["number of rows updated"] == 1


def test_the_stand_in_takes_no_lock_for_an_update_that_matches_nothing(stand_in):
    """Snowflake does not promise one."""
    stand_in.fill("id\n1\n")
    with stand_in.connect() as session:
        session.execute(f"UPDATE {stand_in.name} SET id = 3 WHERE FALSE")
        stand_in.run("UPDATE {t} SET id = 2")
    assert stand_in.rows("id") == [(2,)]

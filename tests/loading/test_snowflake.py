"""What only Snowflake does: rebuilds, logins, error codes and the cost of a load."""

from dataclasses import replace
from decimal import Decimal

import pytest
from cryptography.hazmat.primitives import serialization
from snowflake.connector import errors

from snowdock.errors import SetupFault, Transient
from snowdock.loading.model import FileStatus, StagedPart
from snowdock.loading.snowflake.errors import classify_error, classify_login_error
from snowdock.loading.snowflake.warehouse import connect_snowflake
from snowdock.loading.staging import unstage
from snowdock.loading.warehouse import BadData, LockTimeout, LoginFailed, MissingObject, NotAllowed, PartMissing
from snowdock.localstack.keys import new_key


def connect(login):
    return connect_snowflake(login, database="RAW", warehouse="W", stage_folder="dev")


def test_a_rebuild_keeps_order_comments_constraints_grants_and_the_users_columns(snowflake_harness):
    harness = snowflake_harness
    harness.fill("id,v\n1,2\n")
    harness.run("ALTER TABLE {t} ADD COLUMN checked_by VARCHAR(20) COMMENT 'it''s ours'")
    harness.run("UPDATE {t} SET checked_by = 'finance'")
    harness.run("ALTER TABLE {t} ALTER COLUMN id SET NOT NULL")
    harness.run("GRANT SELECT ON TABLE {t} TO ROLE PUBLIC")
    before = harness.warehouse.describe(harness.table).columns
    harness.fill("id,v\n2,0.5\n")
    after = harness.warehouse.describe(harness.table).columns
    assert list(after) == list(before)
    assert [name for name in after if after[name] != before[name]] == ["v"]
    assert (after["id"].not_null, after["checked_by"].comment) == (True, "it's ours")
    assert harness.rows("id, v, checked_by") == [(1, 2, "finance"), (2, Decimal("0.5"), None)]
    assert any("PUBLIC" in grant for grant in harness.run("SHOW GRANTS ON TABLE {t}"))


def test_a_decimal_has_room_so_that_more_digits_need_no_rebuild(stand_in, control):
    stand_in.fill("v\n1.5\n")
    seen = len(control.statements())
    stand_in.fill("v\n123456789012.12345\n")
    assert not [sql for sql in control.statements()[seen:] if sql.startswith(("CREATE", "ALTER"))]


@pytest.mark.parametrize(
    ("statement", "loss"),
    [
        ("CREATE STREAM changes ON TABLE {t}", "streams"),
        ("ALTER TABLE {t} ADD ROW ACCESS POLICY by_region ON (id)", "row access policy"),
        ("ALTER TABLE {t} MODIFY COLUMN id SET MASKING POLICY hidden", "masking policy"),
    ],
)
def test_a_rebuild_that_would_break_something_waits_with_sql_that_works(stand_in, statement, loss):
    harness = stand_in
    harness.fill("id,unique,v\n1,a,2\n")
    harness.run(statement)
    file = harness.stage("id,v\n2,0.5\n")
    waiting, other = harness.load(file, harness.stage("id,v\n3,4\n"))
    assert (waiting.status, other.status) == (FileStatus.WAITING, FileStatus.LOADED)
    assert waiting.cause.endswith(loss)
    for step in waiting.fix.partition(": ")[2].split(";")[:-1]:
        harness.run(step.strip())
    assert harness.statuses(file) == [FileStatus.LOADED]
    assert harness.rows("id, v") == [(1, 2), (2, Decimal("0.5")), (3, 4)]


def test_reading_and_staging_never_wake_the_warehouse(stand_in, control):
    stand_in.fill("id\n1\n")
    seen = len(control.statements(needing_warehouse=True))
    _, staged = stand_in.stage("id\n2\n")
    unstage(stand_in.warehouse, [staged])
    assert control.statements(needing_warehouse=True)[seen:] == []


@pytest.mark.slow
def test_statements_grow_only_with_each_thousand_files(stand_in, control, tmp_path):
    harness = stand_in
    harness.fill("id\n0\n")
    _, staged = harness.stage("id\n1\n")
    [part] = tmp_path.glob(f"*/out/{staged.parts[0].name}")

    def statements_for(count):
        files = []
        for n in range(count):
            part.with_name(name := f"{count}-{n}_0.parquet").hardlink_to(part)
            harness.warehouse.put(part.with_name(name))
            files.append((harness.source(name, "long/" * 190 + name), replace(staged, parts=(StagedPart(name, 1),))))
        seen = len(control.statements())
        assert set(harness.statuses(*files)) == {FileStatus.LOADED}
        unstage(harness.warehouse, [staged for _, staged in files])
        return [sql.split()[0] for sql in control.statements()[seen:]]

    few, many = statements_for(2), statements_for(1001)
    assert (few.count("COPY"), many.count("COPY"), many.count("COMMIT")) == (1, 2, 1)
    assert len(many) <= 2 * len(few)
    assert harness.run("SELECT COUNT(*) FROM {t}") == [(1004,)]
    assert len(harness.warehouse.staged_parts()) == 2


def test_a_lost_reply_to_commit_doubles_nothing(stand_in, control):
    file = stand_in.stage("id\n1\n")
    control.fail("^COMMIT", 604, after_running=True)
    with pytest.raises(Transient):
        stand_in.load(file)
    assert stand_in.statuses(file) == [FileStatus.LOADED]
    assert stand_in.rows("id") == [(1,)]


def test_a_statement_gives_up_during_an_outage_instead_of_waiting_for_it_to_end(stand_in, control):
    control.go_offline(60)
    try:
        with pytest.raises(Transient, match="cannot be reached"):
            stand_in.table_schema()
    finally:
        control.go_offline(0)


def test_a_missing_grant_is_not_blamed_on_the_file_and_a_replace_leaves_the_rows(stand_in, control):
    stand_in.use(mode="replace")
    stand_in.fill("id\n1\n")
    file = stand_in.stage("id\n2\n")
    control.fail("^COPY", 3001)
    with pytest.raises(SetupFault, match="snowdock setup"):
        stand_in.load(file)
    assert (stand_in.rows("id"), stand_in.audit()) == ([(1,)], [("loaded",)])
    assert stand_in.statuses(file) == [FileStatus.LOADED]


def test_the_transaction_is_aborted_if_aborting_its_session_fails(stand_in, control):
    stand_in.fill("id\n1\n")
    with stand_in.connect() as dead:
        dead.execute(f"DELETE FROM {stand_in.name}")
        control.fail("ABORT_SESSION", 3001)
        stand_in.warehouse.end_session(dead.session_id)
        dead.execute("COMMIT")
    assert stand_in.rows("id") == [(1,)]


def test_a_copy_that_skips_a_part_commits_nothing(stand_in):
    class Unforced(type(stand_in.warehouse.sql)):
        def copy(self, *arguments):
            return super().copy(*arguments).replace("FORCE = TRUE", "")

    source, staged = stand_in.stage("id\n1\n")
    stand_in.load((source, staged))
    stand_in.warehouse.sql = Unforced(**vars(stand_in.warehouse.sql))
    with pytest.raises(Transient, match="loaded 0 of 1"):
        stand_in.load((replace(source, load_id="again", file="other", sha256="other"), staged))
    assert len(stand_in.audit()) == 1


def test_a_key_logs_in_however_its_line_ends_were_pasted(key_login):
    for line_end in ("\n", "\r\n", "\\n", " "):
        with connect(key_login | {"private_key": key_login["private_key"].replace("\n", line_end)}) as warehouse:
            assert warehouse.session_id.isdigit()


def test_an_encrypted_key_needs_its_passphrase(key_login):
    lock = serialization.BestAvailableEncryption(b"open sesame")
    pem = new_key().private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock).decode()
    connect(key_login | {"private_key": pem, "private_key_passphrase": "open sesame"}).close()
    with pytest.raises(LoginFailed, match="private_key_passphrase"):
        connect(key_login | {"private_key": pem})


def test_a_rejected_login_is_distinguished_from_an_outage(login, control):
    with pytest.raises(LoginFailed, match="User is empty"):
        connect(login | {"user": ""})
    control.refuse_logins()
    try:
        with pytest.raises(LoginFailed, match="JWT"):
            connect(login)
        control.go_offline(30)
        with pytest.raises(Transient):
            connect(login)
    finally:
        control.refuse_logins(False)
        control.go_offline(0)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        *((errors.ProgrammingError(errno=code), Transient) for code in (603, 604, 608, 630, 390111, 390114)),
        *((errors.ProgrammingError(errno=code), SetupFault) for code in (606, 90073, 1003, 7777)),
        (errors.ProgrammingError(errno=2003), MissingObject),
        (errors.ProgrammingError(errno=3001), NotAllowed),
        (errors.ProgrammingError(errno=625), LockTimeout),
        (errors.ProgrammingError(errno=100112), PartMissing),
        (errors.ProgrammingError(errno=100038), BadData),
        (errors.IntegrityError(errno=100072), BadData),
        (errors.OperationalError(errno=250003), Transient),
        (errors.DatabaseError(errno=250002), Transient),
        (errors.ServiceUnavailableError(), Transient),
    ],
)
def test_errors_are_classified_by_who_must_act(error, kind):
    assert type(classify_error(error)) is kind


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (errors.DatabaseError(errno=250001), LoginFailed),
        (errors.ProgrammingError(errno=251005), LoginFailed),
        (errors.ForbiddenError(), LoginFailed),
        (errors.HttpError(errno=290404), LoginFailed),
        (errors.OperationalError(errno=390144), LoginFailed),
        (errors.OperationalError(errno=250001), Transient),
        (errors.HttpError(errno=290409), Transient),
        (errors.ServiceUnavailableError(), Transient),
    ],
)
def test_login_errors_are_classified_as_a_wrong_login_or_an_outage(error, kind):
    assert type(classify_login_error(error)) is kind

import json
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pytest

from snowdock.columns import Column, ColumnType, Kind
from snowdock.errors import SetupFault, Transient
from snowdock.loading.audit import AUDIT, ERRORS, REJECTS, record_errors
from snowdock.loading.history import read_outcomes
from snowdock.loading.model import ErrorRow, FileStatus, Outcome, ReasonCode, StagedPart
from snowdock.loading.staging import remove_orphans, unstage

LOADED, UNCHANGED, WAITING = FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.WAITING


def errors(harness, column, value):
    table = harness.warehouse.sql.table(ERRORS)
    return harness.run(f"SELECT feed_or_job, component, message FROM {table} WHERE {column} = '{value}'")


def test_rows_carry_their_lineage_and_the_audit_describes_the_file(harness):
    source, staged = harness.stage("bay,crates\nnorth,4\nsouth,7\n", "yard/june.csv")
    assert harness.load((source, staged)) == [Outcome(LOADED, rows=2)]
    assert harness.rows("bay, crates, _source_file, _source_row, _load_id") == [
        ("north", 4, "s3://inbox/yard/june.csv", 1, source.load_id),
        ("south", 7, "s3://inbox/yard/june.csv", 2, source.load_id),
    ]
    assert harness.audit("load_id, feed, file, encoding, status, rows_loaded, format_version") == [
        (source.load_id, "feed", source.file, staged.encoding, "loaded", 2, 1)
    ]
    [(started, ended, seconds)] = harness.audit("started_at, ended_at, duration_seconds")
    assert started == source.started_at
    assert float(seconds) == pytest.approx((ended - started).total_seconds(), abs=0.001)
    assert harness.rows("_loaded_at") == [(ended,), (ended,)]


def test_every_kind_of_value_arrives_as_sent(harness):
    harness.fill(
        "big,price,ok,day,clock,seen,sent,note\n"
        f"{'9' * 38},-0.0000001,true,2030-02-28,23:59:58,2030-02-28 01:02:03.456789,"
        "2030-02-28T01:00:00+05:30,\\N a'\\\n"
    )
    assert harness.rows("big, price, ok, day, clock, seen, sent, note") == [
        (
            int("9" * 38),
            Decimal("-0.0000001"),
            True,
            date(2030, 2, 28),
            time(23, 59, 58),
            datetime(2030, 2, 28, 1, 2, 3, 456789),
            datetime(2030, 2, 27, 19, 30, tzinfo=UTC),
            "\\N a'\\",
        )
    ]


def test_nested_json_is_stored_as_json(harness):
    harness.send('{"id": 1, "tags": {"sizes": [1, 2]}}\n{"id": 2, "tags": null}\n', "a.jsonl")
    [(_, tags), (_, nothing)] = harness.run("SELECT id, tags FROM {t} ORDER BY id")
    assert (json.loads(tags), nothing) == ({"sizes": [1, 2]}, None)


def test_special_characters_in_file_and_column_names_are_kept(harness):
    name = "it's \\' 100% $HOME; --\n\"é\".csv"
    harness.use(mode="replace-file")
    for number in (1, 2):
        harness.send(f"order,Straße,größe,顧客,file_row_number\n{number},b,c,d,9\n", name)
    assert harness.rows("_source_file, _source_row, file_row_number") == [(f"s3://inbox/{name}", 1, 9)]
    assert list(harness.kinds()) == ["order", "straße", "größe", "顧客", "file_row_number"]


def test_row_numbers_continue_across_a_files_parts(harness, tmp_path):
    source, staged = harness.stage("n\n0\n")
    parts = []
    for first, rows in ((0, 3), (3, 2)):
        path = tmp_path / f"{source.load_id}_{first}.parquet"
        query = f"SELECT range + 1 AS n, 'f' AS _source_file, 'l' AS _load_id FROM range({first}, {first + rows})"
        duckdb.connect().sql(query).write_parquet(str(path))
        harness.warehouse.put(path)
        parts.append(StagedPart(path.name, rows))
    harness.load((source, replace(staged, parts=tuple(parts), columns=(Column("n", ColumnType(Kind.NUMBER, 18)),))))
    assert harness.rows("n, _source_row") == [(n, n) for n in range(1, 6)]


def test_the_same_batch_again_changes_nothing_and_gives_the_same_outcomes(harness):
    harness.fill("id\n1\n")
    batch = harness.stage("id,extra\n2,x\n"), harness.stage("id\n1\n")
    first = harness.load(*batch)
    assert all(outcome.notices for outcome in first)
    unstage(harness.warehouse, [staged for _, staged in batch])
    assert harness.load(*batch) == first
    assert harness.rows("id") == [(1,), (2,)]
    assert len(harness.audit()) == 3


def test_reasons_and_column_changes_come_back_from_the_audit_when_a_batch_is_repeated(harness):
    harness.use(duplicates="skip")
    harness.fill("id\n1\n")
    batch = harness.stage("id,extra\n2,x\n"), harness.stage("id\n1\n")
    widened, duplicate = harness.load(*batch)
    notice = f'Column "extra" was added to {harness.table}.'
    assert (widened.reason, widened.column_changes) == (None, (notice,))
    assert (duplicate.reason, duplicate.column_changes) == (ReasonCode.KNOWN_CONTENT, ())
    assert harness.load(*batch) == [widened, duplicate]
    stored = [json.loads(text) for (text,) in harness.audit("decisions")]
    assert [(row.get("reason"), row.get("column_changes")) for row in stored] == [
        (None, None),
        (None, [notice]),
        ("known_content", None),
    ]


def test_the_audit_has_the_reason_of_a_file_that_was_refused_without_being_staged(harness):
    source, outcome = harness.source("junk"), Outcome(FileStatus.REFUSED, cause="cut off", reason=ReasonCode.UNREADABLE)
    harness.load(decided=((source, outcome),))
    assert harness.audit("decisions") == [('{"reason": "unreadable"}',)]
    assert read_outcomes(harness.warehouse, [source.load_id]) == {source.load_id: outcome}


def test_the_same_bytes_under_the_same_name_are_unchanged(harness):
    assert [harness.send("id\n1\n", "a.csv").status for _ in range(2)] == [LOADED, UNCHANGED]
    assert harness.rows("id") == [(1,)]


def test_new_content_under_a_known_name_waits_for_a_mode(harness):
    harness.send("id\n1\n", "a.csv")
    changed, back, other = (
        harness.stage("id\n2\n", "a.csv"),
        harness.stage("id\n1\n", "a.csv"),
        harness.stage("id\n9\n"),
    )
    for _ in range(2):
        assert harness.statuses(changed, back, other) == [WAITING, WAITING, LOADED]
    assert harness.audit() == [("loaded",), ("waiting",), ("waiting",), ("loaded",)]
    [(_, _, message)] = errors(harness, "run_or_load_id", changed[0].load_id)
    assert "append" in message and "replace-file" in message
    harness.use(mode="append")
    assert harness.statuses(changed, back) == [LOADED, LOADED]
    assert harness.rows("id") == [(1,), (1,), (2,), (9,)]


def test_a_file_with_only_a_header_does_not_restrict_later_files(harness):
    assert harness.send("nothing,today\n", "a.csv") == Outcome(LOADED)
    assert harness.send("id,v\n1,2\n", "a.csv").status is LOADED
    assert harness.rows("id, v") == [(1, 2)]


def test_versions_in_one_batch_are_taken_in_their_order(harness):
    harness.use(mode="append")
    files = [harness.stage(f"id\n{n}\n", "a.csv") for n in (1, 2, 1, 1)]
    assert harness.statuses(*reversed(files)) == [UNCHANGED, LOADED, LOADED, LOADED]
    assert harness.rows("id") == [(1,), (1,), (2,)]


def test_a_late_version_with_the_next_ones_content_is_not_appended_again(harness):
    harness.use(mode="append")
    harness.send("id\n1\n", "a.csv", order=1)
    harness.send("id\n2\n", "a.csv", order=3)
    assert harness.send("id\n2\n", "a.csv", order=2).status is UNCHANGED


def test_force_under_append_replaces_only_the_rows_of_the_same_content(harness):
    harness.use(mode="append")
    for number in (1, 2):
        harness.send(f"id\n{number}\n", "a.csv")
    forced = harness.stage("id\n2\n", "a.csv", force=True)
    harness.load(forced)
    assert harness.rows("id") == [(1,), (2,)]
    assert harness.rows("id, _load_id")[1] == (2, forced[0].load_id)


def test_force_without_a_mode_replaces_all_rows_from_that_name(harness):
    harness.send("id\n1\n", "a.csv")
    harness.fill("id\n5\n")
    assert harness.send("id\n2\n", "a.csv", force=True).status is LOADED
    assert harness.rows("id") == [(2,), (5,)]


def test_after_a_drop_a_resent_file_loads_again_but_an_old_arrival_does_not(harness):
    first = harness.stage("id\n1\n", "a.csv")
    harness.load(first)
    harness.run("DROP TABLE {t}")
    harness.fill("id\n2\n")
    assert harness.statuses(first, harness.stage("id\n1\n", "a.csv")) == [LOADED, LOADED]
    assert harness.rows("id") == [(1,), (2,)]


def test_a_refused_file_gets_one_audit_row_and_one_error_row(harness):
    refused = (
        harness.source("junk"),
        Outcome(FileStatus.REFUSED, cause="line 2: cut off", fix="Resend.", component="inspector"),
    )
    for _ in range(2):
        assert harness.load(decided=(refused,)) == [refused[1]]
    assert harness.audit("status, cause") == [("refused", "line 2: cut off")]
    assert errors(harness, "run_or_load_id", refused[0].load_id) == [
        ("feed", "inspector", f"{refused[0].file}: line 2: cut off. Resend.")
    ]
    assert harness.column_names() == []


def test_an_error_without_a_file_is_recorded_once(harness):
    error = ErrorRow(harness.table.name, "run-1", "nightly", "dbt", "it's \\ broken", datetime.now(UTC))
    for _ in range(2):
        record_errors(harness.warehouse, [error, error])
    assert errors(harness, "error_id", error.error_id) == [("nightly", "dbt", "it's \\ broken")]


def test_bad_rows_go_to_the_rejects_table(harness):
    source, staged = harness.stage("id,v\n1,a\n2,b,c\n3,d\n4,e\n", max_bad_rows=1)
    [outcome] = harness.load((source, staged))
    assert (outcome.rows, outcome.rejected_rows) == (3, 1)
    assert harness.audit("load_id, file, line, row_text", REJECTS) == [(source.load_id, source.file, 3, "2,b,c")]


def test_a_file_whose_part_is_gone_is_read_again_and_the_others_load(harness):
    files = [harness.stage(f"id\n{n}\n") for n in range(3)]
    unstage(harness.warehouse, [files[1][1]])
    assert harness.statuses(*files) == [LOADED, FileStatus.READ_AGAIN, LOADED]
    assert harness.statuses(harness.read(files[1][0])) == [LOADED]
    assert harness.rows("id") == [(0,), (1,), (2,)]


def test_a_wrong_row_count_commits_nothing(harness):
    source, staged = harness.stage("id\n1\n")
    with pytest.raises(Transient, match="1 rows reached"):
        harness.load((source, replace(staged, parts=(replace(staged.parts[0], rows=2),))))
    assert (harness.rows("id"), harness.audit()) == ([], [])


def test_only_old_parts_that_nothing_refers_to_are_orphans(harness):
    (_, kept), (_, orphan) = harness.stage("id\n1\n"), harness.stage("id\n2\n")
    hour = timedelta(hours=1)
    assert remove_orphans(harness.warehouse, set(), datetime.now(UTC) - hour) == 0
    assert set(harness.warehouse.staged_parts()) == {*kept.part_names, *orphan.part_names}
    assert remove_orphans(harness.warehouse, set(kept.part_names), datetime.now(UTC) + hour) == 1
    assert list(harness.warehouse.staged_parts()) == kept.part_names


def test_a_dead_loader_cannot_commit_once_its_session_is_ended(harness):
    harness.fill("id\n1\n")
    with harness.connect() as dead:
        dead.execute("BEGIN")
        dead.execute(f"DELETE FROM {harness.name}")
        for _ in range(2):
            harness.warehouse.end_session(dead.session_id)
        with pytest.raises(Transient):
            dead.execute("COMMIT")
    assert harness.rows("id") == [(1,)]


def test_audit_rows_of_a_later_format_stop_the_load(harness):
    harness.fill("id\n1\n")
    harness.run(
        f"INSERT INTO {harness.warehouse.sql.table(AUDIT)} (table_name, format_version) VALUES ('{harness.table}', 2)"
    )
    with pytest.raises(SetupFault, match="Upgrade"):
        harness.send("id\n2\n")

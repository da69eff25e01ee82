import json
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pytest

from snowdock.columns import Column, ColumnType, Kind
from snowdock.errors import SetupFault, Transient
from snowdock.loading.audit import AUDIT, ERRORS, REJECTS, record_errors
from snowdock.loading.model import ErrorRow, FileStatus, Outcome, StagedPart
from snowdock.loading.staging import remove_orphans, unstage

LOADED, UNCHANGED, WAITING = FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.WAITING


def errors(dock, column, value):
    table = dock.warehouse.sql.table(ERRORS)
    return dock.run(f"SELECT feed_or_job, component, message FROM {table} WHERE {column} = '{value}'")


def test_rows_carry_their_lineage_and_the_audit_tells_of_the_file(dock):
    source, staged = dock.stage("bay,crates\nnorth,4\nsouth,7\n", "yard/june.csv")
    assert dock.load((source, staged)) == [Outcome(LOADED, rows=2)]
    assert dock.rows("bay, crates, _source_file, _source_row, _load_id") == [
        ("north", 4, "s3://inbox/yard/june.csv", 1, source.load_id),
        ("south", 7, "s3://inbox/yard/june.csv", 2, source.load_id),
    ]
    assert dock.audit("load_id, feed, file, encoding, status, rows_loaded, format_version") == [
        (source.load_id, "feed", source.file, staged.encoding, "loaded", 2, 1)
    ]
    [(started, ended, seconds)] = dock.audit("started_at, ended_at, duration_seconds")
    assert started == source.started_at
    assert float(seconds) == pytest.approx((ended - started).total_seconds(), abs=0.001)
    assert dock.rows("_loaded_at") == [(ended,), (ended,)]


def test_every_kind_of_value_arrives_as_sent(dock):
    dock.fill(
        "big,price,ok,day,clock,seen,sent,note\n"
        f"{'9' * 38},-0.0000001,true,2030-02-28,23:59:58,2030-02-28 01:02:03.456789,"
        "2030-02-28T01:00:00+05:30,\\N a'\\\n"
    )
    assert dock.rows("big, price, ok, day, clock, seen, sent, note") == [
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


def test_nested_json_becomes_a_document(dock):
    dock.send('{"id": 1, "tags": {"sizes": [1, 2]}}\n{"id": 2, "tags": null}\n', "a.jsonl")
    [(_, tags), (_, nothing)] = dock.run("SELECT id, tags FROM {t} ORDER BY id")
    assert (json.loads(tags), nothing) == ({"sizes": [1, 2]}, None)


def test_names_stay_text(dock):
    name = "it's \\' 100% $HOME; --\n\"é\".csv"
    dock.use(mode="replace-file")
    for number in (1, 2):
        dock.send(f"order,Straße,größe,顧客,file_row_number\n{number},b,c,d,9\n", name)
    assert dock.rows("_source_file, _source_row, file_row_number") == [(f"s3://inbox/{name}", 1, 9)]
    assert list(dock.kinds()) == ["order", "straße", "größe", "顧客", "file_row_number"]


def test_row_numbers_run_on_through_a_files_parts(dock, tmp_path):
    source, staged = dock.stage("n\n0\n")
    parts = []
    for first, rows in ((0, 3), (3, 2)):
        path = tmp_path / f"{source.load_id}_{first}.parquet"
        query = f"SELECT range + 1 AS n, 'f' AS _source_file, 'l' AS _load_id FROM range({first}, {first + rows})"
        duckdb.connect().sql(query).write_parquet(str(path))
        dock.warehouse.put(path)
        parts.append(StagedPart(path.name, rows))
    dock.load((source, replace(staged, parts=tuple(parts), columns=(Column("n", ColumnType(Kind.NUMBER, 18)),))))
    assert dock.rows("n, _source_row") == [(n, n) for n in range(1, 6)]


def test_the_same_batch_again_changes_nothing_and_gives_the_same_outcomes(dock):
    dock.fill("id\n1\n")
    batch = dock.stage("id,extra\n2,x\n"), dock.stage("id\n1\n")
    first = dock.load(*batch)
    assert all(outcome.notices for outcome in first)
    unstage(dock.warehouse, [staged for _, staged in batch])
    assert dock.load(*batch) == first
    assert dock.rows("id") == [(1,), (1,), (2,)]
    assert len(dock.audit()) == 3


def test_the_same_bytes_under_the_same_name_are_unchanged(dock):
    assert [dock.send("id\n1\n", "a.csv").status for _ in range(2)] == [LOADED, UNCHANGED]
    assert dock.rows("id") == [(1,)]


def test_new_content_under_a_known_name_waits_for_a_mode(dock):
    dock.send("id\n1\n", "a.csv")
    changed, back, other = dock.stage("id\n2\n", "a.csv"), dock.stage("id\n1\n", "a.csv"), dock.stage("id\n9\n")
    for _ in range(2):
        assert dock.statuses(changed, back, other) == [WAITING, WAITING, LOADED]
    assert dock.audit() == [("loaded",), ("waiting",), ("waiting",), ("loaded",)]
    [(_, _, message)] = errors(dock, "run_or_load_id", changed[0].load_id)
    assert "append" in message and "replace-file" in message
    dock.use(mode="append")
    assert dock.statuses(changed, back) == [LOADED, LOADED]
    assert dock.rows("id") == [(1,), (1,), (2,), (9,)]


def test_a_header_alone_binds_neither_the_name_nor_the_columns(dock):
    assert dock.send("nothing,today\n", "a.csv") == Outcome(LOADED)
    assert dock.send("id,v\n1,2\n", "a.csv").status is LOADED
    assert dock.rows("id, v") == [(1, 2)]


def test_versions_in_one_batch_are_taken_in_their_order(dock):
    dock.use(mode="append")
    files = [dock.stage(f"id\n{n}\n", "a.csv") for n in (1, 2, 1, 1)]
    assert dock.statuses(*reversed(files)) == [UNCHANGED, LOADED, LOADED, LOADED]
    assert dock.rows("id") == [(1,), (1,), (2,)]


def test_a_late_version_with_the_next_ones_content_is_not_appended_again(dock):
    dock.use(mode="append")
    dock.send("id\n1\n", "a.csv", order=1)
    dock.send("id\n2\n", "a.csv", order=3)
    assert dock.send("id\n2\n", "a.csv", order=2).status is UNCHANGED


def test_known_content_under_a_new_name_loads_with_a_notice_or_is_skipped(dock):
    dock.send("id\n1\n", "a.csv")
    assert "a.csv" in dock.send("id\n1\n", "b.csv").notices[0]
    dock.use(duplicates="skip")
    twins = dock.stage("id\n1\n"), dock.stage("id\n2\n"), dock.stage("id\n2\n")
    assert dock.statuses(*twins) == [FileStatus.DUPLICATE, LOADED, FileStatus.DUPLICATE]
    assert dock.rows("id") == [(1,), (1,), (2,)]


def test_force_takes_the_place_of_that_contents_rows_only(dock):
    dock.use(mode="append")
    for number in (1, 2):
        dock.send(f"id\n{number}\n", "a.csv")
    forced = dock.stage("id\n2\n", "a.csv", force=True)
    dock.load(forced)
    assert dock.rows("id") == [(1,), (2,)]
    assert dock.rows("id, _load_id")[1] == (2, forced[0].load_id)


def test_force_without_a_mode_takes_the_place_of_the_names_rows(dock):
    dock.send("id\n1\n", "a.csv")
    dock.fill("id\n5\n")
    assert dock.send("id\n2\n", "a.csv", force=True).status is LOADED
    assert dock.rows("id") == [(2,), (5,)]


def test_a_dropped_table_takes_its_files_again_but_never_one_arrival_twice(dock):
    first = dock.stage("id\n1\n", "a.csv")
    dock.load(first)
    dock.run("DROP TABLE {t}")
    dock.fill("id\n2\n")
    assert dock.statuses(first, dock.stage("id\n1\n", "a.csv")) == [LOADED, LOADED]
    assert dock.rows("id") == [(1,), (2,)]


def test_a_refused_file_gets_one_audit_row_and_one_error_row(dock):
    refused = (
        dock.source("junk"),
        Outcome(FileStatus.REFUSED, cause="line 2: cut off", fix="Resend.", component="inspector"),
    )
    for _ in range(2):
        assert dock.load(decided=(refused,)) == [refused[1]]
    assert dock.audit("status, cause") == [("refused", "line 2: cut off")]
    assert errors(dock, "run_or_load_id", refused[0].load_id) == [
        ("feed", "inspector", f"{refused[0].file}: line 2: cut off. Resend.")
    ]
    assert dock.column_names() == []


def test_an_error_without_a_file_is_recorded_once(dock):
    error = ErrorRow(dock.table.name, "run-1", "nightly", "dbt", "it's \\ broken", datetime.now(UTC))
    for _ in range(2):
        record_errors(dock.warehouse, [error, error])
    assert errors(dock, "error_id", error.error_id) == [("nightly", "dbt", "it's \\ broken")]


def test_bad_rows_go_to_the_rejects_table(dock):
    source, staged = dock.stage("id,v\n1,a\n2,b,c\n3,d\n4,e\n", max_bad_rows=1)
    [outcome] = dock.load((source, staged))
    assert (outcome.rows, outcome.rejected_rows) == (3, 1)
    assert dock.audit("load_id, file, line, row_text", REJECTS) == [(source.load_id, source.file, 3, "2,b,c")]


def test_a_file_whose_part_is_gone_is_read_again_and_the_others_load(dock):
    files = [dock.stage(f"id\n{n}\n") for n in range(3)]
    unstage(dock.warehouse, [files[1][1]])
    assert dock.statuses(*files) == [LOADED, FileStatus.READ_AGAIN, LOADED]
    assert dock.statuses(dock.read(files[1][0])) == [LOADED]
    assert dock.rows("id") == [(0,), (1,), (2,)]


def test_a_wrong_row_count_commits_nothing(dock):
    source, staged = dock.stage("id\n1\n")
    with pytest.raises(Transient, match="1 rows reached"):
        dock.load((source, replace(staged, parts=(replace(staged.parts[0], rows=2),))))
    assert (dock.rows("id"), dock.audit()) == ([], [])


def test_only_old_parts_that_nothing_refers_to_are_orphans(dock):
    (_, kept), (_, orphan) = dock.stage("id\n1\n"), dock.stage("id\n2\n")
    hour = timedelta(hours=1)
    assert remove_orphans(dock.warehouse, set(), datetime.now(UTC) - hour) == 0
    assert set(dock.warehouse.staged_parts()) == {*kept.part_names, *orphan.part_names}
    assert remove_orphans(dock.warehouse, set(kept.part_names), datetime.now(UTC) + hour) == 1
    assert list(dock.warehouse.staged_parts()) == kept.part_names


def test_a_dead_loaders_commit_cannot_land_once_its_session_is_ended(dock):
    dock.fill("id\n1\n")
    with dock.connect() as dead:
        dead.execute("BEGIN")
        dead.execute(f"DELETE FROM {dock.name}")
        for _ in range(2):
            dock.warehouse.end_session(dead.session_id)
        with pytest.raises(Transient):
            dead.execute("COMMIT")
    assert dock.rows("id") == [(1,)]


def test_audit_rows_of_a_later_format_stop_the_load(dock):
    dock.fill("id\n1\n")
    dock.run(f"INSERT INTO {dock.warehouse.sql.table(AUDIT)} (table_name, format_version) VALUES ('{dock.table}', 2)")
    with pytest.raises(SetupFault, match="Upgrade"):
        dock.send("id\n2\n")

"""Content loads once, whatever name or packing it comes under."""

import gzip
import hashlib
import io
import zipfile

import pytest
from tests.loading.harness import feed_order

from snowdock.loading.audit import AUDIT
from snowdock.loading.model import FileStatus, ReasonCode
from snowdock.loading.staging import unstage

LOADED, UNCHANGED, DUPLICATE = FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.DUPLICATE
WAITING, SUPERSEDED = FileStatus.WAITING, FileStatus.SUPERSEDED
ONE, TWO, THREE = (f"id\n{n}\n" for n in (1, 2, 3))
each_mode = pytest.mark.parametrize("mode", [None, "append", "replace-file"])


def ids(harness):
    return [n for (n,) in harness.rows("id")]


def of_day(harness, text, day, name="x.csv", sent=None, **flags):
    key = f"day{day}/{name}"
    return harness.stage(text, key, order=feed_order(key, sent=sent or day, dated=day), dated=True, **flags)


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return packed.getvalue()


def as_the_release_audited(harness):
    harness.run(
        f"UPDATE {harness.warehouse.sql.table(AUDIT)} SET decisions = '{{}}' WHERE table_name = '{harness.table}'"
    )


@each_mode
def test_known_content_is_skipped_with_one_notice_unless_the_feed_has_answered(harness, mode):
    harness.use(mode=mode)
    harness.send(ONE, "a.csv")
    first, again = harness.send(ONE, "b.csv"), harness.send(ONE, "b.csv")
    assert (first.status, "a.csv" in first.notices[0], again.status, again.notices) == (DUPLICATE, True, DUPLICATE, ())
    harness.use(mode=mode, duplicates="skip")
    assert [(o.status, o.notices) for o in harness.load(harness.stage(ONE))] == [(DUPLICATE, ())]
    assert ids(harness) == [1]
    harness.use(mode=mode, duplicates="load")
    assert [(o.status, o.notices) for o in harness.load(harness.stage(ONE))] == [(LOADED, ())]
    assert ids(harness) == [1, 1]


def test_files_with_no_rows_are_no_duplicates(harness):
    assert harness.statuses(harness.stage("id\n"), harness.stage("id\n")) == [LOADED, LOADED]


def test_content_is_compared_unpacked(harness):
    harness.use(mode="append")
    once = gzip.compress(ONE.encode(), mtime=1)
    harness.send(once, "a.csv.gz")
    assert harness.audit("sha256") == [(hashlib.sha256(once).hexdigest(),)]
    assert harness.send(gzip.compress(ONE.encode(), mtime=2), "a.csv.gz").status is UNCHANGED
    assert [harness.send(same).status for same in (ONE, gzip.compress(once), zipped(a=ONE))] == [DUPLICATE] * 3
    assert harness.send(zipped(a=TWO, b=THREE)).status is LOADED
    assert harness.send(zipped(x=THREE, y=TWO)).status is DUPLICATE
    assert ids(harness) == [1, 2, 3]


@each_mode
def test_another_days_content_waits_for_an_answer(harness, mode):
    harness.use(mode=mode)
    harness.load(of_day(harness, ONE, 1))
    tuesday = of_day(harness, ONE, 2)
    question, other = harness.load(tuesday, of_day(harness, TWO, 3))
    assert (question.reason, other.status) == (ReasonCode.KNOWN_CONTENT_OF_ANOTHER_DAY, LOADED)
    assert all(words in question.message for words in ("day1/x.csv", "duplicates: load", "duplicates: skip"))
    assert harness.statuses(of_day(harness, ONE, 2, accepted=True)) == [LOADED]
    assert harness.statuses(of_day(harness, ONE, 2, "y.csv"), of_day(harness, ONE, 1, "y.csv")) == [DUPLICATE] * 2
    assert harness.statuses(of_day(harness, ONE, 2, sent=9, force=True)) == [LOADED]
    assert ids(harness) == [1, 1, 2]


@pytest.mark.parametrize("mode", [None, "replace-file"])
@pytest.mark.parametrize("duplicates", [None, "skip"])
def test_the_right_file_after_a_stale_resend_leaves_the_other_day_alone(harness, mode, duplicates):
    harness.use(mode=mode, duplicates=duplicates)
    harness.load(of_day(harness, ONE, 1))
    stale = of_day(harness, ONE, 2)
    assert harness.statuses(stale) == [DUPLICATE if duplicates else WAITING]
    assert harness.statuses(stale, of_day(harness, TWO, 2, sent=2.5)) == [
        DUPLICATE if duplicates else SUPERSEDED,
        LOADED,
    ]
    assert ids(harness) == [1, 2]


def test_corrections_under_either_name_replace_the_same_rows(harness):
    harness.use(mode="replace-file")
    harness.send(ONE, "a.csv")
    harness.send(ONE, "b.csv")
    harness.send(ONE, "c.csv")
    for number, name in enumerate(["b.csv", "a.csv", "c.csv", "b.csv"], start=2):
        harness.send(f"id\n{number}\n", name)
        assert harness.rows("id, _source_file") == [(number, f"s3://inbox/{name}")]


def test_a_correction_under_a_duplicates_name_waits_for_a_mode(harness):
    harness.send(ONE, "a.csv")
    harness.send(ONE, "b.csv")
    correction = harness.stage(TWO, "b.csv")
    [waiting] = harness.load(correction)
    assert (waiting.reason, "a.csv" in waiting.cause) == (ReasonCode.MODE_NEEDED, True)
    harness.use(mode="replace-file")
    harness.load(correction)
    assert ids(harness) == [2]


def test_a_duplicate_does_not_undo_the_correction_of_its_original(harness):
    harness.use(mode="replace-file")
    harness.send(ONE, "a.csv")
    harness.send(ONE, "b.csv")
    assert "b.csv" in harness.send(TWO, "a.csv").notices[0]
    assert [harness.send(ONE, "b.csv", force=force).status for force in (False, True)] == [DUPLICATE] * 2
    assert ids(harness) == [2]
    assert harness.send(ONE, "c.csv").status is LOADED
    assert ids(harness) == [1, 2]


def test_two_files_that_were_mixed_up_can_be_corrected(harness):
    harness.use(mode="replace-file")
    for text, name in ((ONE, "east.csv"), (TWO, "west.csv"), (TWO, "east.csv"), (ONE, "west.csv")):
        harness.send(text, name)
    assert harness.rows("id, _source_file") == [(1, "s3://inbox/west.csv"), (2, "s3://inbox/east.csv")]


@pytest.mark.parametrize(
    ("before", "after", "rows"), [("append", "replace-file", [1, 2]), ("replace-file", "append", [1, 2])]
)
def test_what_the_table_holds_is_still_known_after_a_change_of_mode(harness, before, after, rows):
    harness.use(mode=before)
    harness.send(ONE, "a.csv")
    harness.send(TWO, "a.csv")
    harness.use(mode=after)
    harness.send(ONE, "b.csv")
    assert ids(harness) == rows


def test_audit_rows_that_name_no_original_and_no_unpacked_content_still_count(harness):
    packed = gzip.compress(ONE.encode())
    harness.send(packed, "a.gz")
    harness.send(packed, "b.gz")
    as_the_release_audited(harness)
    harness.use(mode="replace-file")
    assert harness.send(packed, "c.gz").status is DUPLICATE
    harness.send(TWO, "b.gz")
    assert ids(harness) == [2]


@pytest.mark.parametrize("drop", [False, True])
def test_force_reloads_files_that_had_loaded_the_same_content_side_by_side(harness, drop):
    harness.use(duplicates="load")
    harness.load(of_day(harness, ONE, 1), of_day(harness, ONE, 2))
    harness.use()
    harness.load(of_day(harness, ONE, 1, "copy.csv"))
    if drop:
        harness.run("DROP TABLE {t}")
    for day, name in ((2, "x.csv"), (1, "copy.csv"), (1, "x.csv")):
        assert harness.statuses(of_day(harness, ONE, day, name, sent=5, force=True)) != [WAITING]
    assert ids(harness) == [1, 1]


def test_force_after_a_drop_does_not_double_what_another_name_has_loaded_since(harness):
    harness.send(ONE, "a.csv")
    harness.run("DROP TABLE {t}")
    harness.send(ONE, "b.csv")
    assert harness.send(ONE, "a.csv", force=True).status is DUPLICATE


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_force_after_a_drop_does_not_bring_back_what_was_corrected(harness, names):
    harness.use(mode="replace-file")
    for text, name in ((ONE, "a"), (ONE, "b"), (TWO, "b")):
        harness.send(text, name)
    harness.run("DROP TABLE {t}")
    for name in names:
        harness.send({"a": ONE, "b": TWO}[name], name, force=True)
    assert ids(harness) == [2]
    harness.send(THREE, "a", force=True)
    assert ids(harness) == [3]


def test_a_copy_waits_while_its_original_is_read_again(harness):
    original, copy = harness.stage(ONE, "a.csv"), harness.stage(ONE, "b.csv")
    unstage(harness.warehouse, [original[1]])
    assert harness.statuses(original, copy) == [FileStatus.READ_AGAIN, FileStatus.HELD]
    assert harness.statuses(harness.read(original[0]), copy) == [LOADED, DUPLICATE]


@pytest.mark.parametrize(("any_case", "rows"), [(True, [2, 3]), (False, [1, 2, 3])])
def test_a_fixed_name_in_another_letter_case_is_the_same_file(harness, any_case, rows):
    harness.use(mode="replace-file")
    for text, name in ((ONE, "in/Orders.CSV"), (THREE, "IN/orders.csv"), (TWO, "in/orders.csv")):
        harness.send(text, name, any_case=any_case)
    assert ids(harness) == rows


@each_mode
def test_a_withdrawn_file_counts_as_never_loaded(harness, mode):
    harness.use(mode=mode)
    harness.load(harness.stage(ONE, "a.csv"), harness.stage(ONE, "copy.csv"), harness.stage(TWO, "b.csv"))
    [withdrawn] = harness.load(harness.withdrawal("a.csv"))
    assert (withdrawn.status, "copy.csv" in withdrawn.notices[0], ids(harness)) == (LOADED, True, [2])
    assert harness.statuses(harness.stage(THREE, "a.csv"), harness.stage(ONE, "copy.csv")) == [LOADED, LOADED]
    assert ids(harness) == [1, 2, 3]


@each_mode
@pytest.mark.parametrize(("new_name", "any_case"), [("b.csv", False), ("A.csv", True)])
def test_a_renamed_file_keeps_its_rows(harness, mode, new_name, any_case):
    harness.use(mode=mode)
    harness.send(ONE, "a.csv", any_case=any_case)
    harness.load(harness.stage(ONE, new_name, any_case=any_case), harness.withdrawal("a.csv", any_case=any_case))
    assert ids(harness) == [1]
    harness.load(harness.withdrawal(new_name, any_case=any_case))
    assert ids(harness) == []


def test_a_withdrawal_ends_the_wait_for_a_mode(harness):
    harness.send(ONE, "a.csv")
    changed = harness.stage(TWO, "a.csv")
    assert harness.statuses(changed) == [WAITING]
    assert harness.statuses(changed, harness.withdrawal("a.csv")) == [SUPERSEDED, LOADED]
    assert ids(harness) == []


def test_a_withdrawal_waits_with_the_rest_of_its_delivery(harness):
    harness.send(ONE, "a.csv")
    new = harness.stage(TWO, delivery="mon")
    unstage(harness.warehouse, [new[1]])
    assert harness.statuses(harness.withdrawal("a.csv", delivery="mon"), new) == [
        FileStatus.HELD,
        FileStatus.READ_AGAIN,
    ]
    assert ids(harness) == [1]


def test_under_replace_a_withdrawal_is_a_file_with_no_rows(harness):
    harness.use(mode="replace")
    harness.send(ONE, "a.csv")
    assert harness.statuses(harness.withdrawal("a.csv")) == [FileStatus.REFUSED]
    harness.use(mode="replace", allow_empty=True)
    assert (harness.statuses(harness.withdrawal("a.csv")), ids(harness)) == ([LOADED], [])


def test_duplicates_load_parts_two_files_that_were_once_alike(harness):
    harness.use(mode="replace-file")
    for name, value in [("north.csv", 0), ("south.csv", 0), ("south.csv", 20)]:
        harness.send(f"id\n{value}\n", name)
    harness.use(mode="replace-file", duplicates="load")
    harness.send("id\n10\n", "north.csv")
    assert harness.rows("id") == [(10,), (20,)]


def test_a_correction_removes_the_rows_of_every_spelling_that_loaded_as_a_file_of_its_own(harness):
    harness.use(mode="replace-file")
    harness.send("id\n1\n", "orders.csv")
    harness.send("id\n2\n", "Orders.CSV")
    harness.send("id\n3\n", "Orders.CSV", any_case=True)
    assert harness.rows("id") == [(3,)]

import pytest

from snowdock.errors import Refused, UsageError
from snowdock.loading.model import FileStatus
from snowdock.loading.rules import LoadRules
from snowdock.loading.staging import unstage

LOADED, UNCHANGED, SUPERSEDED, HELD = FileStatus.LOADED, FileStatus.UNCHANGED, FileStatus.SUPERSEDED, FileStatus.HELD


def test_replace_file_corrects_only_that_files_rows(harness):
    harness.use(mode="replace-file")
    harness.send("id\n1\n2\n", "a.csv")
    harness.send("id\n7\n", "b.csv")
    assert harness.statuses(harness.stage("id\n3\n", "a.csv"), harness.stage("id\n4\n", "a.csv")) == [
        SUPERSEDED,
        LOADED,
    ]
    assert harness.rows("id") == [(4,), (7,)]
    empty = harness.send("id\n", "b.csv")
    assert (empty.status, "allow_empty" in empty.fix) == (FileStatus.REFUSED, True)
    assert harness.send("id\n", "new.csv").status is LOADED
    assert harness.rows("id") == [(4,), (7,)]
    harness.use(mode="replace-file", allow_empty=True)
    harness.send("id\n", "b.csv")
    assert harness.rows("id") == [(4,)]


@pytest.mark.parametrize("rules", [{"mode": "replace-file"}, {"mode": "replace"}, {"mode": "merge", "key": "id"}])
def test_a_late_version_does_not_overwrite_a_newer_one_that_was_unchanged(harness, rules):
    harness.use(**rules)
    harness.send("id,v\n1,kept\n", "a.csv", order=1)
    assert harness.send("id,v\n1,kept\n", "a.csv", order=3).status is UNCHANGED
    harness.send("id,v\n1,stale\n", "a.csv", order=2)
    assert harness.rows("v") == [("kept",)]


def test_replace_keeps_the_newest_file_whatever_order_they_load_in(harness):
    harness.use(mode="replace")
    assert harness.statuses(harness.stage("id\n5\n", order=5), harness.stage("id\n4\n", order=4)) == [
        LOADED,
        SUPERSEDED,
    ]
    assert harness.send("id\n3\n", order=3, force=True).status is SUPERSEDED
    assert harness.rows("id") == [(5,)]


def test_replace_loads_an_earlier_file_again_when_it_is_resent(harness):
    harness.use(mode="replace")
    for name, number in (("a.csv", 1), ("b.csv", 2), ("a.csv", 1)):
        assert harness.send(f"id\n{number}\n", name).status is LOADED
    assert harness.rows("id") == [(1,)]


def test_a_change_of_mode_sees_what_the_table_really_holds(harness):
    harness.send("id\n1\n", "a.csv")
    harness.send("id\n2\n", "b.csv")
    harness.use(mode="replace")
    assert harness.send("id\n2\n", "b.csv").status is LOADED
    harness.use(mode="append")
    assert harness.send("id\n1\n", "a.csv").status is LOADED
    assert harness.rows("id") == [(1,), (2,)]


def test_an_empty_export_replaces_nothing_unless_allowed(harness):
    harness.use(mode="replace")
    assert harness.statuses(harness.stage("id\n1\n"), harness.stage("id\n")) == [LOADED, FileStatus.REFUSED]
    assert harness.rows("id") == [(1,)]
    harness.use(mode="replace", allow_empty=True)
    assert harness.send("id\n").status is LOADED
    assert harness.rows("id") == []


def test_a_delivery_replaces_the_table_with_all_of_its_files(harness):
    harness.use(mode="replace")

    def deliver(delivery, **contents):
        return harness.statuses(*(harness.stage(f"id\n{n}\n", name, delivery=delivery) for name, n in contents.items()))

    assert deliver("mon", east=1, west=2) == [LOADED, LOADED]
    assert deliver("tue", east=1, west=2) == [UNCHANGED, UNCHANGED]
    assert deliver("wed", east=1, west=3) == [LOADED, LOADED]
    assert harness.rows("id") == [(1,), (3,)]


def test_replace_with_a_late_file_keeps_the_rows_of_siblings_that_have_already_loaded(harness):
    harness.use(mode="replace")
    early = harness.stage("id\n1\n", delivery="mon")
    harness.load(early)
    assert harness.statuses(early, harness.stage("id\n2\n", delivery="mon")) == [LOADED, LOADED]
    assert harness.rows("id") == [(1,), (2,)]
    assert len(harness.audit()) == 2


def test_a_delivery_loads_whole_or_not_at_all(harness):
    first, second = (harness.stage(f"id\n{n}\n", delivery="mon") for n in (1, 2))
    unstage(harness.warehouse, [second[1]])
    assert harness.statuses(first, second, harness.stage("id\n9\n")) == [HELD, FileStatus.READ_AGAIN, LOADED]
    assert harness.rows("id") == [(9,)]
    assert harness.statuses(first, harness.read(second[0])) == [LOADED, LOADED]


def test_replace_takes_the_last_whole_delivery_when_a_part_of_the_newest_cannot_load(harness):
    harness.use(mode="replace")
    monday = harness.stage("id\n1\n", delivery="mon")
    first, second = (harness.stage(f"id\n{n}\n", delivery="tue") for n in (2, 3))
    unstage(harness.warehouse, [second[1]])
    assert harness.statuses(monday, first, second) == [LOADED, HELD, FileStatus.READ_AGAIN]
    assert harness.rows("id") == [(1,)]


def test_siblings_that_disagree_on_a_type_load_after_being_read_again(harness):
    files = [harness.stage(f"id,code\n1,{code}\n", delivery="mon") for code in ("4100", "0042")]
    for _ in range(3):
        statuses = harness.statuses(*files)
        files = [harness.read(f[0]) if s is FileStatus.READ_AGAIN else f for f, s in zip(files, statuses, strict=True)]
    assert statuses == [LOADED, LOADED]
    assert harness.rows("code") == [("0042",), ("4100",)]


def test_merge_takes_the_last_row_of_the_newest_file(harness):
    harness.use(mode="merge", key=("Depot", "Item No"))
    header = "depot,item_no,state\n"
    harness.load(harness.stage(header + "x,1,a\nx,1,b\ny,1,a\n", order=2), harness.stage(header + "y,1,c\n", order=3))
    harness.send(header + "x,1,old\nx,2,only\n", order=1)
    assert harness.rows("depot, item_no, state, _source_row") == [
        ("x", 1, "b", 2),
        ("x", 2, "only", 2),
        ("y", 1, "c", 1),
    ]


def test_merge_by_a_column_prefers_its_greatest_value_and_then_the_newer_row(harness):
    harness.use(mode="merge", key="id", order_by="rev")
    harness.send("id,rev,v\n1,10,a\n1,9,b\n2,1,a\n3,,a\n4,5,a\n", order=2)
    harness.send("id,rev,v\n1,2,c\n2,1,c\n3,1,c\n4,,c\n", order=3)
    harness.send("id,rev,v\n2,1,d\n4,6,d\n", order=1)
    assert harness.rows("id, v") == [(1, "a"), (2, "c"), (3, "c"), (4, "d")]


def test_merge_keeps_a_column_that_the_file_lacks_and_clears_one_that_it_leaves_empty(harness):
    harness.use(mode="merge", key="id")
    harness.load(harness.stage("id,a,b\n1,p,q\n"), harness.stage("id,b\n1,r\n"), harness.stage("id,a\n1,s\n"))
    assert harness.rows("id, a, b") == [(1, "s", "r")]
    harness.fill("id,a\n1,\n")
    assert harness.rows("id, a, b") == [(1, None, "r")]


def test_merge_orders_by_text_only_where_that_is_declared(harness):
    harness.use(mode="merge", key="id", order_by="at")
    text = "id,at,v\n1,02/01/2031,new\n1,03/12/2030,old\n"
    assert harness.send(text).status is FileStatus.REFUSED
    harness.send(text, columns={"at": "text"})
    assert harness.rows("id, v") == [(1, "old")]


def test_merge_refuses_a_null_key_and_a_missing_order_by_column(harness):
    harness.use(mode="merge", key="id", order_by="rev")
    with pytest.raises(Refused, match="line 3"):
        harness.stage("id,rev\n1,1\n,2\n")
    outcome = harness.send("id,v\n1,1\n")
    assert (outcome.status, '"rev"' in outcome.cause) == (FileStatus.REFUSED, True)


@pytest.mark.parametrize(
    ("rules", "option"),
    [
        ({"mode": "upsert"}, "mode"),
        ({"mode": "merge"}, "key"),
        ({"key": "id"}, "key"),
        ({"mode": "append", "order_by": "x"}, "order_by"),
        ({"allow_empty": True}, "allow_empty"),
        ({"duplicates": "drop"}, "duplicates"),
        ({"mode": "merge", "key": "id", "duplicates": "skip"}, "duplicates"),
        ({"mode": "replace", "days_ahead": -1}, "days_ahead"),
        ({"mode": "replace", "days_ahead": "4"}, "days_ahead"),
    ],
)
def test_rules_that_make_no_sense_name_their_option(rules, option):
    with pytest.raises(UsageError, match=f"^{option}: "):
        LoadRules(**rules)


def test_merge_updates_each_row_of_a_key_that_was_appended_twice(harness):
    harness.fill("id,v,w\n1,a,first\n1,b,second\n2,c,third\n")
    harness.use(mode="merge", key=("id",))
    harness.fill("id,v\n1,new\n3,added\n")
    assert harness.rows("id, w, v") == [
        (1, "first", "new"),
        (1, "second", "new"),
        (2, "third", "c"),
        (3, None, "added"),
    ]

"""Seeded random tests of which rows are data. A failure names its seed, which reproduces it."""

import random
import re
from collections import Counter

import pytest
from tests.reading.reports import ordinary
from tests.reading.support import advised, table

from snowdock.errors import Refused


def read_or_refusal(text, **options):
    try:
        return table(text, **options)
    except Refused as refusal:
        return refusal


def assert_ordinary_table_needs_no_option(seed):
    report = ordinary(random.Random(seed))
    result = table(report.text())
    assert report.is_loaded_as(result), seed
    assert [notice for notice in result.reading.notices if not notice.startswith("The column")] == [], seed


@pytest.mark.parametrize("seed", range(60))
def test_an_ordinary_table_loads_with_no_refusal_and_no_notice_about_layout(seed):
    assert_ordinary_table_needs_no_option(seed)


@pytest.mark.slow
def test_a_thousand_ordinary_tables_do():
    for seed in range(1000):
        assert_ordinary_table_needs_no_option(seed)


LOOKALIKES = ["Total Recall", "All Blacks", "Totally Nuts", "END", "T", "H", "Sum 41", "Average", "(none)", "[draft]"]
LOOKALIKES += ["Max", "Count", "Notes", "Source", "trailer", "Total", "", "Grand Canal", "Page", "rows", "Z"]


@pytest.mark.parametrize("seed", range(120))
def test_awkward_first_and_last_records_are_never_lost(seed):
    rng = random.Random(seed)
    labels = [rng.choice(["town", "depot", "state", "grade"]), *rng.sample(["guest", "day"], rng.choice([0, 0, 1]))]
    report = ordinary(
        rng, labels=labels, amounts=rng.choice([["nights"], ["nights", "units"]]), nulls=0, rows=rng.randrange(2, 9)
    )
    for position in rng.choice([[0], [-1], [0, -1]]):
        row, others = report.rows[position], [row for row in report.rows if row is not report.rows[position]]
        row[0], column = rng.choice(LOOKALIKES), report.names.index("nights")
        # A row that is called Total and adds up is a total, by anyone's reading.
        if row[0] == "Total":
            row[column] = "99"
        elif (chance := rng.choice(["sum", "sequence", "brackets", None])) == "sum":
            row[column] = str(sum(int(other[column]) for other in others if other[column].isdigit()))
        elif chance == "sequence":
            for n, other in enumerate(report.rows):
                other[column] = str(n) if other[0] != "Total" else "99"
        elif chance == "brackets":
            row[column] = "(none)"
    result = read_or_refusal(report.text())
    if isinstance(result, Refused):
        result = table(report.text(), **advised(result, "If it is data"))
    assert report.is_loaded_as(result)


@pytest.mark.parametrize("seed", range(60))
def test_a_real_total_never_loads_and_no_advice_to_skip_it_loads_one(seed):
    rng = random.Random(seed)
    labels = [rng.choice(["town", "depot", "id", "day"]), *rng.sample(["guest", "code"], rng.choice([0, 0, 1, 2]))]
    amounts = ["price", *rng.sample(["units", "change", "people"], rng.randrange(3))]
    report = ordinary(rng, labels=labels, amounts=amounts, nulls=0, rows=rng.choice([4, 7, 30, 700, 9000]))
    label = rng.choice(["Total", "TOTAL", "Grand total", "Total:", "Summe", "Итого", "", "Yhteensä", "All depots"])
    rows, place = report.rows, rng.choice(["last", "first", "both", "groups", "groups and last", "one group"])
    if place in ("last", "first", "both"):
        total = [report.total(label)]
        rows = total * (place != "last") + rows + total * (place != "first")
    else:
        half = len(rows) // 2
        label = rng.choice(["Subtotal", "Total", "North total", "TOTAL SOUTH", *([""] if place != "one group" else [])])
        first, second = ([*group, report.total(label, group)] for group in (rows[:half], rows[half:]))
        rows = first + second[: -1 if place == "one group" else None] + [report.total("Total")] * ("last" in place)
    result = read_or_refusal(report.text(rows))
    if isinstance(result, Refused):
        assert re.search("total|sums", result.cause)
        if "To skip it" not in result.fix:
            return
        result = table(report.text(rows), **advised(result, "To skip it"))
    assert report.is_loaded_as(result)


CELLS = ["", "", "H", "D", "T", "TRL", "Total", "All", "END", "Note: a b", "(1)", "-", "--", "kg", "name", "Ida", "00"]
CELLS += [
    "99",
    "0",
    "1",
    "2",
    "3",
    "2030",
    "1.50",
    "-7,5",
    "$(4)",
    "10:30",
    "2030-05-01",
    "9" * 40,
    '"',
    "\\",
    "#",
    "a b c d.",
]


@pytest.mark.parametrize("seed", range(150))
def test_any_jumble_of_rows_is_read_or_refused_with_a_fix(seed):
    rng = random.Random(seed)
    width, separator = rng.randrange(1, 5), rng.choice(",;|")
    rows = [rng.choices(CELLS, k=rng.choice([width] * 4 + [0, 1, 2])) for _ in range(rng.randrange(1, 8))]
    choices = {
        "header_rows": rng.randrange(3),
        "skip_footer": 1,
        "short_rows": "pad",
        "max_bad_rows": 5,
        "widths": (1, 2),
    }
    options = dict(rng.sample(sorted(choices.items()), rng.choice([0, 0, 1, 2])))
    text = "".join(separator.join(cells) + "\n" for cells in rows)
    result = read_or_refusal(text, **options)
    assert result.fix if isinstance(result, Refused) else len(result.rows) <= len(rows)


def untidy(rng, report):
    """The text, and the number of its lines of each kind."""
    kinds, lines = Counter(), []

    def add(kind, *rows):
        for cells in rows:
            lines.append(report.line(cells) if cells else report.line_end)
            kinds[kind] += lines[-1].count("\n")

    def pad(*cells):
        return [*cells, *[""] * (len(report.names) - len(cells)) * is_padded]

    is_padded = rng.random() < 0.5
    for _ in range(rng.randrange(3)):
        add("title", pad(*rng.choice([["Stays by town"], ["Made:", "2030-05-01"], ["Pierside Hotels of the North"]])))
        add("blank", *[[]] * rng.randrange(3))
    add("header", report.names)
    for n, row in enumerate(report.rows):
        add("loaded", row)
        if n < len(report.rows) - 1 and rng.random() < 2 / len(report.rows):
            kind, cells = rng.choice([("blank", []), ("blank", pad("", "")), ("repeated_header", report.names)])
            add(kind, cells)
        if 0 < n < len(report.rows) - 1 and rng.random() < 1 / len(report.rows):
            add("rejected", [*row, "too long"])
    if ending := rng.choice([None, "totals", "trailer"]):
        count = len(report.rows) + sum(line.rstrip().rstrip('"').endswith("too long") for line in lines)
        add(ending, report.total("Total") if ending == "totals" else ["TRAILER", str(count)])
    for _ in range(rng.randrange(3)):
        add("blank", *[[]] * rng.randrange(1, 3))
        add("footnote", pad(rng.choice(["Source: the front desk", "* late arrivals are missing", "Page 1 of 1"])))
    add("blank", *[[]] * rng.randrange(3))
    return "".join(lines), +kinds


@pytest.mark.parametrize("seed", range(60))
def test_every_line_is_accounted_for(seed):
    rng = random.Random(seed)
    labels = [*rng.sample(["id", "town", "day", "code"], 2)]
    report = ordinary(rng, labels=labels, amounts=["price"], nulls=0, rows=rng.choice([4, 9, 40, 500, 20_000]))
    text, kinds = untidy(rng, report)
    result = table(text, max_bad_rows=20)
    reading = result.reading
    assert report.is_loaded_as(result)
    found = Counter(header=len(reading.decisions["header_lines"]), loaded=reading.rows, rejected=reading.bad_rows)
    assert found + Counter(reading.decisions.get("skipped_rows")) == kinds
    assert kinds.total() == text.count("\n")

"""Small files of one layout are read together. The result must be the same as reading each alone."""

import duckdb
import pytest

import snowdock
from snowdock.api import NotLoaded
from snowdock.loading import local_files
from snowdock.reading.small_files import JoinedFiles

HEADER = "shop,sold,price,due\n"


def usual(n):
    return HEADER + "".join(f"Pier {n},{row + 1},{row}.25,27/06/2030\n" for row in range(3 + n))


# For each case, the odd file's content, and whether the files are still read together.
ODD = {
    "nothing odd": (usual(1), True),
    "no last line end": (usual(1).rstrip(), True),
    "dates that are ambiguous alone": (HEADER + "Quay,1,1.50,01/02/2030\n", True),
    "totals": (usual(0) + "Total,6,3.75,\n", True),
    "totals above a note": (usual(0) + "Total,6,3.75,\nSource: the till,,,\n", True),
    "totals under another name": (usual(2) + "Insgesamt,15,11.25,\n", True),
    "a subtotal": (usual(2) + "Subtotal,15,11.25,\n" + usual(1)[len(HEADER) :], True),
    "header alone": (HEADER, True),
    "another order": ("sold,shop,price,due\n1,Quay,1.25,27/06/2030\n", True),
    "cut short": (usual(1) + "Quay,1", False),
    "open quote": (usual(1) + 'Quay,1,1.25,"27/06/2030\n', False),
    "footnote": (usual(1) + "\nSource: the till,,,\n", True),
    "two lines in a cell": (usual(1) + '"Old\nQuay",1,1.25,27/06/2030\n' + usual(0)[len(HEADER) :], False),
    "a word for a number": (usual(1) + "Quay,many,1.25,27/06/2030\n", False),
    "more decimal places": (usual(1) + "Quay,1,1.2567,27/06/2030\n", False),
    "month first": (HEADER + "Quay,1,1.25,06/27/2030\n", False),
    "another encoding": ((HEADER + "Café Müller,1,1.25,27/06/2030\n").encode("cp1252"), False),
}


def outcome(paths, db):
    try:
        results = snowdock.load(paths, table="t", db=db)
    except NotLoaded as error:
        results = error.results
    with duckdb.connect(db) as connection:
        rows = connection.execute(
            "SELECT t.* EXCLUDE (_load_id, _loaded_at), file FROM main.t JOIN snowdock.audit ON load_id = _load_id "
            "ORDER BY _source_file, _source_row"
        ).fetchall()
    return [(result.status, result.rows, result.message) for result in results], rows


@pytest.mark.parametrize(("odd", "joined"), ODD.values(), ids=ODD)
def test_one_odd_file_among_many(tmp_path, monkeypatch, odd, joined):
    paths = [tmp_path / f"day's {n}.csv" for n in range(10)]
    for n, path in enumerate(paths):
        content = odd if n == 4 else usual(n)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    split, splits = JoinedFiles.split, []
    monkeypatch.setattr(JoinedFiles, "split", lambda *given: splits.append(1) or split(*given))
    together = outcome(paths, tmp_path / "together.duckdb")
    assert bool(splits) == joined
    monkeypatch.setattr(local_files, "MIN_GROUP_FILES", len(paths) + 1)
    assert together == outcome(paths, tmp_path / "alone.duckdb")

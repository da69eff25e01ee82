"""docs/architecture.md agrees with the code."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest
from tests.manual.test_imports import LIBRARY, imports_by_package
from tests.upgrade.test_migrations import ITEMS, opened
from tests.world.records import record_kinds

from snowdock.ledger.deliveries import DELIVERY_MOVES
from snowdock.ledger.migrations import FORMAT_VERSION
from snowdock.loading.file_state import FILE_MOVES

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "architecture.md").read_text()
KEY_ROWS = re.findall(r"^\| `(\w+)`[^|]*\| `(\w+)\.py` \| `([^`]+)` \| `([^`]+)` \|", PAGE, re.MULTILINE)


def classes(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef):
                yield path.relative_to(LIBRARY), node


def fits(form, key):
    pieces = re.split(r"h\(\w+\)|[A-Z_]{2,}", form)
    return re.fullmatch(".+".join(map(re.escape, pieces)), key)


@pytest.mark.parametrize(("number", "moves"), [(0, FILE_MOVES), (1, DELIVERY_MOVES)], ids=["file", "delivery"])
def test_a_state_diagram_shows_exactly_the_allowed_moves(number, moves):
    diagram = re.findall(r"```mermaid\n(.*?)```", PAGE, re.DOTALL)[number]
    assert set(re.findall(r"(\w+) --> (\w+)", diagram)) == {(old, new) for old in moves for new in moves[old]}


def test_the_table_of_keys_has_every_record_under_its_module():
    listed = {(name, f"snowdock.ledger.{module}") for name, module, _, _ in KEY_ROWS}
    assert listed == {(kind.__name__, kind.__module__) for kind in record_kinds()}
    assert f'{{"format": {FORMAT_VERSION},' in PAGE


def test_stored_records_have_the_keys_that_the_table_gives():
    for item in ITEMS:
        [record] = opened(item)
        forms = [(partition, sort) for name, _, partition, sort in KEY_ROWS if name == type(record).__name__]
        assert any(all(map(fits, form, item.address)) for form in forms), item.address


def test_no_record_is_defined_outside_the_ledger():
    records = {"Record", *(kind.__name__ for kind in record_kinds())}
    defined_in = {path.parts[0] for path, node in classes(LIBRARY) if records & set(map(ast.unparse, node.bases))}
    assert defined_in == {"ledger"}


def test_no_two_classes_of_the_product_share_a_name():
    names = Counter(node.name for path, node in classes(LIBRARY) if path.parts[0] != "localstack")
    assert [name for name, count in names.items() if count > 1] == []


def test_each_package_imports_only_from_those_above_it_in_the_table():
    order = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", PAGE, re.MULTILINE)
    assert set(order) >= {path.parent.name for path in LIBRARY.glob("*/__init__.py")}
    for position, package in enumerate(order):
        assert not imports_by_package()[package] & set(order[position:]), package


@pytest.mark.parametrize("page", ["architecture.md", "development.md"])
def test_each_module_that_a_page_names_exists(page):
    named = re.findall(r"`([a-z_]+/[a-z_/]*(?:\.py)?)`", (DOCS / page).read_text())
    folders = (LIBRARY, LIBRARY / "reading", LIBRARY / "loading", DOCS.parent)
    assert named and [name for name in named if not any((folder / name).exists() for folder in folders)] == []

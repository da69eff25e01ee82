"""Imports follow the flow, and no function pays for what it does not use."""

import ast
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import snowdock

LIBRARY = Path(snowdock.__file__).parent


@cache
def imports_by_package():
    graph = {}
    for path in LIBRARY.rglob("*.py"):
        package = path.relative_to(LIBRARY).parts[0].removesuffix(".py")
        modules = [node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        assert not [module for module in modules if module.startswith("snowdock_")], path
        graph.setdefault(package, set()).update(m.split(".")[1] for m in modules if m.startswith("snowdock."))
        graph[package].discard(package)
    return graph


def test_packages_import_in_one_direction_and_reading_stands_alone():
    graph = imports_by_package()
    TopologicalSorter(graph).prepare()  # raises on a cycle
    assert graph["reading"] <= {"columns", "errors", "chunks", "digest"}


@pytest.mark.parametrize("function", ["inspector", "loader", "handshake", "lookback", "launcher", "notifier"])
def test_a_function_starts_without_the_heavy_libraries(function):
    program = f"import sys, snowdock_functions.{function}.handler; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "snowdock.runtime.handler" in loaded
    assert not loaded & {"duckdb", "snowflake.connector", "psycopg", "pymysql", "oracledb"}

"""A format is one module and one entry in the registry."""

import sys
from importlib import import_module
from types import SimpleNamespace

import pytest
from tests.reading.support import refusal, table

from snowdock.reading.formats import detect, registry
from snowdock.reading.formats.registry import FORMATS, Format
from snowdock.reading.grid import GridField
from snowdock.reading.options import CHOICES
from snowdock.reading.spool import SpooledGrid


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
def test_each_format_has_a_module_that_reads_grids(format):
    assert callable(import_module(f"snowdock.reading.formats.{format.module}").read_grids)


def test_the_format_option_offers_every_format_that_no_other_option_selects():
    assert CHOICES["format"] == tuple(format.name for format in FORMATS if not format.selected_by)
    assert "fixed-width" not in CHOICES["format"]


def read_one_number(source, context):
    grid = SpooledGrid(context)
    grid.fields = [GridField("n", ["7"])]
    grid.spool.add({"c0": ["7"]})
    grid.lines.append(1)
    return [grid]


@pytest.mark.parametrize(
    ("format", "data"),
    [
        (Format("new", "new", magic=rb"Obj\x01"), b"Obj\x01\0"),
        (Format("new", "new", sniff=lambda head, name, options: head.startswith(b"<?xml")), b"<?xml version='1.0'?>"),
    ],
    ids=["binary", "text"],
)
def test_a_new_entry_is_detected_in_a_file_that_was_unsupported(format, data, monkeypatch):
    assert "not a table" in refusal(data).cause
    monkeypatch.setitem(sys.modules, "snowdock.reading.formats.new", SimpleNamespace(read_grids=read_one_number))
    for module in (registry, detect):
        monkeypatch.setattr(module, "FORMATS", (*FORMATS, format))
    result = table(data)
    assert (result.reading.decisions["format"], result.types, result.rows) == ("new", ["number"], [("7",)])

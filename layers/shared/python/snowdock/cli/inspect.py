"""`snowdock inspect`: shows how a file is read."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from snowdock.cli.read_flags import read_flags
from snowdock.errors import Refused
from snowdock.reading.options import ReadOptions

MAX_CELL_WIDTH = 40


@click.command("inspect")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--parquet", type=click.Path(file_okay=False, path_type=Path), help="Keep the Parquet in this folder.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@read_flags
def command(file: Path, parquet: Path | None, as_json: bool, options: ReadOptions) -> None:
    """Show how FILE would be read, and why. Nothing is loaded."""
    from snowdock.reading.inspection import inspect

    try:
        report = inspect(file, parquet=parquet, **asdict(options)).to_json()
    except Refused as refusal:
        if as_json:
            facts = {"cause": refusal.cause, "fix": refusal.fix, "line": refusal.line, "column": refusal.column}
            click.echo(json.dumps({"file": file.name, "refused": facts}, indent=2))
        raise click.ClickException(_safe(f"{file.name}: {refusal}")) from refusal
    click.echo(json.dumps(report, indent=2) if as_json else "\n".join(map(_safe, _describe(report))))


def _describe(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['file']}: {report['rows']:,} rows, {len(report['columns'])} columns"
    yield ""
    yield from _table(list(_layout(report["layout"])))
    yield ""
    reasons = [
        [
            column["name"],
            column["type"],
            column["why"] + (f": {_short(column['example'])}" if "example" in column else ""),
        ]
        for column in report["columns"]
    ]
    yield from _table([["column", "type", "why"], *reasons])
    if report["sample"]:
        yield ""
        rows = [["NULL" if cell is None else _short(cell) for cell in row] for row in report["sample"]]
        yield from _table([[column["name"] for column in report["columns"]], *rows])
    notes = [f"Notice: {notice}" for notice in report["notices"]] + [
        f"Wrote {path}" for path in report.get("parquet", [])
    ]
    if notes:
        yield ""
        yield from notes


def _layout(layout: dict[str, Any]) -> Iterator[list[str]]:
    for key, value in layout.items():
        label = key.replace("_", " ")
        if key == "encoding":
            yield [label, f"{value} ({layout['encoding_why']})"]
        elif key == "separator":
            yield [label, repr(value) if value else "none: one column"]
        elif key == "skipped_lines":
            yield from ([f"skipped line {line['line']}", f"{line['kind']}: {line['text']}"] for line in value)
        elif key != "encoding_why":
            yield [label, _plain(value) or "none"]


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_plain(item)}" for key, item in value.items())
    return "; ".join(map(_plain, value)) if isinstance(value, list) else str(value)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _short(text: str) -> str:
    text = _safe(text)
    return text if len(text) <= MAX_CELL_WIDTH else text[: MAX_CELL_WIDTH - 3] + "..."


def _safe(text: str) -> str:
    """Escapes control characters, so that a sender's text cannot control the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)

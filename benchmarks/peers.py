"""The tools that snowdock is timed against. Run `peers.py TOOL KIND MODE HINTS OUT FILE...` in their own environment.

KIND is `parquet` for files under OUT/parts, or `table` for the table t in OUT/db.duckdb. Each tool imports only what
it needs.
"""

import json
import sys
from pathlib import Path


def unzipped(path, out):
    import zipfile

    with zipfile.ZipFile(path) as archive:
        return archive.extract(archive.namelist()[0], out / "tmp")


def sheet(path):
    import pyarrow
    from python_calamine import CalamineWorkbook

    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    columns = [[None if cell == "" else cell for cell in column] for column in zip(*rows, strict=True)]
    # calamine gives a date for a time at midnight.
    columns = [
        list(map(str, column)) if len(set(map(type, column)) - {type(None)}) > 1 else column for column in columns
    ]
    return pyarrow.table(columns, names=header)


def relation(db, files, hints, out):
    kind = Path(files[0]).suffix
    if kind in (".jsonl", ".json"):
        return db.read_json(files[0])
    if kind == ".parquet":
        return db.read_parquet(files)
    if "encoding" in hints:  # DuckDB accepts an encoding only in SQL
        return db.sql(f"FROM read_csv({files}, {', '.join(f'{name} = {value!r}' for name, value in hints.items())})")
    return db.read_csv(unzipped(files[0], out) if kind == ".zip" else files, **hints)


def bare(output_kind, mode, hints, out, files):
    if files[0].endswith(".xlsx"):
        import pyarrow.parquet

        return pyarrow.parquet.write_table(sheet(files[0]), out / "parts/a.parquet")
    import duckdb

    db = duckdb.connect(out / "db.duckdb" if output_kind == "table" else ":memory:")
    rows = relation(db, files, hints | ({"filename": True} if mode == "replace-file" else {}), out)
    if output_kind == "parquet":
        rows.write_parquet(str(out / "parts/a.parquet"))
    elif not db.execute("SHOW TABLES").fetchall():
        rows.create("t")
    elif mode == "merge":
        db.execute("MERGE INTO t USING rows USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT")
    else:
        db.execute(f"BEGIN; DELETE FROM t WHERE filename IN {files}; INSERT INTO t FROM rows; COMMIT")
    return db.close()


def with_pandas(output_kind, mode, hints, out, files):
    import duckdb
    import pandas

    with duckdb.connect(out / "db.duckdb") as db:
        db.from_df(pandas.read_csv(files[0], dtype={"zip": str})).create("t")


def run_dlt(source, output_kind, mode, out, **settings):
    import dlt

    destination = dlt.destinations.duckdb(str(out / "db.duckdb"))
    folder = out / ("parts" if output_kind == "parquet" else "dlt")
    pipeline = dlt.pipeline("bench", pipelines_dir=str(folder), destination=destination, dataset_name="data")
    keys = {"merge": {"primary_key": "id"}, "replace-file": {"merge_key": "filename"}}.get(mode)
    source = source.with_name("t").apply_hints(**keys or {}, write_disposition="merge" if keys else "append")
    if output_kind == "table":
        pipeline.run(source, **settings)
    else:
        pipeline.extract(source, **settings)
        pipeline.normalize()


def listing(files):
    from dlt.sources.filesystem import filesystem

    return filesystem(str(Path(files[0]).parent), file_glob=Path(files[0]).name if len(files) == 1 else "*.csv")


def dlt_default(output_kind, mode, hints, out, files):
    from dlt.sources.filesystem import read_csv

    run_dlt(listing(files) | read_csv(dtype={"zip": str}), output_kind, mode, out)


def dlt_fast(output_kind, mode, hints, out, files):
    """Where dlt has no reader that gives Arrow, it is given Arrow batches from the bare library."""
    import dlt
    from dlt.sources.filesystem import read_csv_duckdb, read_parquet

    @dlt.resource
    def batches():
        if kind == ".xlsx":
            yield sheet(files[0])
        else:
            import duckdb

            named = {"filename": True} if mode == "replace-file" else {}
            yield from relation(duckdb.connect(), files, hints | named, out).to_arrow_reader(100_000)

    kind = Path(files[0]).suffix
    if kind == ".parquet":
        source = listing(files) | read_parquet(chunksize=100_000, use_pyarrow=True)
    elif kind in (".csv", ".gz") and mode != "replace-file" and "encoding" not in hints:
        source = listing(files) | read_csv_duckdb(use_pyarrow=True, **hints)
    else:
        source = batches()
    run_dlt(source, output_kind, mode, out, loader_file_format="parquet")


TOOLS = {"bare library": bare, "pandas": with_pandas, "dlt, defaults": dlt_default, "dlt, fast path": dlt_fast}

if __name__ == "__main__":
    tool, output_kind, mode, hints, out, *files = sys.argv[1:]
    TOOLS[tool](output_kind, mode, json.loads(hints), Path(out), files)

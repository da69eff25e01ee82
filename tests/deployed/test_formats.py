"""A sample of each format goes through the stack, which shows that the layer holds all that the reader needs."""

import bz2
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.deployed.support import audited

pytestmark = pytest.mark.slow

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

RECORDS = [{"id": 1, "town": "Évora"}, {"id": 2, "town": "Malmö"}]
ROWS = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]
CSV = "".join(f"{number},{town}\n" for number, town in ROWS).encode()


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zip_of(members):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return written(write)


def write_tar(buffer):
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo("towns.csv")
        member.size = len(CSV)
        archive.addfile(member, io.BytesIO(CSV))


def write_xlsx(buffer):
    workbook = openpyxl.Workbook()
    for row in ROWS:
        workbook.active.append(row)
    workbook.save(buffer)


def ods():
    def cell(value):
        kind = f'"float" office:value="{value}"' if isinstance(value, int) else '"string"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    sheet = f'<office:spreadsheet><table:table table:name="Towns">{rows}</table:table></office:spreadsheet>'
    content = f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zip_of({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


SAMPLES = {
    "towns.tsv": CSV.replace(b",", b"\t"),
    "towns.csv.gz": gzip.compress(CSV),
    "towns.csv.bz2": bz2.compress(CSV),
    "towns.csv.xz": lzma.compress(CSV),
    "towns.csv.zst": zstd.compress(CSV),
    "towns.zip": zip_of({"towns.csv": CSV}),
    "towns.tar.gz": written(write_tar),
    "towns.json": json.dumps(RECORDS).encode(),
    "towns.jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
    "towns.xlsx": written(write_xlsx),
    "towns.ods": ods(),
    "towns.parquet": written(lambda buffer: pq.write_table(pa.Table.from_pylist(RECORDS), buffer)),
}
FEEDS = {"formats": {"path": "formats/*", "duplicates": "load"}}


@pytest.fixture(scope="module")
def outcomes(deployment):
    for name, content in SAMPLES.items():
        deployment.upload(f"formats/{name}", content)
    return {row["FILE"].rpartition("/")[2]: row for row in audited(deployment, "formats", len(SAMPLES))}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_loads(stack, outcomes, name):
    assert (outcomes[name]["STATUS"], outcomes[name]["CAUSE"]) == ("loaded", None)
    rows = stack.query("SELECT id, town FROM formats WHERE _load_id = %s ORDER BY id", outcomes[name]["LOAD_ID"])
    assert [list(row.values()) for row in rows] == ROWS[1:]

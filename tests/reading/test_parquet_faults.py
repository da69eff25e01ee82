import io
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.parquet.encryption import create_encryption_properties
from tests.reading.support import refusal, table


def written(values, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"v": values}), buffer, **options)
    return buffer.getvalue()


def encrypted(**options):
    return written(["a", "b"], encryption_properties=create_encryption_properties(b"0123456789abcdef", **options))


def with_codec(number):
    """In the footer, the codec follows the column's name."""
    data = written([1, 2], compression="none")
    assert data.count(b"\x01v\x15\x00") == 1
    return data.replace(b"\x01v\x15\x00", b"\x01v\x15" + bytes([2 * number]))


SOUND = {
    "encrypted footer": (encrypted, "encryption"),
    "encrypted columns": (lambda: encrypted(plaintext_footer=True), "encryption"),
    "LZO": (lambda: with_codec(3), "LZO"),
    "unknown codec": (lambda: with_codec(40), "compression"),
    "encoding": (lambda: written([Decimal("1.5")], use_dictionary=False, use_byte_stream_split=True), "encoding"),
    "value": (lambda: written(pa.array([2**62], pa.timestamp("ms"))), "value"),
}


@pytest.mark.parametrize(("make", "word"), SOUND.values(), ids=SOUND)
def test_sound_parquet_that_duckdb_cannot_read_is_not_called_corrupt(make, word):
    cause = refusal(make()).cause
    assert (word in cause, "cannot read" in cause, "corrupt" in cause) == (True, True, False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:4] + b"\x15" + b"\xff" * 40 + data[45:],
        lambda data: data[:-200] + b"\xff" * 192 + data[-8:],
        lambda data: data[:100] + data[3000:],
    ],
    ids=["cut short", "page", "footer", "middle missing"],
)
def test_damaged_parquet_is_called_corrupt(damage):
    assert "corrupt" in refusal(damage(written(list(range(1000))))).cause


def test_text_that_starts_like_parquet_is_text():
    assert table("PARENT,PAR1\n1,2\n").rows == [("1", "2")]

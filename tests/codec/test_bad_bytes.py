"""Inconsistent input gives one DecodeError, which names the column and the cause."""

import dataclasses
import random
import struct
import tracemalloc
from contextlib import contextmanager, suppress

import pyarrow as pa
import pytest

from column_codec import ConversionError, DecodeError, Limits
from fixtures.golden import GOLDEN
from fixtures.recorder import text, varuint
from harness.blocks import decode, encode

PLAIN, REPLICATED = b"\0", b"\1\4"
MIB = 1 << 20


def block(type_name, rows, body):
    """A block at revision 54492 whose one column is called `c`."""
    return b"\0\1" + varuint(rows) + text("c") + text(type_name) + body


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def dictionary(version=1, flags=0x600, keys=2, rows=2, index=b"\0\1"):
    body = words(version, flags, keys) + b"\0\1a" + words(rows) + index
    return block("LowCardinality(String)", 2, PLAIN + body)


@contextmanager
def allocating_under(most):
    """Counts Python's and numpy's memory, and Arrow's pool."""
    usual = pa.default_memory_pool()
    counting = pa.proxy_memory_pool(usual)
    _POOLS.append(counting)
    pa.set_memory_pool(counting)
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] + counting.max_memory() < most
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


_POOLS = []
"""A pool must outlive its buffers, and a traceback can keep those for long."""

INCONSISTENT = {
    "index 2 is past the 2 nested rows": block("UInt8", 2, REPLICATED + b"\2\1\0\2\2ab"),
    "index 0 is past the 0 nested rows": block("UInt8", 1, REPLICATED + b"\1\1\0\0"),
    f"index {2**64 - 1} is past": block("UInt8", 1, REPLICATED + b"\1\x08" + b"\xff" * 8 + b"\1a"),
    "index width is 3": block("UInt8", 1, REPLICATED + b"\1\3\0\0\0\1a"),
    "index width is 0": block("UInt8", 1, REPLICATED + b"\1\0\1a"),
    "row count of 3, not 2": block("UInt8", 2, REPLICATED + b"\3\1\0\0\0\1a"),
    "row count of 1, not 2": block("UInt8", 2, REPLICATED + b"\1\1\0\1a"),
    "offsets decrease at row 1: 2, then 1": block("String", 2, PLAIN + words(2, 1) + b"ab"),
    "offsets decrease at row 2": block("Array(UInt8)", 3, PLAIN + words(1, 1, 0) + b"a"),
    "offsets decrease at row 1: 3": block("String", 1, REPLICATED + b"\1\1\0\2" + words(3, 0)),
    "offsets pass any limit at row 0": block("String", 1, PLAIN + words(2**63)),
    "unknown serialization kind 6": block("UInt8", 1, b"\1\6a"),
    "longer than 64 bits": block("UInt8", 1, REPLICATED + b"\xff" * 9 + b"\2"),
    "LowCardinality version 2": dictionary(version=2),
    "LowCardinality flags 0x604": dictionary(flags=0x604),
    "LowCardinality flags 0x700": dictionary(flags=0x700),
    "index has 3 rows, not 2": dictionary(rows=3),
    "index 2 is past the 2 dictionary keys": dictionary(index=b"\0\2"),
    "array items exceed the limit max_rows": block("Array(UInt8)", 1, PLAIN + words(2**40)),
    "nested rows exceed the limit max_rows": block(
        "UInt8", 1, REPLICATED + b"\1\1\0" + varuint(2**40)
    ),
    "dictionary keys exceed the limit max_rows": dictionary(keys=2**64 - 1),
    f"{2**40 + 15} bytes in one block exceed": block("String", 1, PLAIN + words(2**40)),
    "exceed the limit max_block_bytes": block("FixedString(16777215)", 2**20, PLAIN),
    "exceed the limit max_text_bytes": b"\0\1\1" + text("c") + varuint(2**40),
    "exceeds the limit max_type_depth": block("Array(" * 1000 + "UInt8" + ")" * 1000, 0, PLAIN),
}


@pytest.mark.parametrize("cause", INCONSISTENT)
@pytest.mark.parametrize("step", [None, 1], ids=["whole", "bytewise"])
def test_a_bad_column(cause, step):
    with allocating_under(MIB), pytest.raises(DecodeError, match=f"^column 'c': .*{cause}"):
        decode(INCONSISTENT[cause], 54492, step=step)


def test_the_dictionary_that_those_cases_spoil_is_sound():
    assert decode(dictionary(), 54492)[0].rows() == [("",), ("a",)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x09", "unknown block info field 9"),
        (b"\3" + varuint(2**60), "max_block_bytes"),
        (b"\0" + varuint(2**40), "max_columns"),
        (b"\0\1" + varuint(2**40), "max_rows"),
        (b"\0\0\5", "5 rows but no columns"),
        (b"\0\1\1" + varuint(2**40), "max_text_bytes"),
    ],
)
def test_a_bad_block_header(data, cause):
    with allocating_under(MIB), pytest.raises(DecodeError, match=cause):
        decode(data, 54492)


def test_a_length_prefix_past_the_limit():
    with allocating_under(MIB), pytest.raises(DecodeError, match=r"column 'c'.*max_block_bytes"):
        decode(block("String", 1, PLAIN + varuint(2**62)), 54468)


@pytest.mark.parametrize("type_name", ["UInt64", "String"])
@pytest.mark.parametrize("revision", [54468, 54492])
def test_a_claim_within_the_limits_is_not_allocated_until_its_bytes_come(type_name, revision):
    two_gigabytes = block(type_name, 2**28, PLAIN + bytes(100))
    with allocating_under(129 * MIB), pytest.raises(DecodeError, match="truncated"):
        decode(two_gigabytes, revision)


def test_a_shared_index_is_checked_against_each_nested_column():
    first = block("UInt8", 2, REPLICATED + b"\2\1\0\1\2ab")[3:]
    second = text("d") + text("UInt8") + REPLICATED + b"\2\1\0\1\1a"
    with pytest.raises(DecodeError, match="column 'd': index 1 is past the 1 nested rows"):
        decode(b"\0\2\2" + first + second, 54492)


def test_indexes_that_differ_in_any_one_row_are_not_shared():
    def column(index):
        return text("c") + text("UInt8") + REPLICATED + b"\x40\1" + index + b"\2\0\1"

    for row in range(64):
        other = bytes(row) + b"\1" + bytes(63 - row)
        (decoded,) = decode(b"\0\2\x40" + column(bytes(64)) + column(other), 54492)
        assert decoded[1].to_list() == list(other)


# What the block of `two_indexes` needs.
NEEDED = {
    "max_columns": 4,
    "max_rows": 12,
    "max_block_bytes": 34 + 36 + 27 + 48 + 57 + 12,  # names and types, three indexes, a, b, c, d,
    "max_expanded_bytes": 12 * (9 + 16) + 6 * (9 + 10),  # a and b, then c
    "max_text_bytes": len("Array(UInt64)"),
    "max_frame_bytes": 250,
    "max_type_depth": 2,
}


@pytest.mark.parametrize("limit", [field.name for field in dataclasses.fields(Limits)])
def test_each_limit_allows_what_it_says_and_no_more(limit):
    (golden,) = (each for each in GOLDEN if str(each) == "two_indexes.54492.lz4.frames")

    def read(most):
        twice = 2 * golden.path.read_bytes()
        return decode(twice, 54492, framed=True, limits=Limits(**{limit: most}))

    assert list(map(len, read(NEEDED[limit]))) == [12, 12]
    with pytest.raises(DecodeError, match=f"the limit {limit} = {NEEDED[limit] - 1}"):
        read(NEEDED[limit] - 1)


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(data))
        edits = [
            [data[at] ^ 1 << rng.randrange(8)],
            [rng.choice([0, 1, 2, 0x7F, 0x80, 0xFF])],
            [rng.randrange(256)],
            rng.choice([[], [data[at]] * 2]),
        ]
        data[at : at + 1] = rng.choice(edits)
    return bytes(data)


def use_every_way(decoded, revision):
    assert len(decode(encode([decoded], revision), revision)[0]) == len(decoded)
    ways = [
        decoded.rows,
        decoded.to_pandas,
        decoded.to_polars,
        decoded.to_arrow,
        lambda: decoded.to_arrow(flat=True, binary=True),
    ]
    for way in ways:
        with suppress(ConversionError):
            result = way()
            assert len(result) == len(decoded)
            if isinstance(result, pa.Table):
                result.validate(full=True)


@pytest.mark.parametrize(
    "golden", [g for g in GOLDEN if g.revision in (54482, 54492) and not g.compression], ids=str
)
def test_mutated_bytes_are_refused_or_usable(golden):
    rng = random.Random(str(golden))
    original = golden.path.read_bytes()
    refused = 0
    for _ in range(20):
        try:
            blocks = decode(mutated(original, rng), golden.revision)
        except DecodeError:
            refused += 1
        else:
            for decoded in blocks:
                use_every_way(decoded, golden.revision)
    assert refused

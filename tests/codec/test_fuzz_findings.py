"""Faults that random input found, each with its right answer. And the fuzz target's own seeds."""

import tracemalloc
from uuid import UUID

import pytest

from column_codec import Block, column
from fixtures.recorder import text
from fuzz import targets
from harness.blocks import block_of, column_of, decode

HUGE = "FixedString(16000000)"


def test_the_fuzz_target_accepts_its_seeds():
    seeds = list(targets.seeds())
    assert seeds
    for seed in seeds[::3]:
        targets.check(seed)


def test_the_fuzz_target_notices_a_block_that_is_written_wrongly(monkeypatch):
    encode = targets.encode
    monkeypatch.setattr(targets, "encode", lambda blocks, at: encode([blocks[0].take([0])], at))
    with pytest.raises(AssertionError):
        targets.check(b"\0\1\2" + text("c") + text("UInt8") + b"\7\7")


@pytest.mark.parametrize(
    "name",
    [
        f"Nullable({HUGE})",
        f"LowCardinality({HUGE})",
        f"Array(Nullable(Tuple({HUGE})))",
        f"SimpleAggregateFunction(any, {HUGE})",
        f"JSON(a {HUGE})",
        "QBit(Float64, 1000000)",
    ],
)
def test_a_header_allocates_no_row(name):
    tracemalloc.start()
    try:
        [block] = decode(b"\1\0" + text("c") + text(name), 0)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert block.types == [name]
    assert peak < 1 << 20


@pytest.mark.parametrize(
    ("name", "value"), [("Map(Nothing, Nothing)", {}), ("Array(Map(Nothing, Int8))", [{}])]
)
def test_the_empty_map_literal_reaches_polars(name, value):
    assert block_of(c=column_of(name, [value])).to_polars()["c"].to_list() == [value]


def test_enum_labels_come_back_from_binary_arrow():
    name = "Enum8('a' = 1, 'é' = 2)"
    table = block_of(c=column_of(name, ["é", "a"])).to_arrow(flat=True, binary=True)
    assert Block.from_data(table, {"c": name})["c"].to_list() == ["é", "a"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Nullable(Tuple(a UUID))", [None, None]),
        ("Variant(Array(UUID), String)", ["a", None]),
        ("Array(Nullable(Tuple(a UUID)))", [[None], []]),
    ],
)
def test_uuids_under_nothing_but_nulls_come_back_from_arrow(name, values):
    table = block_of(c=column_of(name, values)).to_arrow()
    assert Block.from_data(table, {"c": name})["c"].to_list() == values


def test_the_type_of_uuids_under_nothing_but_nulls_is_inferred():
    name = "Nullable(Tuple(a UUID))"
    table = block_of(c=column_of(name, [(UUID(int=1),), None])).to_arrow()
    assert column(table["c"].chunk(0).slice(1)).type.name == name

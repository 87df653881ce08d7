"""Operations on blocks give the values of their eager twins, and keep the saving."""

import random

import numpy as np
import pytest

from column_codec import Block
from column_codec.columns import ConstantColumn, Index, ReplicatedColumn, lazy
from harness.blocks import block_of, column_of, decode, encode, replicated


def strings(count, prefix="a rather long string "):
    return column_of("String", [f"{prefix}{number}" for number in range(count)])


def joined(positions, source_rows=4):
    """Two columns that share an index, as one side of a join leaves them."""
    arrays = column_of("Array(UInt32)", [[number] * 9 for number in range(source_rows)])
    source = block_of(s=strings(source_rows), a=arrays)
    return source.take(Index.checked(positions, source_rows))


def test_taking_copies_only_what_is_cheap():
    source = block_of(
        s=strings(2),
        n=column_of("UInt64", [1, 2]),
        wide=column_of("FixedString(9)", [b"a" * 9, b"b" * 9]),
        low=column_of("LowCardinality(String)", ["x", "y"]),
        constant=ConstantColumn(strings(1), 2),
    )
    rows = Index.checked([1, 1, 0], 2)
    taken = source.take(rows)
    assert taken.rows() == [source.rows()[row] for row in (1, 1, 0)]
    assert [column.is_replicated for column in taken.columns] == [True, False, True, False, False]
    assert taken["s"].nested is source["s"]
    assert taken["s"].index is taken["wide"].index is rows
    assert isinstance(taken["constant"], ConstantColumn)


@pytest.mark.parametrize(
    ("operation", "kept"),
    [
        (lambda block: block.take(Index.checked([3, 0], 4)), [3, 0]),
        (lambda block: block.slice(1, 3), [1, 2]),
        (lambda block: block.slice(-1, 99), [3]),
        (lambda block: block.slice(3, 1), []),
        (lambda block: block.compacted(), [0, 1, 2, 3]),
        (lambda block: Block.concat([block, block.slice(0, 1)]), [0, 1, 2, 3, 0]),
    ],
)
def test_a_shared_index_stays_shared_and_never_nests(operation, kept):
    block = joined([3, 1, 1, 0])
    result = operation(block)
    assert result.rows() == [block.rows()[row] for row in kept]
    assert result["s"].index is result["a"].index
    assert not result["s"].nested.is_replicated


def test_a_shared_index_is_counted_once():
    block = joined([0, 1, 2, 3] * 250)
    assert block.nbytes == block["s"].nested.nbytes + block["a"].nested.nbytes + 1000


def test_compaction_copies_nothing_when_every_row_is_used():
    block = joined([3, 1, 2, 0, 0])
    assert block.compacted()["s"] is block["s"]
    assert block["s"].compacted() is block["s"]


def test_compaction_keeps_neighbouring_rows_as_a_view():
    block = joined([2, 1, 1])
    nested = block.compacted()["s"].nested
    assert len(nested) == 2
    assert np.shares_memory(nested.chars, block["s"].nested.chars)


@pytest.mark.parametrize(("used", "width"), [(255, 1), (256, 2), (65_535, 2), (65_536, 4)])
def test_only_used_rows_are_written_under_the_narrowest_index(used, width):
    column = replicated(strings(70_000, ""), [*range(used - 1), 69_999, 0])
    (block,) = decode(encode([block_of(s=column)], 54492), 54492)
    assert (len(block["s"].nested), block["s"].index.positions.itemsize) == (used, width)
    assert block["s"].to_list() == [*map(str, range(used - 1)), "69999", "0"]


@pytest.mark.parametrize(
    ("column", "pays"),
    [
        (replicated(strings(4), [0, 0, 1]), True),
        (replicated(strings(4), [3, 0, 1]), False),
        (replicated(strings(4), []), False),
        (replicated(strings(200, ""), [*range(200), 0]), False),
        (replicated(column_of("UInt64", [7]), [0] * 50), False),
    ],
)
def test_giving_up_where_the_index_costs_more_than_it_saves(column, pays):
    (result,) = lazy.compact([column], give_up=True)
    assert (result.is_replicated, result.to_list()) == (pays, column.to_list())


def test_merging_copies_each_used_source_row_once():
    source, other = strings(5), strings(2, "other ")
    parts = [replicated(source, [4, 1]), other, replicated(source, [1, 1, 2]), other]
    merged = lazy.merge(parts)
    assert merged.to_list() == [value for part in parts for value in part]
    assert len(merged.nested) == 3 + 2


def test_merging_widens_the_index():
    parts = [replicated(strings(200, prefix), range(200)) for prefix in "ab"]
    merged = lazy.merge(parts)
    assert merged.index.positions.itemsize == 2
    assert merged.to_list() == parts[0].to_list() + parts[1].to_list()


def test_equal_indexes_over_different_sources_are_merged_apart():
    index, same = Index.checked([1, 0], 2), strings(2)
    blocks = [
        block_of(a=ReplicatedColumn(same, index), b=ReplicatedColumn(strings(2, prefix), index))
        for prefix in "xy"
    ]
    assert Block.concat(blocks).rows() == blocks[0].rows() + blocks[1].rows()


def test_blocks_of_different_schemas_are_not_joined():
    with pytest.raises(ValueError, match="differ in their column names or types"):
        Block.concat([block_of(a=strings(1)), block_of(a=column_of("UInt8", [1]))])


def take(block, rows, rng):
    picks = rng.choices(range(len(rows)), k=rng.choice([1, 7, 300])) if rows else []
    return block.take(Index.checked(picks, len(rows))), [rows[pick] for pick in picks]


def cut(block, rows, rng):
    start, stop = sorted(rng.choices(range(len(rows) + 1), k=2))
    return block.slice(start, stop), rows[start:stop]


def append(block, rows, rng):
    more, more_rows = rng.choice([take, cut, send])(block, rows, rng)
    return Block.concat([block, more]), rows + more_rows


def compact(block, rows, rng):
    return block.compacted(give_up=rng.random() < 0.5), rows


def send(block, rows, rng):
    revision = rng.choice([0, 54482, 54492])
    return decode(encode([block], revision), revision)[0], rows


@pytest.mark.parametrize("seed", range(30))
def test_any_chain_of_operations_equals_the_same_on_lists(seed):
    rng = random.Random(seed)
    makers = {
        "UInt16": int,
        "Nullable(String)": lambda n: str(n) * (n % 5) if n % 3 else None,
        "Array(Array(String))": lambda n: [[str(n)] * (n % 20)] * (n % 4),
        "LowCardinality(Nullable(String))": lambda n: str(n) if n % 7 else None,
        "Array(LowCardinality(String))": lambda n: [str(n), ""][: n % 3],
    }
    lists = {name: list(map(make, range(300))) for name, make in makers.items()}
    block = Block(lists, [column_of(name, values) for name, values in lists.items()])
    rows = list(zip(*lists.values(), strict=True))
    for operation in rng.choices([take, take, cut, append, compact, send], k=8):
        block, rows = operation(block, rows, rng)
        assert block.rows() == rows
    assert list(zip(*block.to_arrow().to_pydict().values(), strict=True)) == rows

"""Random nested types and values come back the same from bytes, Python and Arrow."""

from random import Random

import pytest

from column_codec import Block, revisions
from harness.blocks import block_of, column_of, decode, encode
from harness.random_types import Types, comparable

REVISIONS = [revisions.FILE, revisions.OLDEST, 54468, revisions.REPLICATED, revisions.NEWEST]
every_seed = pytest.mark.parametrize("seed", range(150))


def drawn(seed):
    random = Random(seed)
    data_type = Types(random).any()
    values = data_type.values(random.choice([0, 1, 2, 9, 40]))
    return data_type.name, values, block_of(c=column_of(data_type.name, values))


@every_seed
def test_values_survive_python_and_bytes(seed):
    name, values, block = drawn(seed)
    assert block.types == [name]
    assert comparable(block["c"].to_list()) == comparable(values)
    for revision in REVISIONS:
        data = encode([block], revision)
        [again] = decode(data, revision, step=Random(seed).choice([None, 13]))
        assert again.types == [name]
        assert comparable(again["c"].to_list()) == comparable(values)
        assert encode([again], revision) == data


@every_seed
def test_values_survive_arrow(seed):
    name, values, block = drawn(seed)
    for table in block.to_arrow(), block.to_arrow(flat=True, binary=True):
        table.validate(full=True)
        for start in 0, len(values) // 2:
            again = Block.from_data(table.slice(start), {"c": name})
            assert comparable(again["c"].to_list()) == comparable(values[start:]), name

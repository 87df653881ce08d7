"""Any chain of lazy operations, over columns in any layout, equals that chain on a list of rows."""

import math
from random import Random

import numpy as np
import pytest

from column_codec import Block, revisions
from column_codec.columns import ConstantColumn, Index, ReplicatedColumn, SparseColumn, TupleColumn
from column_codec.types import parse_type
from harness.blocks import column_of, decode, encode
from harness.random_types import Types, comparable

KEYS = 2
"""The first columns have types that Python can sort as ClickHouse does."""


class Chain:
    """A block, and the rows that it must hold. Each step changes both."""

    def __init__(self, seed):
        self.random = Random(seed)
        types = Types(self.random)
        self.types = [self._key_type(types) for _ in range(KEYS)] + [types.any(2), types.any(1)]
        self.block, self.rows = self._fresh()

    def take(self):
        positions = self._positions(len(self.rows), self._size() if self.rows else 0)
        self.block = self.block.take(positions)
        self.rows = [self.rows[position] for position in positions]

    def filter(self):
        share = self.random.choice([0.2, 0.7, 0.7, 1])
        mask = [self.random.random() < share for _ in self.rows]
        self.block = self.block.filter(np.array(mask, bool))
        self.rows = [row for row, is_kept in zip(self.rows, mask, strict=True) if is_kept]

    def slice(self):
        size = len(self.rows)
        start, stop = self.random.randint(0, size // 2), self.random.randint(-2, size + 2)
        self.block, self.rows = self.block.slice(start, stop), self.rows[start:stop]

    def sort(self):
        by = self.random.sample(range(KEYS), self.random.randint(1, KEYS))
        descending = [self.random.random() < 0.5 for _ in by]
        self.block = self.block.sort(*by, descending=descending)
        for key, is_descending in reversed(list(zip(by, descending, strict=True))):
            self.rows = sorted_rows(self.rows, key, is_descending)

    def concat(self):
        """With new rows, with itself, and with a view that shares its sources."""
        start = len(self.rows) // 2
        view = self.block.slice(start, len(self.rows)), self.rows[start:]
        parts = self.random.choices([(self.block, self.rows), view, self._fresh()], k=2)
        self.block = Block.concat([block for block, _ in parts])
        self.rows = [row for _, rows in parts for row in rows]

    def compact(self):
        self.block = self.block.compacted(give_up=self.random.random() < 0.5)
        for column in self.block.columns:
            if column.is_replicated:
                assert set(column.index.positions.tolist()) == set(range(len(column.nested)))

    def map(self):
        position = self.random.randrange(len(self.types))
        values = comparable([row[position] for row in self.rows])
        seen = []

        def remembered(value):
            seen.append(comparable(value))
            return value

        columns = list(self.block.columns)
        columns[position] = columns[position].map(remembered, self.types[position].name)
        self.block = Block(self.block.names, columns)
        assert len(seen) <= len(values)
        assert all(value in values for value in seen), "a row that nothing refers to was mapped"

    def write_and_read(self):
        revision = self.random.choice([revisions.FILE, 54468, revisions.REPLICATED, 54492, 54492])
        [self.block] = decode(encode([self.block], revision), revision)

    def _key_type(self, types):
        key = self.random.choice([types.integer, types.float, types.string])()
        key = self.random.choice([key, types.nullable(key)])
        return self.random.choice([key, key, types.low_cardinality(key)])

    def _fresh(self):
        size, sources = self._size(), self.random.choice([1, 3, 12])
        shared = Index.checked(self._positions(sources, size), sources)
        made = [self._in_any_layout(each, size, shared) for each in self.types]
        block = Block("abcd", [column for column, _ in made])
        return block, list(zip(*(values for _, values in made), strict=True))

    def _in_any_layout(self, data_type, size, shared):
        layout = self.random.choice(["shared", "shared", "own index", "constant", "flat", "flat"])
        if layout == "flat":
            return self._plain_or_sparse(data_type, size)
        if layout == "constant":
            value = data_type.values(1)
            return ConstantColumn(column_of(data_type.name, value), size), value * size
        index = shared if layout == "shared" else Index.checked(self._positions(5, size), 5)
        nested, values = self._plain_or_sparse(data_type, index.source_rows)
        return ReplicatedColumn(nested, index), [values[position] for position in index.positions]

    def _plain_or_sparse(self, data_type, size):
        values, parsed = data_type.values(size), parse_type(data_type.name)
        if not parsed.can_be_sparse or self.random.random() < 0.5 or "Enum" in parsed.name:
            return self._with_lazy_elements(parsed.from_python(values)), values
        mask = [value is not None and self.random.random() < 0.4 for value in values]
        filled = parsed.from_python([v for v, kept in zip(values, mask, strict=True) if kept])
        [zero] = parsed.zero().to_list()
        column = SparseColumn(filled, Index.from_mask(np.array(mask, bool)))
        return column, [value if kept else zero for value, kept in zip(values, mask, strict=True)]

    def _with_lazy_elements(self, column):
        """Each element of a Tuple has a kind of its own."""
        if not isinstance(column, TupleColumn):
            return column
        backwards = Index.checked(np.arange(len(column))[::-1], len(column))
        elements = [ReplicatedColumn(each.gather(backwards), backwards) for each in column.elements]
        return TupleColumn(column.type, elements, len(column))

    def _size(self):
        # 300 rows need an index wider than a byte.
        return self.random.choices([0, 1, 7, 20, 300], weights=[2, 2, 10, 10, 1])[0]

    def _positions(self, sources, count):
        return np.array(self.random.choices(range(sources), k=count), np.int64)


def sorted_rows(rows, key, descending):
    """NaN and then NULL come last in either direction, and text is ordered by its bytes."""
    ordered, nans, nulls = [], [], []
    for row in rows:
        is_nan = isinstance(row[key], float) and math.isnan(row[key])
        (nulls if row[key] is None else nans if is_nan else ordered).append(row)
    ordered.sort(
        key=lambda row: row[key].encode() if isinstance(row[key], str) else row[key],
        reverse=descending,
    )
    return ordered + nans + nulls


STEPS = ["take", "filter", "slice", "sort", "concat", "compact", "map", "write_and_read"]


@pytest.mark.parametrize("seed", range(120))
def test_a_chain_of_lazy_operations_equals_the_same_chain_on_lists(seed):
    chain = Chain(seed)
    done = []
    for step in chain.random.choices(STEPS, k=8):
        getattr(chain, step)()
        done.append(step)
        assert chain.block.types == [each.name for each in chain.types]
        assert comparable(chain.block.rows()) == comparable(chain.rows), done
    assert comparable(chain.block.expanded().rows()) == comparable(chain.rows)
    table = chain.block.to_arrow()
    table.validate(full=True)
    types = dict(zip(chain.block.names, chain.block.types, strict=True))
    assert comparable(Block.from_data(table, types).rows()) == comparable(chain.rows)

"""Hash join. Its output is two indexes, one over each side, and no wide value is copied."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from column_codec import Block
from column_codec.columns import ConstantColumn, Index
from column_server.expressions import Expression, Field
from column_server.functions import evaluate
from column_server.operators.execution import Execution, Morsel, even_ranges, mapped
from column_server.operators.key_tables import KeyTable
from column_server.operators.matches import GroupMatches, Groups, Matches, UniqueMatches
from column_server.plan import Join, Side


class _Input(NamedTuple):
    morsels: Iterator[Morsel]
    fields: Sequence[Field]
    keys: Sequence[Expression]
    passed_on: Sequence[Field]
    keeps_unmatched: bool

    def payload(self, block: Block) -> Block:
        ids = [field.id for field in self.passed_on]
        return Block(ids, [block[name] for name in ids], len(block))


def hash_join(
    node: Join, left: Iterator[Morsel], right: Iterator[Morsel], execution: Execution
) -> Iterator[Morsel]:
    def side(which: Side, morsels: Iterator[Morsel]) -> _Input:
        fields = (node.left if which is Side.LEFT else node.right).fields
        keys = [pair[which is Side.RIGHT] for pair in node.keys]
        passed_on = [field for field in fields if field in node.fields]
        return _Input(morsels, fields, keys, passed_on, which in node.kind.value)

    probe, build = side(Side.LEFT, left), side(Side.RIGHT, right)
    if node.build is Side.LEFT:
        probe, build = build, probe
    yield from _HashJoin(node.fields, build, probe, execution).morsels()


class _HashJoin:
    """Builds on creation. After that, any number of threads may probe."""

    def __init__(
        self, fields: Sequence[Field], build: _Input, probe: _Input, execution: Execution
    ) -> None:
        self._fields = fields
        self._build = build
        self._probe = probe
        self._execution = execution
        blocks = [block for block in execution.run(build.morsels) if len(block)]
        block = Block.concat(blocks) if blocks else _defaults(build.fields, 0)
        self._rows = build.payload(block)
        self._table = KeyTable(evaluate(build.keys, block), execution)
        self._groups = None
        if not self._table.is_unique:
            self._groups = Groups(self._table.leaders(), probe.keeps_unmatched)
        self._found_leaders = np.zeros(len(block) + 1, bool) if build.keeps_unmatched else None

    def morsels(self) -> Iterator[Morsel]:
        if not len(self._rows) and not self._probe.keeps_unmatched:
            return
        for block, matches in self._execution.run(mapped(self._probe.morsels, self._match)):
            for start, stop in even_ranges(len(matches), self._execution.block_rows):
                yield partial(self._joined, block, matches, start, stop)
        if self._found_leaders is not None:
            self._found_leaders[-1] = False
            unmatched = Index.from_mask(~self._found_leaders[self._table.leaders()])
            for start, stop in even_ranges(len(unmatched), self._execution.block_rows):
                yield partial(self._unmatched, unmatched.slice(start, stop))

    def _match(self, block: Block) -> tuple[Block, Matches]:
        found = self._table.find(evaluate(self._probe.keys, block))
        if self._found_leaders is not None:
            self._found_leaders[found] = True
        payload = self._probe.payload(block)
        if self._groups is not None:
            return payload, GroupMatches(found, self._groups)
        return payload, UniqueMatches(found, len(self._rows), self._probe.keeps_unmatched)

    def _joined(self, block: Block, matches: Matches, start: int, stop: int) -> Block:
        pairs = matches.pairs(start, stop)
        probed = block.slice(pairs.probe_start, pairs.probe_stop)
        if pairs.probe_rows is not None:
            probed = probed.take(pairs.probe_rows)
        rows = self._rows
        if self._probe.keeps_unmatched and pairs.build_rows.max() == len(rows):
            rows = self._padded_rows
        return self._side_by_side(probed, rows.take(Index(pairs.build_rows, len(rows))))

    def _unmatched(self, rows: Index) -> Block:
        return self._side_by_side(
            _defaults(self._probe.passed_on, len(rows)), self._rows.take(rows)
        )

    @cached_property
    def _padded_rows(self) -> Block:
        """With a row of defaults just where an absent key points."""
        return Block.concat([self._rows, _defaults(self._build.passed_on, 1)])

    def _side_by_side(self, probed: Block, built: Block) -> Block:
        columns = dict(zip(probed.names + built.names, probed.columns + built.columns, strict=True))
        ids = [field.id for field in self._fields]
        return Block(ids, [columns[name] for name in ids], len(probed))


def _defaults(fields: Sequence[Field], rows: int) -> Block:
    columns = [ConstantColumn(field.type.default(), rows) for field in fields]
    return Block([field.id for field in fields], columns, rows)

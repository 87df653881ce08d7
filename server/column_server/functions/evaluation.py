"""Computes expressions over a block, on as few rows as will do.

A whole subexpression whose fields are replicated by one index runs on the nested rows. An argument
that can fail runs only on the rows that `and`, `or` and `if` have not already decided. An
expression that would have to expand many bytes of repeats runs on one slice of the block at a time.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from column_codec import Block
from column_codec.columns import (
    Column,
    ConstantColumn,
    DictionaryColumn,
    Index,
    ReplicatedColumn,
    concatenate,
    lazy,
)
from column_codec.memory import Array
from column_server.expressions import Call, Constant, Expression, Field, fields_of, walk
from column_server.functions.registry import find

_MOST_EXPANDED_BYTES = 32 << 20


def evaluate(expressions: Sequence[Expression], block: Block) -> list[Column]:
    """One column for each expression. The block's names are the ids of the fields."""
    calls = [each for each in expressions if isinstance(each, Call)]
    scope = _Scope({f: block[f.id] for each in calls for f in fields_of(each)}, len(block))
    return [
        block[each.id] if isinstance(each, Field) else scope.value_in_slices(each)
        for each in expressions
    ]


class _Scope:
    """Some rows, and what has been computed for them."""

    def __init__(self, fields: Mapping[Field, Column], rows: int) -> None:
        self._fields = fields
        self._rows = rows
        self._computed: dict[Call, Column] = {}
        self._nested: dict[Index, tuple[_Scope, Index]] = {}
        self._expanded: dict[Column, Column] = {}

    def value(self, expression: Expression) -> Column:
        if isinstance(expression, Field):
            return self._fields[expression]
        if isinstance(expression, Constant):
            return ConstantColumn(expression.value, self._rows)
        if (column := self._computed.get(expression)) is None:
            column = self._computed[expression] = self._compute(expression)
        return column

    def value_in_slices(self, expression: Expression) -> Column:
        """`value`, with a bound on how much of the inputs is expanded at once."""
        if not isinstance(expression, Call) or not any(map(_has_repeats, self._fields.values())):
            return self.value(expression)
        inputs: dict[Expression, Field] = {}
        rest = self._over_inputs(expression, inputs)
        columns = [self.value(each) for each in inputs]
        repeating = filter(_has_repeats, columns if isinstance(rest, Call) else ())
        if self._rows * sum(column.widest_row for column in repeating) <= _MOST_EXPANDED_BYTES:
            return self.value(expression)
        block = Block([field.id for field in inputs.values()], columns)
        scopes = (
            _Scope(dict(zip(inputs.values(), piece.columns, strict=True)), len(piece))
            for piece in block.cut(self._rows, _MOST_EXPANDED_BYTES)
        )
        return concatenate([scope.value(rest) for scope in scopes])

    def _over_inputs(
        self, node: Expression, inputs: dict[Expression, Field], *, is_sure: bool = True
    ) -> Expression:
        """The expression with a new field for each part that is had without expanding anything.

        A part that can fail counts only if it `is_sure` to be needed for every row.
        """
        if isinstance(node, Constant):
            return node
        if isinstance(node, Call) and (
            self._shared_index(node) is None or (not is_sure and _can_fail(node))
        ):
            is_sure = is_sure and not find(node.function).needed_rows
            arguments = (self._over_inputs(a, inputs, is_sure=is_sure) for a in node.arguments)
            return replace(node, arguments=tuple(arguments))
        return inputs.setdefault(node, Field(str(len(inputs)), node.type))

    def _compute(self, call: Call) -> Column:
        if not self._rows:
            return call.type.empty()
        if (shared := self._shared_index(call)) is not None:
            scope, index = self._nested_scope(shared)
            return lazy.take([scope.value(call)], index)[0]
        function = find(call.function)
        arguments: list[Column] = []
        for argument in call.arguments:
            if function.needed_rows and arguments and _can_fail(argument):
                needed = function.needed_rows(arguments, len(call.arguments))
                arguments.append(self._plain(self._value_where(argument, needed)))
            else:
                arguments.append(self._plain(self.value(argument)))
        if not function.runs_per_row and all(isinstance(a, ConstantColumn) for a in arguments):
            return ConstantColumn(call.kernel([a.slice(0, 1) for a in arguments]), self._rows)
        return call.kernel(arguments)

    def _plain(self, column: Column) -> Column:
        if isinstance(column, ConstantColumn):
            return column
        if column not in self._expanded:
            self._expanded[column] = column.expanded()
        return self._expanded[column]

    def _shared_index(self, call: Call) -> Index | None:
        """The one index that replicates every field of the call that is not constant."""
        indexes = set()
        for node in walk(call):
            if isinstance(node, Call) and find(node.function).runs_per_row:
                return None
            if isinstance(node, Field):
                if isinstance(column := self._fields[node], ReplicatedColumn):
                    indexes.add(column.index)
                elif not isinstance(column, ConstantColumn):
                    return None
        return indexes.pop() if len(indexes) == 1 else None

    def _nested_scope(self, index: Index) -> tuple[_Scope, Index]:
        """The nested rows that an index refers to, and the index over just those."""
        if index not in self._nested:
            sharing = {
                field: column
                for field, column in self._fields.items()
                if isinstance(column, ReplicatedColumn) and column.index is index
            }
            fields = {}
            for field, column in zip(sharing, lazy.compact(list(sharing.values())), strict=True):
                assert isinstance(column, ReplicatedColumn)
                fields[field], compacted = column.nested, column.index
            for field, column in self._fields.items():
                if isinstance(column, ConstantColumn):
                    fields[field] = ConstantColumn(column.value, compacted.source_rows)
            self._nested[index] = _Scope(fields, compacted.source_rows), compacted
        return self._nested[index]

    def _value_where(self, expression: Expression, needed: Array) -> Column:
        """A column that is right in the needed rows, and holds anything in the others."""
        if expression in self._computed or needed.all():
            return self.value(expression)
        if not needed.any():
            return ConstantColumn(expression.type.default(), self._rows)
        rows, fields = Index.from_mask(needed), fields_of(expression)
        columns = lazy.take([self._fields[field] for field in fields], rows)
        values = _Scope(dict(zip(fields, columns, strict=True)), len(rows)).value(expression)
        positions = np.zeros(self._rows, rows.positions.dtype)
        positions[needed] = np.arange(len(rows), dtype=positions.dtype)
        return values.gather(Index(positions, len(rows)))


def _has_repeats(column: Column) -> bool:
    return isinstance(column, ReplicatedColumn | DictionaryColumn)


def _can_fail(expression: Expression) -> bool:
    return any(isinstance(node, Call) and node.can_fail for node in walk(expression))

"""Named columns of equal length."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from column_codec.columns import Column, Index, lazy
from column_codec.convert.tabular import Tabular


class Block(Tabular):
    """The unit that is sent, stored and computed on. Names may repeat.

    `rows` is needed only where there are no columns to count.
    """

    def __init__(
        self, names: Iterable[str], columns: Iterable[Column], rows: int | None = None
    ) -> None:
        self.names = list(names)
        self.columns = list(columns)
        self._rows = rows if rows is not None else len(self.columns[0]) if self.columns else 0
        if len(self.names) != len(self.columns):
            raise ValueError(f"{len(self.names)} names for {len(self.columns)} columns")
        for name, column in zip(self.names, self.columns, strict=True):
            if len(column) != self._rows:
                raise ValueError(f"column {name!r} has {len(column)} rows, not {self._rows}")

    @classmethod
    def concat(cls, blocks: Sequence[Block]) -> Block:
        """Blocks of one schema, end to end. Each source row of a replicated column is kept once."""
        first = blocks[0]
        if len(blocks) == 1:
            return first
        if any((block.names, block.types) != (first.names, first.types) for block in blocks):
            raise ValueError("the blocks differ in their column names or types")
        columns = lazy.stack([block.columns for block in blocks])
        return cls(first.names, columns, sum(map(len, blocks)))

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, key: str | int) -> Column:
        return self.columns[self._position(key)]

    def _chunks(self, position: int) -> list[Column]:
        return [self.columns[position]]

    def take(self, rows: Index) -> Block:
        return Block(self.names, lazy.take(self.columns, rows), len(rows))

    def slice(self, start: int, stop: int) -> Block:
        """A view of the rows `start:stop`."""
        rows = range(self._rows)[start:stop]
        columns = lazy.slice_rows(self.columns, rows.start, rows.start + len(rows))
        return Block(self.names, columns, len(rows))

    def compacted(self, *, give_up: bool = False) -> Block:
        """Without unused nested rows. `give_up` also expands what does not pay for its index."""
        return Block(self.names, lazy.compact(self.columns, give_up=give_up), self._rows)

    def expanded(self) -> Block:
        return Block(self.names, [column.expanded() for column in self.columns], self._rows)

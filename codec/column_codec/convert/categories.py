"""Any column as an index over values, which is how every DataFrame library can stay lazy."""

from column_codec.columns import Column, Index, ReplicatedColumn, SparseColumn


def is_indexed(chunks: list[Column]) -> bool:
    """Whether some chunk is replicated, or the type itself holds categories."""
    data_type = chunks[0].type
    if any(chunk.is_replicated for chunk in chunks):
        return True
    return data_type.as_categories(data_type.empty()) is not None


def split(column: Column) -> tuple[Column, Index | None]:
    """Plain values, and the index that makes the column of them, if it has one."""
    if isinstance(column, ReplicatedColumn):
        column = column.compacted()
        values, inner = split(column.nested)
        return values, column.index if inner is None else inner.take(column.index)
    if isinstance(column, SparseColumn):
        return split(column.as_replicated())
    column = column.expanded()
    categories = column.type.as_categories(column)
    if categories is None:
        return column, None
    return categories.nested.expanded(), categories.index

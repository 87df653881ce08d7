from typing import Any

def append_rows(rows: list[tuple[Any, ...]], columns: list[list[Any]]) -> None:
    """`rows += zip(*columns)`, for one or more real lists of one length."""

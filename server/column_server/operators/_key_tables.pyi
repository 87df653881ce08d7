from column_codec.memory import Array

def insert_dense(words: Array, least: int, nulls: Array | None, slots: Array) -> None:
    """Put each row at `slots[word - least]`."""

def find_dense(words: Array, least: int, slots: Array, out: Array) -> None:
    """Look up `slots[word - least]`. The last slot answers for every word outside the range."""

def sort_by_group(groups: Array, offsets: Array, out: Array) -> None:
    """List the rows by group, stably. `offsets` starts as zeros and ends as each group's start.

    Groups run from 0 to the row count, inclusive.
    """

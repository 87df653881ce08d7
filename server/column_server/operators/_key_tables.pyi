from typing import TypeAlias

from column_codec.memory import Array

_Keys: TypeAlias = tuple[Array, Array | None, Array | None]
"""Hashes, with the offsets and bytes of string keys."""

def insert_dense(words: Array, least: int, nulls: Array | None, slots: Array) -> None:
    """Put each row at `slots[word - least]`."""

def find_dense(words: Array, least: int, slots: Array, out: Array) -> None:
    """Look up `slots[word - least]`. The last slot answers for every word outside the range."""

def hash_words(words: Array, out: Array) -> None: ...
def hash_strings(offsets: Array, chars: Array, out: Array) -> None: ...
def insert_hashed(
    build_keys: _Keys, nulls: Array | None, slots: Array, start: int, stop: int
) -> int:
    """Insert some rows, and return how many brought a new key. `slots` is a power of two long."""

def find_hashed(build_keys: _Keys, slots: Array, probe_keys: _Keys, out: Array) -> None: ...
def sort_by_group(groups: Array, offsets: Array, out: Array) -> None:
    """List the rows by group, stably. `offsets` starts as zeros and ends as each group's start.

    Groups run from 0 to the row count, inclusive.
    """

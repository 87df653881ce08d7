"""Blocks to and from bytes in memory, for tests."""

import io
from collections.abc import Sequence
from typing import Any

from column_codec import Block, Column, Limits, write_native
from column_codec.columns import Index, ReplicatedColumn
from column_codec.limits import DEFAULT_LIMITS
from column_codec.native.blocks import read_block
from column_codec.native.frames import FrameReader
from column_codec.reader import Reader, drive
from column_codec.types import parse_type


def column_of(type_name: str, values: Sequence[Any]) -> Column:
    return parse_type(type_name).from_python(values)


def replicated(nested: Column, positions: Sequence[int]) -> ReplicatedColumn:
    return ReplicatedColumn(nested, Index.checked(positions, len(nested)))


def block_of(**columns: Column) -> Block:
    return Block(columns, columns.values())


def encode(blocks: Sequence[Block], revision: int) -> bytes:
    file = io.BytesIO()
    write_native(file, blocks, revision)
    return file.getvalue()


def decode(
    data: bytes,
    revision: int,
    *,
    framed: bool = False,
    step: int | None = None,
    limits: Limits = DEFAULT_LIMITS,
    zone: str = "UTC",
) -> list[Block]:
    """One block or more, from input that arrives `step` bytes at a time."""
    file = io.BytesIO(data)
    source = Reader(revision, limits, zone)

    def read_into(target: memoryview) -> int:
        return file.readinto(target[:step])

    blocks = []
    while not blocks or not drive(source.at_end(), read_into):
        inner = FrameReader(source) if framed else source
        blocks.append(drive(read_block(inner), read_into))
        if framed:
            inner.require_drained()
    return blocks


def listed(series):
    """A polars Series as a list. Its own `to_list` fails on a map whose keys are lists."""
    return series.to_list() if series.dtype.is_object() else series.to_arrow().to_pylist()

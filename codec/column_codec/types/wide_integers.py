"""Integers wider than numpy's, held as little-endian bytes."""

from collections.abc import Iterable
from functools import partial
from operator import index, methodcaller

import numpy as np
import pyarrow as pa

from column_codec.memory import Array


def unpack_integers(data: Array, *, signed: bool) -> list[int]:
    if data.dtype.kind != "V":
        return data.tolist()  # type: ignore[no-any-return]
    return list(map(partial(int.from_bytes, byteorder="little", signed=signed), data.tolist()))


def pack_integers(values: Iterable[int], dtype: np.dtype, *, signed: bool) -> Array:
    to_bytes = methodcaller("to_bytes", dtype.itemsize, "little", signed=signed)
    return np.frombuffer(b"".join(map(to_bytes, map(index, values))), dtype)


def sort_words(data: Array, *, signed: bool) -> list[pa.Array]:
    """Sort keys: the 64-bit words, from the highest down."""
    if data.dtype.kind != "V":
        return [pa.array(data)]
    highest, *lower = data.view(np.uint64).reshape(-1, data.itemsize // 8).T[::-1]
    return [pa.array(highest.astype(np.int64) if signed else highest), *map(pa.array, lower)]

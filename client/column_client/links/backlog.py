"""Compressed bytes wait here, so that more can be received while a thread unpacks them."""

from collections import deque
from typing import Generic, TypeVar

import numpy as np

from column_codec.memory import allocate
from column_codec.reader import Decoder

T = TypeVar("T")

_CHUNK_BYTES = 1 << 19
_MOST_BYTES = 1 << 23
_WORTH_A_THREAD = 1 << 14


class Backlog:
    """One thread adds to it while another takes from it."""

    def __init__(self) -> None:
        self._chunks: deque[memoryview] = deque()
        self._room = memoryview(b"")
        self._added = 0
        self._taken = 0

    def __len__(self) -> int:
        return self._added - self._taken

    @property
    def is_full(self) -> bool:
        return len(self) >= _MOST_BYTES

    @property
    def is_worth_a_thread(self) -> bool:
        return len(self) >= _WORTH_A_THREAD

    def room(self) -> memoryview:
        """Where to receive. `add` then says how much of it was filled."""
        if not self._room:
            self._room = allocate(_CHUNK_BYTES, np.uint8).data
        return self._room

    def add(self, count: int) -> None:
        self._chunks.append(self._room[:count])
        self._room = self._room[count:]
        self._added += count

    def take_into(self, target: memoryview) -> int:
        chunk = self._chunks.popleft()
        count = min(len(chunk), len(target))
        target[:count] = chunk[:count]
        if count < len(chunk):
            self._chunks.appendleft(chunk[count:])
        self._taken += count
        return count


class Decoding(Generic[T]):
    """A decoder that is fed from a backlog, in as many turns as it takes."""

    value: T

    def __init__(self, decoder: Decoder[T], backlog: Backlog) -> None:
        self.is_done = False
        self._decoder = decoder
        self._backlog = backlog
        self._wanted: memoryview | None = None

    def feed(self) -> None:
        """Until the value is whole or the backlog is empty."""
        try:
            if self._wanted is None:
                self._wanted = next(self._decoder)
            while self._backlog:
                self._wanted = self._decoder.send(self._backlog.take_into(self._wanted))
        except StopIteration as finished:
            self.value = finished.value
            self.is_done = True

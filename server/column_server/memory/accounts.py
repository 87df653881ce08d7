"""Memory limits, for each query and for the process.

Every numpy array that a query makes, on any thread, is charged to it before it is allocated.
Arrow's kernels allocate unseen. So those that can enlarge their input `require` the size first,
and the process's limit is held against its resident size, which misses nothing.
"""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import TypeVar

import psutil
import pyarrow as pa

from column_codec.memory import Array, interruption, numpy_is_pooled
from column_server.cancellation import Cancellation
from column_server.errors import Code, QueryError
from column_server.memory._meter import Meter
from column_server.memory.cache import Cache

T = TypeVar("T")

_FRESH_SECONDS = 0.02
"""How long one reading of the resident size is believed."""

_current: ContextVar[Account | None] = ContextVar("account", default=None)


def require(size: int) -> None:
    """Fail the current query, if there is one, unless it may have so many more bytes."""
    if account := _current.get():
        account.require(size)


def query_limit() -> int:
    """The bytes that the current query may have in all. Zero means any."""
    return account.limit if (account := _current.get()) else 0


def charge(array: Array) -> None:
    """Count an array over memory that numpy did not allocate, for as long as it lives."""
    if account := _current.get():
        account.meter.add(array.nbytes)
        weakref.finalize(array, account.meter.add, -array.nbytes)
        account.require(0)


def unaccounted(work: Callable[[], T]) -> T:
    """For what goes into the cache, which is no query's."""
    return Context().run(work)


class Account:
    """One query's. A refusal also cancels it, since numpy's own error cannot carry the reason."""

    def __init__(self, ledger: Ledger, cancellation: Cancellation) -> None:
        self.limit = 0
        """Zero means none."""
        self.meter = Meter()
        self._ledger = ledger
        self._cancellation = cancellation

    @contextmanager
    def charging(self) -> Iterator[None]:
        """The current context is this account's from now on, so give it one of its own."""
        self.meter.lend = self._lend
        self.meter.install()
        numpy_is_pooled.set(True)
        interruption.set(self._cancellation.check)
        _current.set(self)
        with self._ledger.listing(self):
            try:
                yield
            finally:
                self.meter.lend = pa.allocate_buffer

    def require(self, size: int) -> None:
        if 0 < self.limit < (wanted := self.meter.used + size):
            self.refuse(
                f"The query would use {_mib(wanted)}, but max_memory_usage is {_mib(self.limit)}"
            )
        else:
            self._ledger.make_room(self, size)
        self._cancellation.check()

    def refuse(self, message: str) -> None:
        self._cancellation.cancel(QueryError(Code.MEMORY_LIMIT_EXCEEDED, message))

    def _lend(self, size: int) -> pa.Buffer:
        self.require(size)
        return pa.allocate_buffer(size)


class Ledger:
    """The process's. When it is full, the cache gives way first, and then the largest query."""

    def __init__(self, limit: int, cache: Cache) -> None:
        self._limit = limit
        self._cache = cache
        self._accounts: set[Account] = set()
        self._process = psutil.Process()
        self._lock = threading.RLock()
        self._estimate = 0
        self._read_at = 0.0

    @contextmanager
    def listing(self, account: Account) -> Iterator[None]:
        self._accounts.add(account)
        try:
            yield
        finally:
            self._accounts.remove(account)

    def make_room(self, asker: Account, size: int) -> None:
        self._estimate += size
        if self._estimate <= self._limit and time.monotonic() < self._read_at + _FRESH_SECONDS:
            return
        with self._lock:
            if (excess := self._excess(size)) > 0:
                pa.default_memory_pool().release_unused()
                excess = self._excess(size)
            if 0 < excess <= self._cache.nbytes:
                self._cache.shrink(excess)
                pa.default_memory_pool().release_unused()
                excess = self._excess(size)
            if excess > 0:
                largest = max([asker, *self._accounts], key=lambda each: each.meter.used)
                is_enough = largest.meter.used > max(excess, asker.meter.used + size)
                (largest if is_enough else asker).refuse(
                    f"The server would use {_mib(self._limit + excess)}, "
                    f"but max_server_memory_usage is {_mib(self._limit)}"
                )

    def _excess(self, size: int) -> int:
        self._estimate = self._process.memory_info().rss + size
        self._read_at = time.monotonic()
        return self._estimate - self._limit


def _mib(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MiB"

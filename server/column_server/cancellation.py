"""Telling a query to stop, wherever it is waiting."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from column_server.errors import Code, QueryError


class Cancellation:
    """Any thread may `cancel`. Work calls `check` between blocks; a wait uses `interrupting`."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._interrupts: list[Callable[[], None]] = []
        self._lock = threading.RLock()

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            for interrupt in list(self._interrupts):
                interrupt()

    def check(self) -> None:
        if self.is_cancelled:
            raise QueryError(Code.QUERY_WAS_CANCELLED, "The query was cancelled")

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)

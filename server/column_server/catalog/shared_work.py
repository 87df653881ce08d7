"""Work that one query does for all, such as loading a column. If it is cancelled, the next does."""

import threading
from collections.abc import Callable
from typing import TypeVar

from column_server import cancellation
from column_server.memory import unaccounted

T = TypeVar("T")

_POLL_SECONDS = 0.02


def in_turn(lock: threading.Lock, work: Callable[[], T]) -> T:
    """The memory is no query's, but the wait and the work both end if this one is cancelled."""
    query = cancellation.current.get()

    def run() -> T:
        cancellation.current.set(query)
        while not lock.acquire(timeout=_POLL_SECONDS):
            cancellation.check()
        try:
            return work()
        finally:
            lock.release()

    return unaccounted(run)

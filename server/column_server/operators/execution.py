"""One query's share of the thread pool."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TypeAlias, TypeVar

from column_codec import Block
from column_server.errors import Code, QueryError
from column_server.settings import Settings

T = TypeVar("T")
Morsel: TypeAlias = Callable[[], Block]

LAZY_BLOCK_ROWS = 1 << 20
"""Each block carries its own nested rows, so only a large one repays them."""

_SHARED_FROM_ROWS = 1 << 16
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Tasks never wait for other tasks, so queries cannot deadlock on this pool.
_POOL = ThreadPoolExecutor(_CORES, "worker")


class Execution:
    def __init__(self, settings: Settings, cancelled: threading.Event) -> None:
        self.settings = settings
        self.threads = min(settings.max_threads or _CORES, _CORES)
        self.block_rows = settings.max_block_size or LAZY_BLOCK_ROWS
        self._cancelled = cancelled

    def run(self, tasks: Iterable[Callable[[], T]]) -> Generator[T, None, None]:
        """The tasks' results, in order. At most `threads` are computed ahead of the reader."""
        pending: deque[Future[T]] = deque()
        try:
            for task in tasks:
                if self._cancelled.is_set():
                    raise QueryError(Code.QUERY_WAS_CANCELLED, "The query was cancelled")
                if self.threads == 1:
                    yield task()
                    continue
                pending.append(_POOL.submit(task))
                while pending and (len(pending) > self.threads or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def share(self, rows: int, work: Callable[[int, int], T]) -> list[T]:
        """Call `work(start, stop)` on a range of the rows for each thread."""
        if rows < _SHARED_FROM_ROWS:
            return [work(0, rows)]
        ranges = even_ranges(rows, -(-rows // self.threads))
        return list(self.run(partial(work, start, stop) for start, stop in ranges))


def even_ranges(rows: int, most: int) -> Iterator[tuple[int, int]]:
    """The fewest ranges of at most `most` rows, all of about one size."""
    count = -(-rows // most)
    return pairwise(rows * part // max(count, 1) for part in range(count + 1))


def ready(block: Block) -> Morsel:
    return lambda: block


def mapped(morsels: Iterable[Morsel], work: Callable[[Block], T]) -> Iterator[Callable[[], T]]:
    """Add work to each morsel, to be done on the same thread while its rows are in cache."""
    return (partial(lambda morsel: work(morsel()), morsel) for morsel in morsels)

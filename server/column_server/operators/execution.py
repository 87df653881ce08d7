"""One query's share of the thread pool."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TypeAlias, TypeVar

from column_codec import Block
from column_codec.native.sizing import LAZY_BLOCK_ROWS
from column_server.cancellation import Cancellation
from column_server.settings import Settings

T = TypeVar("T")
Morsel: TypeAlias = Callable[[], Block]

_SHARED_FROM_ROWS = 1 << 16
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Tasks never wait for other tasks, so queries cannot deadlock on this pool.
_POOL = ThreadPoolExecutor(_CORES, "worker")


class Execution:
    """`is_streamed`: whether the next morsel may be long in coming, so none should wait for it."""

    def __init__(self, settings: Settings, cancellation: Cancellation, is_streamed: bool) -> None:
        self.settings = settings
        self.threads = min(settings.max_threads or _CORES, _CORES)
        self.block_rows = settings.max_block_size or LAZY_BLOCK_ROWS
        self._cancellation = cancellation
        self._is_streamed = is_streamed

    def run(self, tasks: Iterable[Callable[[], T]]) -> Generator[T, None, None]:
        """The tasks' results, in order. At most `threads` are computed ahead of the reader."""
        return self._run(tasks, 1 if self._is_streamed else self.threads)

    def _run(self, tasks: Iterable[Callable[[], T]], threads: int) -> Generator[T, None, None]:
        pending: deque[Future[T]] = deque()
        try:
            for task in tasks:
                self._cancellation.check()
                if threads == 1:
                    yield task()
                    continue
                pending.append(_POOL.submit(task))
                while pending and (len(pending) > threads or pending[0].done()):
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
        return list(self._run([partial(work, *each) for each in ranges], self.threads))


def even_ranges(rows: int, most: int) -> Iterator[tuple[int, int]]:
    """The fewest ranges of at most `most` rows, all of about one size."""
    count = -(-rows // most)
    return pairwise(rows * part // max(count, 1) for part in range(count + 1))


def ready(block: Block) -> Morsel:
    return lambda: block


def mapped(morsels: Iterable[Morsel], work: Callable[[Block], T]) -> Iterator[Callable[[], T]]:
    """Add work to each morsel, to be done on the same thread while its rows are in cache."""
    return (partial(lambda morsel: work(morsel()), morsel) for morsel in morsels)

"""One query's share of the thread pool."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from column_codec import Block
from column_codec.native.sizing import LAZY_BLOCK_ROWS
from column_server.cancellation import Cancellation
from column_server.expressions import Field
from column_server.operators.profile import NodeProfile
from column_server.settings import Settings

if TYPE_CHECKING:
    from column_server.operators.runtime_filters import FilterUse, KeyFilter

T = TypeVar("T")
Morsel: TypeAlias = Callable[[], Block]

_REDUCED_ROWS = 1 << 18
"""Large enough to repay the interpreter, small enough for temporaries to stay in cache."""
_SHARED_FROM_ROWS = 1 << 16
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Tasks never wait for other tasks, so queries cannot deadlock on this pool.
_POOL = ThreadPoolExecutor(_CORES, "worker")


@dataclass(frozen=True)
class Demand:
    """What an operator's reader would like of its morsels."""

    rows: int
    is_approximate: bool
    """Whether `rows` is our own choice, and not the user's limit."""
    is_reduced: bool = False
    """Whether they end in an aggregate, and so are never sent."""
    is_whole: bool = False
    """Whether they will be joined into one block, so that a table need not be cut up first."""

    @property
    def fanned_out_rows(self) -> int:
        """A join's repeats cost little more than an index, so it takes more to fill a morsel."""
        return LAZY_BLOCK_ROWS if self.is_approximate else self.rows


class Execution:
    """`is_streamed`: whether the next morsel may be long in coming, so none should wait for it."""

    def __init__(self, settings: Settings, cancellation: Cancellation, is_streamed: bool) -> None:
        self.settings = settings
        self.threads = min(settings.max_threads or _CORES, _CORES)
        self.build_threads = self.threads if settings.join_algorithm == "parallel_hash" else 1
        rows = settings.max_block_size
        self.to_send = Demand(rows or LAZY_BLOCK_ROWS, not rows)
        self.to_reduce = Demand(rows or _REDUCED_ROWS, not rows, is_reduced=True)
        self.runtime_filters: dict[int, KeyFilter] = {}
        self.filter_uses: dict[tuple[int, Field], FilterUse] = {}
        self.profiles: dict[int, NodeProfile] | None = None
        """By the `id` of a plan's node, if the query is being analysed."""
        self.check = cancellation.check
        self._is_streamed = is_streamed

    def observed(self, node: object, morsels: Iterator[Morsel]) -> Iterator[Morsel]:
        if self.profiles is None:
            return morsels
        return self.profiles.setdefault(id(node), NodeProfile()).watch(morsels)

    def run(self, tasks: Iterable[Callable[[], T]]) -> Generator[T, None, None]:
        """The tasks' results, in order. At most `threads` are computed ahead of the reader."""
        return self._run(tasks, 1 if self._is_streamed else self.threads)

    def _run(self, tasks: Iterable[Callable[[], T]], threads: int) -> Generator[T, None, None]:
        pending: deque[Future[T]] = deque()
        try:
            for task in tasks:
                self.check()
                if threads == 1:
                    yield task()
                    continue
                pending.append(_submit(task))
                while pending and (len(pending) > threads or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def start(self, work: Callable[[], T], rows: int) -> Callable[[], T]:
        """Begin work on so many rows beside the caller's own. Call what is returned to get it."""
        is_shared = rows >= _SHARED_FROM_ROWS and self.build_threads > 1
        return _submit(work).result if is_shared else work

    def share(self, rows: int, work: Callable[[int, int], T]) -> list[T]:
        """Call `work(start, stop)` on a range of the rows for each thread."""
        if rows < _SHARED_FROM_ROWS:
            return [work(0, rows)]
        ranges = even_ranges(rows, -(-rows // self.build_threads))
        return list(self._run([partial(work, *each) for each in ranges], self.build_threads))


def _submit(task: Callable[[], T]) -> Future[T]:
    """The task runs in the query's context, which holds its memory account."""
    return _POOL.submit(copy_context().run, task)


def even_ranges(rows: int, most: int) -> Iterator[tuple[int, int]]:
    """The fewest ranges of at most `most` rows, all of about one size."""
    count = -(-rows // most)
    return pairwise(rows * part // max(count, 1) for part in range(count + 1))


def ready(block: Block) -> Morsel:
    return lambda: block


def mapped(morsels: Iterable[Morsel], work: Callable[[Block], T]) -> Iterator[Callable[[], T]]:
    """Add work to each morsel, to be done on the same thread while its rows are in cache."""
    return (partial(lambda morsel: work(morsel()), morsel) for morsel in morsels)

"""The asyncio client: the methods of `Connection`, awaited."""

import asyncio
from collections.abc import AsyncIterable, Iterator, Sequence
from typing import Any, Self, Unpack

from column_client.core import Core
from column_client.inserting import Target
from column_client.links.asynchronous import AsyncLink
from column_client.options import ConnectArguments, parse_url
from column_client.request import Params, QueryArguments, Request, Stats
from column_client.result import Result
from column_client.streams import AsyncStream


async def connect_async(url: str, **arguments: Unpack[ConnectArguments]) -> "AsyncConnection":
    """`connect`, on the running event loop."""
    core = Core(parse_url(url, **arguments), AsyncLink)
    await core.connect()
    return AsyncConnection(core)


class AsyncConnection:
    """Runs one query at a time. Cancelling the task that awaits a query stops it on the server."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def query(
        self, sql: str, params: Params = None, **arguments: Unpack[QueryArguments]
    ) -> Result:
        return await self._core.query(Request(sql, params, **arguments))

    def stream(
        self, sql: str, params: Params = None, **arguments: Unpack[QueryArguments]
    ) -> AsyncStream:
        """The query starts when the stream is entered, awaited or iterated."""
        return AsyncStream(self._core, Request(sql, params, **arguments))

    async def execute(
        self, sql: str, params: Params = None, **arguments: Unpack[QueryArguments]
    ) -> Stats:
        return (await self._core.query(Request(sql, params, **arguments), keep_rows=False)).stats

    async def insert(
        self,
        table: str,
        data: Any,
        *,
        columns: Sequence[str] | None = None,
        database: str | None = None,
        **arguments: Unpack[QueryArguments],
    ) -> Stats:
        """Also takes an async iterable, such as another connection's stream."""
        target = Target(table, database, columns)
        if not isinstance(data, AsyncIterable):
            return await self._core.insert(target, data, arguments)
        puller = _Puller(data)
        try:
            return await self._core.insert(target, puller, arguments)
        finally:
            await puller.stop()

    async def cancel(self) -> None:
        self._core.cancel()

    async def close(self) -> None:
        self._core.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncConnection to {self._core}>"


class _Puller:
    """Inserts pull their data on a worker thread, which waits while the loop makes each item."""

    def __init__(self, items: AsyncIterable[Any]) -> None:
        self._items = aiter(items)
        self._loop = asyncio.get_running_loop()
        self._pulling: asyncio.Task[Any] | None = None
        self._is_stopped = False

    def __iter__(self) -> Iterator[Any]:
        while pulled := asyncio.run_coroutine_threadsafe(self._pull(), self._loop).result():
            yield pulled[0]

    async def stop(self) -> None:
        """Leave the source alone once the insert has ended, however it did."""
        self._is_stopped = True
        if self._pulling is not None and self._pulling.cancel():
            await asyncio.wait([self._pulling])

    async def _pull(self) -> list[Any]:
        if self._is_stopped:
            raise asyncio.CancelledError
        self._pulling = asyncio.current_task()
        try:
            return [await anext(self._items)]
        except StopAsyncIteration:
            return []

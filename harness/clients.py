"""The asyncio client behind blocking methods, so that one test can drive every client."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import uvloop

from column_client import AsyncConnection
from column_client.blocking import open_connection
from column_client.core import Core
from column_client.links.asynchronous import AsyncLink
from column_client.options import parse_url

LOOPS = {"asyncio": asyncio.new_event_loop, "uvloop": uvloop.new_event_loop}


class Awaited:
    """Runs an object's coroutines on a loop in another thread, and waits for them."""

    def __init__(self, inner: Any, loop: asyncio.AbstractEventLoop) -> None:
        self._inner = inner
        self._loop = loop

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._inner, name)
        if not inspect.iscoroutinefunction(found):
            return found
        return lambda *args, **kwargs: asyncio.run_coroutine_threadsafe(
            found(*args, **kwargs), self._loop
        ).result()

    def stream(self, *args: Any, **kwargs: Any) -> "Awaited":
        stream = Awaited(self._inner.stream(*args, **kwargs), self._loop)
        stream.__aenter__()
        return stream

    def __iter__(self) -> "Awaited":
        return self

    def __next__(self) -> Any:
        try:
            return self.__anext__()
        except StopAsyncIteration:
            raise StopIteration from None

    def __enter__(self) -> "Awaited":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextmanager
def connector(client: str, compression: str = "none") -> Iterator[Callable[..., Any]]:
    """Yields a `connect` that also takes a revision. `client` is "blocking" or one of LOOPS."""

    def connect(url: str, revision: int | None = None, **arguments: Any) -> Any:
        if "compression=" not in url:
            url += f"{'&' if '?' in url else '?'}compression={compression}"
        options = parse_url(url, **arguments)
        options = replace(options, revision=revision or options.revision)
        if loop is None:
            return stack.enter_context(open_connection(options))
        core = Core(options, AsyncLink)
        Awaited(core, loop).connect()
        return stack.enter_context(Awaited(AsyncConnection(core), loop))

    with ExitStack() as stack:
        loop = None if client == "blocking" else stack.enter_context(_running(LOOPS[client]()))
        yield connect


@contextmanager
def _running(loop: asyncio.AbstractEventLoop) -> Iterator[asyncio.AbstractEventLoop]:
    thread = threading.Thread(target=loop.run_forever, name="event-loop", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.001), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()

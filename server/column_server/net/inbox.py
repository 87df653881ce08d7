"""Receives a client's packets, and gives up on a client that stays silent."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from column_client.links.wire import Wire
from column_codec.protocol.channel import Channel
from column_server.errors import Code, QueryError


class Inbox:
    def __init__(self, wire: Wire, channel: Channel, timeout: float) -> None:
        self.owes_rows = False
        """Whether the client is in the middle of an INSERT's blocks."""
        self.listener: Callable[[Any], None] | None = None
        """Is given each packet that is read ahead, or the error that ended its read."""
        self._wire = wire
        self._channel = channel
        self._timeout = timeout
        self._ahead: asyncio.Task[Any] | None = None

    async def receive(self) -> Any:
        reading, self._ahead = self._ahead, None
        async with within("idle_timeout", self._timeout):
            return await (reading or self._wire.read(self._channel.decode()))

    def read_ahead(self) -> None:
        """Starts on the next packet. One that was read ahead before is dropped."""
        self._ahead = asyncio.create_task(self._wire.read(self._channel.decode()))
        self._ahead.add_done_callback(self._announce)

    async def peek(self) -> Any:
        """The packet that is read ahead. If this wait is given up, the read keeps its place."""
        assert self._ahead is not None
        async with within("idle_timeout", self._timeout):
            return await asyncio.shield(self._ahead)

    async def stopped(self) -> None:
        """Waits for the read ahead to end, however it does."""
        if self._ahead is not None:
            await asyncio.wait([self._ahead])

    def stop(self) -> None:
        if self._ahead is not None:
            self._ahead.cancel()

    def _announce(self, reading: asyncio.Task[Any]) -> None:
        error = ConnectionResetError() if reading.cancelled() else reading.exception()
        if self.listener is not None:
            self.listener(error or reading.result())


@asynccontextmanager
async def within(limit: str, seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        message = f"The client was silent for {limit}, {seconds:g} seconds"
        raise QueryError(Code.SOCKET_TIMEOUT, message) from None


def unexpected(packet: Any) -> QueryError:
    return QueryError(
        Code.UNEXPECTED_PACKET_FROM_CLIENT, f"Unexpected {type(packet).__name__} packet"
    )

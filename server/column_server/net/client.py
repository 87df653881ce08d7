"""The client as a query's thread sees it: calls that block, and that a cancellation ends."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from column_codec import Block, revisions
from column_codec.memory import Buffer
from column_codec.protocol.block_packets import Data, ProfileEvents
from column_codec.protocol.channel import Channel
from column_server.memory import require
from column_server.net.outbox import Outbox
from column_server.processes import Process

T = TypeVar("T")


class Client:
    def __init__(
        self,
        channel: Channel,
        outbox: Outbox,
        next_block: Callable[[], Coroutine[Any, Any, Block]],
        process: Process,
    ) -> None:
        self.channel = channel
        self._outbox = outbox
        self._next_block = next_block
        self._process = process
        self._loop = asyncio.get_running_loop()
        self._sending: Future[None] | None = None

    def send(self, buffers: list[Buffer]) -> None:
        """Waits for the packet before, so that one is computed while another is sent."""
        if self._sending is not None:
            self._wait(self._sending)
        self._process.sent_bytes += sum(memoryview(each).nbytes for each in buffers)
        self._sending = self._outbox.post(buffers)

    def sign_off(self, packet: Any) -> None:
        """After a write is committed, when neither a wait nor a cancellation may fail the query."""
        self._outbox.post(self.channel.encode(packet))

    def receive(self, header: Block) -> Iterator[Block]:
        """The blocks of an INSERT."""
        self.send(self.channel.encode(Data(header)))
        while True:
            block = self._wait(asyncio.run_coroutine_threadsafe(self._next_block(), self._loop))
            require(0)
            # clickhouse-driver waits for one of these after each block.
            if self.channel.revision >= revisions.EVENTS_IN_INSERT:
                self.send(self.channel.encode(ProfileEvents()))
            if not block.names:
                return
            yield block

    def _wait(self, future: Future[T]) -> T:
        return self._process.wait_for_any([future]).result()

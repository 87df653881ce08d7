"""The event loop's side of one query, whose `Answer` runs on a thread.

It tells the progress, fetches an INSERT's blocks, and sends the last packet. It stops the query
when that is late, or when its client cancels or leaves.
"""

import asyncio
from concurrent.futures import Executor
from contextvars import Context
from typing import Any

from column_client.links.wire import Wire
from column_codec import Block, Error
from column_codec.protocol.block_packets import Data
from column_codec.protocol.channel import Channel
from column_codec.protocol.client_packets import Cancel
from column_codec.protocol.server_packets import EndOfStream, Failure, Progress
from column_server.errors import Code, QueryError
from column_server.net.answer import Answer
from column_server.net.failures import failure_of
from column_server.net.inbox import Inbox, unexpected
from column_server.net.outbox import Outbox
from column_server.processes import Process
from column_server.sql import is_write

_TICK_SECONDS = 0.05


class Supervisor:
    def __init__(
        self, sql: str, process: Process, wire: Wire, channel: Channel, inbox: Inbox, outbox: Outbox
    ) -> None:
        self._sql = sql
        self._process = process
        self._wire = wire
        self._channel = channel
        self._inbox = inbox
        self._outbox = outbox
        self._is_cancel_asked = False
        self._is_over = False

    async def run(self, answer: Answer, threads: Executor) -> None:
        process = self._process
        self._inbox.owes_rows = False
        self._inbox.listener = self._stop_if_asked
        self._inbox.read_ahead()
        async with process.turns.starting:
            work = asyncio.wrap_future(threads.submit(Context().run, answer.give))
            if not process.turns.is_full:
                await asyncio.wait([work], timeout=_TICK_SECONDS)
        while not (work.done() or (await asyncio.wait([work], timeout=_TICK_SECONDS))[0]):
            process.stop_if_late()
            if self._wire.is_closing:
                process.cancellation.cancel(self._outbox.why_closed)
            elif self._wire.writable.is_set():
                self._tell_progress()
        self._is_over = True
        self._inbox.listener = None  # An idle connection must not keep its last query alive.
        packets = self._last_packets(work.result())
        await asyncio.wrap_future(self._outbox.post(self._channel.encode(*packets)))

    async def next_block(self) -> Block:
        """Of an INSERT. A packet that comes after the query's end is left to the connection."""
        self._require_running()
        self._inbox.owes_rows = True
        packet = await self._inbox.peek()
        self._require_running()
        if not isinstance(packet, Data):
            raise unexpected(packet)
        self._inbox.owes_rows = bool(packet.block.names)
        self._inbox.read_ahead()
        return packet.block

    def _require_running(self) -> None:
        if self._is_over:
            raise ConnectionResetError

    def _stop_if_asked(self, heard: Any) -> None:
        cancellation = self._process.cancellation
        match heard:
            case Error():
                failure = failure_of(heard)
                cancellation.cancel(QueryError(failure.code, failure.message))
            case BaseException():
                cancellation.cancel(self._outbox.why_closed)
            case Cancel():
                self._is_cancel_asked = True
                cancellation.cancel()

    def _tell_progress(self) -> None:
        # Behind packets that came early, only a write can find that the client has left.
        is_deaf = self._wire.has_input and not self._inbox.owes_rows
        if (progress := self._process.progress.maybe_take()) or is_deaf:
            self._outbox.post(self._channel.encode(progress or Progress()))

    def _last_packets(self, failure: Failure | None) -> list[Any]:
        if failure is None:
            progress = self._process.progress.maybe_take()
            return [progress, EndOfStream()] if progress else [EndOfStream()]
        # Only a client that asked for a short result may take it for a whole one.
        # The end of a write is its acknowledgement, so a cancelled one fails.
        is_wanted = self._is_cancel_asked and failure.code == Code.QUERY_WAS_CANCELLED
        return [EndOfStream() if is_wanted and not is_write(self._sql) else failure]

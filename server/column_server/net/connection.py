"""The life of one client's connection. All of it runs on the event loop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import Context
from typing import Any

from column_client.links.wire import Wire
from column_client.options import Address
from column_codec import Block, Error, Limits, revisions
from column_codec.native.frames import Compression
from column_codec.protocol.block_packets import Data, Scalar
from column_codec.protocol.channel import Channel
from column_codec.protocol.client_packets import (
    NOT_CHUNKED,
    Cancel,
    ClientHello,
    Ping,
    Query,
    TablesStatusRequest,
)
from column_codec.protocol.server_packets import (
    EndOfStream,
    Pong,
    Progress,
    ServerHello,
    TablesStatusResponse,
    TableStatus,
)
from column_codec.reader import Decoder
from column_server.catalog.external import ExternalTables
from column_server.errors import Code, QueryError, unsupported
from column_server.net.answer import Answer, Session
from column_server.net.client import Client
from column_server.net.failures import failure_of
from column_server.net.node import Node
from column_server.net.outbox import Outbox
from column_server.processes import Process
from column_server.sql import is_write

_HELLO = ServerHello(name="column-server", display_name="column-server")
_STRANGERS_LIMITS = Limits(max_text_bytes=1 << 12, max_block_bytes=1 << 14)
_TICK_SECONDS = 0.05
_LINGER_SECONDS = 1


class Connection:
    def __init__(self, wire: Wire, node: Node) -> None:
        self._wire = wire
        self._node = node
        self._address = str(Address(*(wire.transport.get_extra_info("peername") or ("", 0))[:2]))
        self._channel = Channel.for_server(limits=_STRANGERS_LIMITS)
        self._outbox = Outbox(wire, node.limits.send_timeout)
        self._next_packet: asyncio.Task[Any] | None = None
        self._process: Process | None = None
        self._is_cancel_asked = False
        self._is_idle = True
        self._is_closing = False
        self._owes_rows = False
        """Whether the client is in the middle of an INSERT's blocks."""

    async def serve(self, refusal: QueryError | None = None) -> None:
        """Until the client leaves or breaks the protocol."""
        try:
            with suppress(ConnectionError):
                try:
                    if refusal:
                        raise refusal
                    await self._converse()
                except ConnectionError:
                    raise
                except Exception as error:
                    await self._fail(error)
        finally:
            self._stop_reading()
            self._wire.close()
            # Closing waits for the client to read what is left.
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._wire.abort)

    def close_when_idle(self) -> None:
        self._is_closing = True
        if self._is_idle:
            self._wire.close()
            if self._outbox.is_encrypted:  # TLS waits for a goodbye, which no idle client says.
                asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._wire.abort)

    def abort(self) -> None:
        self._wire.abort()

    async def _converse(self) -> None:
        limits = self._node.limits
        async with self._within("handshake_timeout"):
            session = await self._handshake()
        self._channel.source.limits = Limits(
            max_text_bytes=limits.max_packet_size,
            max_block_bytes=limits.max_block_bytes,
            max_frame_bytes=limits.max_block_bytes,
        )
        while not self._is_closing:
            self._is_idle = True
            packet = await self._receive()
            self._is_idle = False
            await self._respond(packet, session)
        if self._next_packet is not None:
            # The process must outlive the end of the result. This read ends once that has left.
            self._wire.close()
            await asyncio.wait([self._next_packet])

    async def _handshake(self) -> Session:
        hello = await self._wire.read(self._channel.decode(only=ClientHello))
        if hello.revision < revisions.OLDEST:
            raise unsupported(f"Protocol revision {hello.revision}, older than {revisions.OLDEST},")
        name = hello.user or "default"
        user = await self._node.users.authenticate(name, hello.password)
        if hello.database not in ("", "default"):
            raise QueryError(Code.UNKNOWN_DATABASE, f"Database {hello.database!r} does not exist")
        await self._send(_HELLO)
        addendum = await self._wire.read(self._channel.decode_addendum())
        if {addendum.send_chunking, addendum.receive_chunking} != {NOT_CHUNKED}:
            raise unsupported("The chunked protocol")
        return Session(name, user.writes)

    async def _respond(self, packet: Any, session: Session) -> None:
        match packet:
            case Query():
                await self._answer(packet, await self._receive_inputs(packet), session)
            case Ping():
                await self._send(Pong())
            case Cancel():
                pass  # It crossed with the end of its query.
            case Data(block) if self._owes_rows:
                self._owes_rows = bool(block.names)  # The rest of an INSERT that has failed.
            case TablesStatusRequest(tables):
                statuses = (TableStatus(each.database, each.table) for each in tables)
                await self._send(TablesStatusResponse(tuple(statuses)))
            case _:
                raise _unexpected(packet)

    async def _receive_inputs(self, query: Query) -> ExternalTables:
        inputs = ExternalTables(self._node.limits.max_external_table_bytes)
        self._channel.compression = Compression.LZ4 if query.is_compressed else None
        while isinstance(packet := await self._receive(), Data | Scalar):
            if isinstance(packet, Data) and not packet.block.names:
                return inputs
            inputs.add(packet.table, packet.block, is_scalar=isinstance(packet, Scalar))
        raise _unexpected(packet)

    async def _answer(self, query: Query, inputs: ExternalTables, session: Session) -> None:
        node = self._node
        process = Process(
            query, session.user, self._address, node.ledger, node.turns_for(query.sql)
        )
        client = Client(self._channel, self._outbox, self._next_block, process)
        self._process, self._is_cancel_asked, self._owes_rows = process, False, False
        self._read_ahead()
        answer = Answer(query, inputs, session, node, process, client)
        async with process.turns.starting:
            work = asyncio.wrap_future(node.drivers.submit(Context().run, answer.give))
            if not process.turns.is_full:
                await asyncio.wait([work], timeout=_TICK_SECONDS)
        while not (work.done() or (await asyncio.wait([work], timeout=_TICK_SECONDS))[0]):
            process.stop_if_late()
            if self._wire.is_closing:
                process.cancellation.cancel(self._outbox.why_closed)
            elif self._wire.writable.is_set():
                self._tell_progress(process)
        self._process = None
        failure = work.result()
        # Only a client that asked for a short result may take it for a whole one.
        # The end of a write is its acknowledgement, so a cancelled one fails.
        is_cancelled = failure and failure.code == Code.QUERY_WAS_CANCELLED
        is_wanted = is_cancelled and self._is_cancel_asked and not is_write(query.sql)
        last = EndOfStream() if is_wanted or not failure else failure
        packets = filter(None, [None if failure else process.progress.maybe_take(), last])
        await asyncio.wrap_future(self._outbox.post(self._channel.encode(*packets)))

    def _tell_progress(self, process: Process) -> None:
        # Behind packets that came early, only a write can find that the client has left.
        is_deaf = self._wire.has_input and not self._owes_rows
        if (progress := process.progress.maybe_take()) or is_deaf:
            self._outbox.post(self._channel.encode(progress or Progress()))

    async def _next_block(self) -> Block:
        if self._process is None or self._next_packet is None:
            raise ConnectionResetError
        self._owes_rows = True
        # The read goes on if the query ends first, and so the connection keeps its place.
        reading = self._next_packet
        async with self._within("idle_timeout"):
            packet = await asyncio.shield(reading)
        if self._process is None or self._next_packet is not reading:
            raise ConnectionResetError
        if not isinstance(packet, Data):
            raise _unexpected(packet)
        self._owes_rows = bool(packet.block.names)
        self._read_ahead()
        return packet.block

    def _read_ahead(self) -> None:
        """So that a Cancel or a closed socket is noticed while the query runs."""

        def stop_if_asked(reading: asyncio.Task[Any]) -> None:
            error = ConnectionResetError() if reading.cancelled() else reading.exception()
            if self._process is None:
                return
            if isinstance(error, Error):
                failure = failure_of(error)
                self._process.cancellation.cancel(QueryError(failure.code, failure.message))
            elif error:
                self._process.cancellation.cancel(self._outbox.why_closed)
            elif isinstance(reading.result(), Cancel):
                self._is_cancel_asked = True
                self._process.cancellation.cancel()

        self._next_packet = asyncio.create_task(self._wire.read(self._channel.decode()))
        self._next_packet.add_done_callback(stop_if_asked)

    async def _receive(self) -> Any:
        reading, self._next_packet = self._next_packet, None
        async with self._within("idle_timeout"):
            return await (reading or self._wire.read(self._channel.decode()))

    async def _send(self, packet: Any) -> None:
        await self._outbox.send(self._channel.encode(packet))

    async def _fail(self, error: Exception) -> None:
        failure = failure_of(error)
        self._node.reports.connection_failed(self._address, failure)
        self._stop_reading()
        self._is_idle = True
        # Closing on unread bytes resets the connection, and the client may then miss the cause.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                await self._send(failure)
                await self._wire.read(_discard())

    def _stop_reading(self) -> None:
        if self._next_packet is not None:
            self._next_packet.cancel()

    @asynccontextmanager
    async def _within(self, limit: str) -> AsyncIterator[None]:
        seconds = getattr(self._node.limits, limit)
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            message = f"The client was silent for {limit}, {seconds:g} seconds"
            raise QueryError(Code.SOCKET_TIMEOUT, message) from None


def _discard() -> Decoder[None]:
    scratch = memoryview(bytearray(1 << 16))
    while True:
        yield scratch


def _unexpected(packet: Any) -> QueryError:
    return QueryError(
        Code.UNEXPECTED_PACKET_FROM_CLIENT, f"Unexpected {type(packet).__name__} packet"
    )

"""The life of one client's connection. All of it runs on the event loop."""

import asyncio
from contextlib import suppress
from typing import Any

from column_client.links.wire import Wire
from column_client.options import Address
from column_codec import Limits
from column_codec.native.frames import Compression
from column_codec.protocol.block_packets import Data, Scalar
from column_codec.protocol.channel import Channel
from column_codec.protocol.client_packets import Cancel, Ping, Query, TablesStatusRequest
from column_codec.protocol.server_packets import Pong, TablesStatusResponse, TableStatus
from column_codec.reader import Decoder
from column_server.catalog.external import ExternalTables
from column_server.errors import QueryError
from column_server.net.answer import Answer
from column_server.net.client import Client
from column_server.net.failures import failure_of
from column_server.net.inbox import Inbox, unexpected, within
from column_server.net.node import Node
from column_server.net.outbox import Outbox
from column_server.net.session import Session, handshake
from column_server.net.supervisor import Supervisor
from column_server.processes import Process

_STRANGERS_LIMITS = Limits(max_text_bytes=1 << 12, max_block_bytes=1 << 14)
_LINGER_SECONDS = 1


class Connection:
    def __init__(self, wire: Wire, node: Node) -> None:
        self._wire = wire
        self._node = node
        self._address = str(Address(*(wire.transport.get_extra_info("peername") or ("", 0))[:2]))
        self._channel = Channel.for_server(limits=_STRANGERS_LIMITS)
        self._inbox = Inbox(wire, self._channel, node.limits.idle_timeout)
        self._outbox = Outbox(wire, node.limits.send_timeout)
        self._is_idle = True
        self._is_closing = False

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
            self._inbox.stop()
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
        async with within("handshake_timeout", limits.handshake_timeout):
            session = await handshake(self._wire, self._channel, self._outbox, self._node.users)
        self._channel.source.limits = Limits(
            max_text_bytes=limits.max_packet_size,
            max_block_bytes=limits.max_block_bytes,
            max_frame_bytes=limits.max_block_bytes,
        )
        while not self._is_closing:
            self._is_idle = True
            packet = await self._inbox.receive()
            self._is_idle = False
            await self._respond(packet, session)
        # The process must outlive the end of the result. The read ahead ends once that has left.
        self._wire.close()
        await self._inbox.stopped()

    async def _respond(self, packet: Any, session: Session) -> None:
        match packet:
            case Query():
                await self._answer(packet, await self._receive_inputs(packet), session)
            case Ping():
                await self._send(Pong())
            case Cancel():
                pass  # It crossed with the end of its query.
            case Data(block) if self._inbox.owes_rows:
                self._inbox.owes_rows = bool(block.names)  # The rest of an INSERT that has failed.
            case TablesStatusRequest(tables):
                statuses = (TableStatus(each.database, each.table) for each in tables)
                await self._send(TablesStatusResponse(tuple(statuses)))
            case _:
                raise unexpected(packet)

    async def _receive_inputs(self, query: Query) -> ExternalTables:
        inputs = ExternalTables(self._node.limits.max_external_table_bytes)
        self._channel.compression = Compression.LZ4 if query.is_compressed else None
        while isinstance(packet := await self._inbox.receive(), Data | Scalar):
            if isinstance(packet, Data) and not packet.block.names:
                return inputs
            inputs.add(packet.table, packet.block, is_scalar=isinstance(packet, Scalar))
        raise unexpected(packet)

    async def _answer(self, query: Query, inputs: ExternalTables, session: Session) -> None:
        node = self._node
        process = Process(
            query, session.user, self._address, node.ledger, node.turns_for(query.sql)
        )
        supervisor = Supervisor(
            query.sql, process, self._wire, self._channel, self._inbox, self._outbox
        )
        client = Client(self._channel, self._outbox, supervisor.next_block, process)
        await supervisor.run(Answer(query, inputs, session, node, process, client), node.drivers)

    async def _send(self, packet: Any) -> None:
        await self._outbox.send(self._channel.encode(packet))

    async def _fail(self, error: Exception) -> None:
        failure = failure_of(error)
        self._node.reports.connection_failed(self._address, failure)
        self._inbox.stop()
        self._is_idle = True
        # Closing on unread bytes resets the connection, and the client may then miss the cause.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                await self._send(failure)
                await self._wire.read(_discard())


def _discard() -> Decoder[None]:
    scratch = memoryview(bytearray(1 << 16))
    while True:
        yield scratch

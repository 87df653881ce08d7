"""The life of one client's connection."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from column_client.links.wire import Wire
from column_codec import Error, Limits, revisions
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
    Pong,
    ServerHello,
    TablesStatusResponse,
    TableStatus,
)
from column_server.cancellation import Cancellation
from column_server.catalog import Catalog
from column_server.errors import Code, QueryError, unsupported
from column_server.net.answer import answer, failure_of

_HELLO = ServerHello(name="column-server", display_name="column-server")
_LIMITS = Limits(max_block_bytes=1 << 28)


class Connection:
    def __init__(self, wire: Wire, catalog: Catalog) -> None:
        self._wire = wire
        self._catalog = catalog
        self._channel = Channel.for_server(limits=_LIMITS)
        self._next_packet: asyncio.Task[Any] | None = None
        # A thread of its own, so that a query that waits for another node holds up nobody else.
        self._driver = ThreadPoolExecutor(1, "query")

    async def serve(self) -> None:
        """Until the client leaves or breaks the protocol."""
        try:
            try:
                await self._handshake()
                while True:
                    await self._respond(await self._receive())
            except Error as error:
                await self._send(failure_of(error))
        except ConnectionError:
            pass
        finally:
            if self._next_packet is not None:
                self._next_packet.cancel()
            self._driver.shutdown(wait=False)
            self._wire.close()

    async def _handshake(self) -> None:
        hello = await self._receive()
        if not isinstance(hello, ClientHello):
            raise _unexpected(hello)
        if hello.revision < revisions.OLDEST:
            raise unsupported(f"Protocol revision {hello.revision}, older than {revisions.OLDEST},")
        if hello.user not in ("", "default") or hello.password:
            raise QueryError(Code.AUTHENTICATION_FAILED, "Wrong user name or password")
        if hello.database not in ("", "default"):
            raise QueryError(Code.UNKNOWN_DATABASE, f"Database {hello.database!r} does not exist")
        await self._send(_HELLO)
        addendum = await self._wire.read(self._channel.decode_addendum())
        if {addendum.send_chunking, addendum.receive_chunking} != {NOT_CHUNKED}:
            raise unsupported("The chunked protocol")

    async def _respond(self, packet: Any) -> None:
        match packet:
            case Query():
                await self._receive_inputs(packet)
                await self._answer(packet)
            case Ping():
                await self._send(Pong())
            case Cancel():
                pass  # It crossed with the end of its query.
            case TablesStatusRequest(tables):
                statuses = (TableStatus(each.database, each.table) for each in tables)
                await self._send(TablesStatusResponse(tuple(statuses)))
            case _:
                raise _unexpected(packet)

    async def _receive_inputs(self, query: Query) -> None:
        """Scalars and external tables are dropped: a query that names one finds no such thing."""
        self._channel.compression = Compression.LZ4 if query.is_compressed else None
        while isinstance(packet := await self._receive(), Data | Scalar):
            if isinstance(packet, Data) and not packet.block.names:
                return
        raise _unexpected(packet)

    async def _answer(self, query: Query) -> None:
        cancellation = Cancellation()

        def cancel_if_asked(packet: asyncio.Task[Any]) -> None:
            if packet.cancelled() or packet.exception() or isinstance(packet.result(), Cancel):
                cancellation.cancel()

        self._next_packet = asyncio.create_task(self._wire.read(self._channel.decode()))
        self._next_packet.add_done_callback(cancel_if_asked)
        packets = answer(query, self._catalog, self._channel, cancellation)
        try:
            # One packet is computed while the one before it is sent.
            coming = self._driver.submit(next, packets, None)
            while buffers := await asyncio.wrap_future(coming):
                coming = self._driver.submit(next, packets, None)
                await self._wire.write(buffers)
        except BaseException:
            cancellation.cancel()
            self._driver.submit(packets.close)
            raise

    async def _receive(self) -> Any:
        reading, self._next_packet = self._next_packet, None
        return await (reading or self._wire.read(self._channel.decode()))

    async def _send(self, packet: Any) -> None:
        await self._wire.write(self._channel.encode(packet))


def _unexpected(packet: Any) -> QueryError:
    return QueryError(
        Code.UNEXPECTED_PACKET_FROM_CLIENT, f"Unexpected {type(packet).__name__} packet"
    )

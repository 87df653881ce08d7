"""The client's side of the conversation, without I/O.

Each step is a generator. Like a decoder it yields a buffer to fill, and it may also yield a list
of buffers to send. A step that is abandoned, or that raises anything but a ServerError, leaves
the session in an unknown state: its socket must be closed.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from column_client.errors import NetworkError, ServerError
from column_client.options import Options
from column_client.result import Stats
from column_codec import Block, DecodeError, revisions
from column_codec.memory import Buffer
from column_codec.protocol.block_packets import Data
from column_codec.protocol.channel import Channel
from column_codec.protocol.client_packets import Addendum, Cancel, ClientHello, ClientInfo, Query
from column_codec.protocol.records import IMPORTANT, Setting
from column_codec.protocol.server_packets import EndOfStream, Failure, ServerHello, TimezoneUpdate

T = TypeVar("T")
Step: TypeAlias = Generator[memoryview | list[Buffer], int, T]

_NAME = "column-client"


@dataclass
class Reply:
    """What has come back for one query so far."""

    header: Block = field(default_factory=lambda: Block([], []))
    stats: Stats = field(default_factory=Stats)
    is_over: bool = False


class Session:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._channel = Channel.for_client(options.revision)
        self._server_zone = "UTC"

    def handshake(self) -> Step[None]:
        options = self._options
        yield self._channel.encode(
            ClientHello(
                name=_NAME,
                revision=options.revision,
                database=options.database,
                user=options.user,
                password=options.password,
            )
        )
        try:
            hello = yield from self._channel.decode()
        except DecodeError:
            hello = None
        if isinstance(hello, Failure):
            raise ServerError(hello.code, hello.message)
        if not isinstance(hello, ServerHello):
            raise NetworkError(f"{options.address} does not speak ClickHouse's native protocol")
        if hello.revision < revisions.OLDEST:
            raise NetworkError(
                f"{options.address} speaks revision {hello.revision}; "
                f"the oldest supported is {revisions.OLDEST}"
            )
        defaults = {setting.name: setting.value for setting in hello.settings}
        self._server_zone = defaults.get("session_timezone") or hello.zone
        yield self._channel.encode(
            Addendum(parallel_replicas_version=hello.parallel_replicas_version)
        )

    def ask(self, sql: str, settings: Mapping[str, Any]) -> Step[Reply]:
        """Send a query, and read up to its header or its end."""
        compression = self._options.compression
        sent = {"network_compression_method": compression.name} if compression else {}
        sent |= {name: _setting_text(value) for name, value in settings.items()}
        self._channel.compression = compression
        self._channel.source.zone = sent.get("session_timezone") or self._server_zone
        query = Query(
            client=ClientInfo(name=_NAME, revision=self._options.revision),
            settings=tuple(Setting(name, value, IMPORTANT) for name, value in sent.items()),
            is_compressed=compression is not None,
            sql=sql,
        )
        yield self._channel.encode(query, Data())
        reply = Reply()
        while not (reply.is_over or reply.header.names):
            if (block := (yield from self._receive(reply))) is not None:
                reply.header = block
        if len(reply.header):
            raise DecodeError("the server sent rows before its header")
        return reply

    def next_block(self, reply: Reply) -> Step[Block | None]:
        """The next block that has rows, or None at the end."""
        while not reply.is_over:
            if block := (yield from self._receive(reply)):
                if (block.names, block.types) != (reply.header.names, reply.header.types):
                    raise DecodeError("a block's columns differ from those of the header")
                return block
        return None

    def cancel(self, reply: Reply) -> Step[None]:
        """Stop the query, and drop what was already on its way."""
        yield self._channel.encode(Cancel())
        while not reply.is_over:
            yield from self._receive(reply)

    def _receive(self, reply: Reply) -> Step[Block | None]:
        """Take in one packet."""
        source = self._channel.source
        before = source.received
        packet = yield from self._channel.decode()
        reply.stats.wire_bytes += source.received - before
        match packet:
            case Data(block):
                return block
            case EndOfStream():
                reply.is_over = True
            case Failure(code=code, message=message):
                reply.is_over = True
                raise ServerError(code, message)
            case TimezoneUpdate(zone):
                source.zone = zone or self._server_zone
        return None


def _setting_text(value: Any) -> str:
    return str(int(value) if isinstance(value, bool) else value)

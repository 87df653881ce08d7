"""A client that sends whatever packets it is told to, and reads only when it is told to."""

import socket
import time
from collections.abc import Callable
from typing import Any

from column_codec.protocol.block_packets import Data
from column_codec.protocol.channel import Channel
from column_codec.protocol.client_packets import Addendum, ClientHello, ClientInfo, Query
from column_codec.protocol.server_packets import EndOfStream, Failure, Progress, ServerHello
from column_codec.reader import drive
from harness.processes import Server


class Peer(socket.socket):
    def __init__(self, node: Server, **hello: Any) -> None:
        super().__init__()
        self.settimeout(30)
        self.connect(("127.0.0.1", node.port))
        self.channel = Channel.for_client()
        self.say(ClientHello(**hello))
        self.greeting = self.hear()
        if isinstance(self.greeting, ServerHello):
            self.say(Addendum())

    def say(self, *packets: Any) -> None:
        self.sendall(b"".join(self.channel.encode(*packets)))

    def ask(self, sql: str, query_id: str = "") -> None:
        self.say(Query(query_id, client=ClientInfo(), sql=sql), Data())

    def hear(self) -> Any:
        """Passes over progress, since whether any comes is a matter of timing."""
        while isinstance(packet := drive(self.channel.decode(), self.recv_into), Progress):
            pass
        return packet

    def hear_the_end(self) -> Any:
        while not isinstance(packet := self.hear(), EndOfStream | Failure):
            pass
        return packet


def wait_until(holds: Callable[[], object]) -> None:
    """pytest's timeout bounds the wait."""
    while not holds():
        time.sleep(0.02)

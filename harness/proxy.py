"""A loopback proxy that counts bytes, and can break a connection or put TLS in front of it."""

import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

_NO_LIMIT = 1 << 62
_CHUNK_BYTES = 1 << 16  # More than a TLS record, so that nothing waits unseen by `select`.


@dataclass
class Traffic:
    port: int
    connections: int = 0
    uploaded: int = 0

    @property
    def url(self) -> str:
        return f"clickhouse://127.0.0.1:{self.port}"


@contextmanager
def proxy(
    port: int,
    *,
    most_up: int = _NO_LIMIT,
    most_down: int = _NO_LIMIT,
    tls: ssl.SSLContext | None = None,
) -> Iterator[Traffic]:
    """Each connection is closed once it has carried the most bytes in either direction."""

    def relay(client: socket.socket) -> None:
        with suppress(OSError), ExitStack() as stack:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stack.enter_context(client)
            if tls is not None:
                client = stack.enter_context(tls.wrap_socket(client, server_side=True))
            server = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            budgets = {client: most_up, server: most_down}
            while all(budgets.values()):
                source = select.select(list(budgets), [], [])[0][0]
                if not (data := source.recv(min(budgets[source], _CHUNK_BYTES))):
                    return
                budgets[source] -= len(data)
                traffic.uploaded += len(data) if source is client else 0
                (server if source is client else client).sendall(data)

    def accept(listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                traffic.connections += 1
                threading.Thread(target=relay, args=(client,), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        traffic = Traffic(listener.getsockname()[1])
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        try:
            yield traffic
        finally:
            listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def cutting_proxy(port: int, after_bytes: int) -> Iterator[int]:
    """Yields its own port. Each connection is closed once the server has sent that much."""
    with proxy(port, most_down=after_bytes) as traffic:
        yield traffic.port

"""A loopback proxy that breaks a connection part of the way through an answer."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def cutting_proxy(port: int, after_bytes: int) -> Iterator[int]:
    """Yields its own port. Each connection is closed once the server has sent that much."""

    def pump(source: socket.socket, target: socket.socket, budget: int) -> None:
        with suppress(OSError):
            while budget and (data := source.recv(min(budget, 1 << 16))):
                target.sendall(data)
                budget -= len(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def relay(client: socket.socket) -> None:
        with client, socket.create_connection(("127.0.0.1", port)) as server:
            threading.Thread(target=pump, args=(client, server, 1 << 62), daemon=True).start()
            pump(server, client, after_bytes)

    def accept(listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)

"""A loopback proxy that counts bytes, and can slow or break a connection, or put TLS before it."""

import math
import select
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.processes import Server, running

_NO_LIMIT = 1 << 62
_CHUNK_BYTES = 1 << 16  # More than a TLS record, so that nothing waits unseen by `select`.
_BURST_SECONDS = 0.005  # Sleeps overrun, and this much lost time may be made up.


@dataclass
class Traffic:
    port: int
    connections: int = 0
    uploaded: int = 0
    downloaded: int = 0

    @property
    def url(self) -> str:
        return f"clickhouse://127.0.0.1:{self.port}"


class _Link:
    """One direction of a cable, which all connections share."""

    def __init__(self, bits_per_second: float) -> None:
        self._bits_per_second = bits_per_second
        self._free_at = 0.0
        self._lock = threading.Lock()

    def carry(self, size: int) -> None:
        with self._lock:
            now = time.monotonic()
            start = max(self._free_at, now - _BURST_SECONDS)
            self._free_at = start + 8 * size / self._bits_per_second
            wait = self._free_at - now
        if wait > 0:
            time.sleep(wait)


@contextmanager
def proxy(
    port: int,
    *,
    most_up: int = _NO_LIMIT,
    most_down: int = _NO_LIMIT,
    bits_per_second: float = math.inf,
    tls: ssl.SSLContext | None = None,
) -> Iterator[Traffic]:
    """Each connection is closed once it has carried the most bytes in either direction."""
    up, down = _Link(bits_per_second), _Link(bits_per_second)
    counting = threading.Lock()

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
                with counting:
                    traffic.uploaded += len(data) if source is client else 0
                    traffic.downloaded += len(data) if source is server else 0
                (up if source is client else down).carry(len(data))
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


@contextmanager
def slow_link(port: int, bits_per_second: float) -> Iterator[Server]:
    """A proxy in a process of its own, so that it does not wait for its client's GIL."""
    command = [sys.executable, "-m", "harness.proxy", str(port), str(bits_per_second)]
    root = Path(__file__).parent.parent
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=root) as process:
        yield Server(int(process.stdout.readline()), process.pid)


if __name__ == "__main__":
    with proxy(int(sys.argv[1]), bits_per_second=float(sys.argv[2])) as served:
        print(served.port, flush=True)
        sys.stdin.read()  # Ends with the parent.

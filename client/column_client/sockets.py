"""Runs a session's steps on a blocking socket."""

import socket
from typing import TypeVar

from column_client.errors import NetworkError
from column_client.options import Options
from column_client.session import Step

T = TypeVar("T")


class Link:
    def __init__(self, options: Options) -> None:
        self._address = options.address
        try:
            self._socket = socket.create_connection(
                (options.host, options.port), options.connect_timeout
            )
        except (OSError, UnicodeError) as error:
            raise NetworkError(f"cannot connect to {self._address}: {error}") from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    def run(self, step: Step[T], timeout: float | None = None) -> T:
        """`timeout` bounds each wait for the server."""
        if timeout != self._socket.gettimeout():
            self._socket.settimeout(timeout)
        try:
            wanted = next(step)
            while True:
                count = 0
                if isinstance(wanted, list):
                    for buffer in wanted:
                        self._socket.sendall(buffer)
                elif not (count := self._socket.recv_into(wanted)):
                    raise NetworkError(f"{self._address} closed the connection")
                wanted = step.send(count)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        except OSError as error:
            raise NetworkError(f"the connection to {self._address} failed: {error}") from error

    def close(self) -> None:
        self._socket.close()

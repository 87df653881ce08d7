"""The blocking client. A connection in an unknown state is closed; the next query reopens it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

from column_client.errors import ServerError, UsageError
from column_client.options import Options, parse_url
from column_client.result import Result
from column_client.session import Reply, Session, Step
from column_client.sockets import Link
from column_codec import Block, Error

T = TypeVar("T")

_CANCEL_SECONDS = 2


def connect(url: str) -> Connection:
    """Connect to `clickhouse://user:password@host:9000/database?compression=lz4`.

    Compression is `lz4`, `zstd` or `none`. It defaults to `lz4`, and to `none` on loopback.
    """
    return Connection(parse_url(url))


class Connection:
    """Runs one query at a time. Made by `connect`."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._busy = threading.Lock()
        self._is_closed = False
        self._link: Link | None = None
        self._open()

    def query(self, sql: str, *, settings: Mapping[str, Any] | None = None) -> Result:
        """Run a query and fetch all of its rows."""
        with self.stream(sql, settings=settings) as stream:
            return Result(stream._reply.header, list(stream), stream.stats)

    def stream(self, sql: str, *, settings: Mapping[str, Any] | None = None) -> Stream:
        """Start a query, whose blocks are then read one at a time, in constant memory."""
        if self._is_closed:
            raise UsageError("the connection is closed")
        if not self._busy.acquire(blocking=False):
            raise UsageError("the connection is busy with another query or an open stream")
        try:
            if self._link is None:
                self._open()
            return Stream(self, self._run(self._session.ask(sql, settings or {})))
        except BaseException:
            self._busy.release()
            raise

    def close(self) -> None:
        self._is_closed = True
        self._drop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Connection to {self._options.address}>"

    def _open(self) -> None:
        self._link = Link(self._options)
        self._session = Session(self._options)
        try:
            self._run(self._session.handshake(), self._options.connect_timeout)
        except ServerError:
            self._drop()
            raise

    def _run(self, step: Step[T], timeout: float | None = None) -> T:
        if self._link is None:
            raise UsageError("the connection is closed")
        try:
            return self._link.run(step, timeout)
        except ServerError:
            raise
        except BaseException:
            self._drop()
            raise

    def _drop(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None


class Stream:
    """An iterator over a query's blocks. Closing it early cancels the query."""

    def __init__(self, connection: Connection, reply: Reply) -> None:
        self.names = reply.header.names
        self.types = reply.header.types
        self.stats = reply.stats
        self._connection: Connection | None = connection
        self._reply = reply
        self._is_whole = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Block:
        if self._is_whole:
            raise StopIteration
        if (connection := self._connection) is None:
            raise UsageError("the stream was closed before its end")
        try:
            block = connection._run(connection._session.next_block(self._reply))
        except BaseException:
            self.close()
            raise
        if block is None:
            self._is_whole = True
            self.close()
            raise StopIteration
        return block

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is None:
            return
        try:
            if not self._reply.is_over:
                # Nobody wants this query's errors now, and a broken link is dropped by `_run`.
                with suppress(Error):
                    connection._run(connection._session.cancel(self._reply), _CANCEL_SECONDS)
        finally:
            connection._busy.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

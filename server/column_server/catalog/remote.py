"""A table or a view on another node, which may be a real ClickHouse."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

from column_client import Connection, ServerError
from column_client.core import Core
from column_client.links.blocking import BlockingLink, complete
from column_client.options import Options
from column_client.streams import Stream
from column_codec import Block, Error
from column_codec.quoting import quote_name
from column_codec.types import DataType, parse_type
from column_server import cancellation
from column_server.cancellation import Cancellation
from column_server.catalog.table import Table
from column_server.errors import Code, QueryError
from column_server.settings import Settings


class RemoteTable(Table):
    """Lives for one query. `source` is SQL for the other node: a quoted name, or `view(...)`."""

    is_streamed = True

    def __init__(self, options: Options, source: str, settings: Settings) -> None:
        self._address = options.addresses[0]
        self._options = options
        self._cancellation = cancellation.current.get() or Cancellation()
        self._source = source
        self._settings = settings
        with self._stream(f"DESC TABLE {source}") as blocks:
            self._schema = {
                name: parse_type(type_name, settings.session_timezone)
                for block in blocks
                for name, type_name in zip(block["name"], block["type"], strict=True)
            }

    @property
    def schema(self) -> Mapping[str, DataType]:
        return self._schema

    @property
    def estimated_rows(self) -> None:
        return None

    def scan(self, names: Sequence[str]) -> Iterator[Block]:
        columns = ", ".join(map(quote_name, names)) or "1"
        with self._stream(f"SELECT {columns} FROM {self._source}") as blocks:
            if names and blocks.types != [self._schema[name].name for name in names]:
                raise QueryError(Code.TYPE_MISMATCH, "its columns changed during the query")
            for block in blocks:
                yield Block(names, block.columns[: len(names)], len(block))

    def _connect(self) -> Connection:
        """Nothing interrupts a look-up or a handshake, so a cancelled query leaves it behind."""
        core = Core(self._options, BlockingLink)
        opening: Future[None] = Future()
        woken = threading.Event()

        def connect() -> None:
            try:
                opening.set_result(complete(core.connect()))
            except Exception as error:
                opening.set_exception(error)
            woken.set()

        with self._cancellation.interrupting(woken.set):
            threading.Thread(target=connect, name="remote", daemon=True).start()
            woken.wait()
        if self._cancellation.reason:
            opening.add_done_callback(lambda _: core.close())
            self._cancellation.check()
        opening.result()
        return Connection(core)

    @contextmanager
    def _stream(self, sql: str) -> Iterator[Stream]:
        try:
            with (
                self._connect() as connection,
                self._cancellation.interrupting(connection.close),
                connection.stream(sql, settings=self._settings.changes()) as blocks,
                # Closed before its stream, so that leaving early does not wait for the other node.
                connection,
            ):
                yield blocks
        except Error as error:
            code = error.code if isinstance(error, ServerError | QueryError) else Code.NETWORK_ERROR
            cause = error.message if isinstance(error, ServerError) else error
            raise QueryError(code, f"From {self._address}: {cause}") from error

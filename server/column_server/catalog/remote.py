"""A table or a view on another node, which may be a real ClickHouse."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from column_client import Connection, ServerError, Stream, UsageError
from column_client.options import Options, is_loopback, parse_url
from column_codec import Block, Error
from column_codec.quoting import quote_name
from column_codec.types import DataType, parse_type
from column_server.catalog.table import Table
from column_server.errors import Code, QueryError, unsupported
from column_server.settings import Settings


class RemoteTable(Table):
    """Lives for one query. `source` is SQL for the other node: a quoted name, or `view(...)`."""

    def __init__(
        self, address: str, source: str, user: str, password: str, settings: Settings
    ) -> None:
        self._options = replace(_parse_address(address), user=user, password=password)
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

    @contextmanager
    def _stream(self, sql: str) -> Iterator[Stream]:
        try:
            with (
                Connection(self._options) as connection,
                connection.stream(sql, settings=self._settings.changes()) as blocks,
            ):
                yield blocks
        except Error as error:
            code = error.code if isinstance(error, ServerError | QueryError) else Code.NETWORK_ERROR
            cause = error.message if isinstance(error, ServerError) else error
            raise QueryError(code, f"From {self._options.address}: {cause}") from error


def _parse_address(address: str) -> Options:
    if set(address) & set(",|{"):
        raise unsupported("remote() with several addresses")
    try:
        if set(address) & set("@/?#"):
            raise UsageError
        options = parse_url(f"clickhouse://{address}")
    except UsageError:
        raise QueryError(Code.BAD_ARGUMENTS, f"{address!r} is not a host:port address") from None
    if not is_loopback(options.host):
        raise QueryError(
            Code.UNACCEPTABLE_URL, f"remote() reaches loopback addresses only, not {address!r}"
        )
    return options

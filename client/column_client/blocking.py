"""The blocking client."""

from collections.abc import Sequence
from typing import Any, Self, Unpack

from column_client.core import Core
from column_client.inserting import Target
from column_client.links.blocking import BlockingLink, complete
from column_client.options import ConnectArguments, Options, parse_url
from column_client.request import Params, QueryArguments, Request, Stats
from column_client.result import Result
from column_client.streams import Stream, open_stream


def connect(url: str, **arguments: Unpack[ConnectArguments]) -> "Connection":
    """Connect to `clickhouse://user:password@host:9000/database`, or over TLS to `clickhouses://`.

    Of several hosts, separated by commas, the first that answers is used.
    """
    return open_connection(parse_url(url, **arguments))


def open_connection(options: Options) -> "Connection":
    core = Core(options, BlockingLink)
    complete(core.connect())
    return Connection(core)


class Connection:
    """Runs one query at a time. Made by `connect`, or lent by a `Pool`."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def query(self, sql: str, params: Params = None, **arguments: Unpack[QueryArguments]) -> Result:
        """Run a query and fetch all of its rows. The server binds `params` to `{name:Type}`."""
        return complete(self._core.query(Request(sql, params, **arguments)))

    def stream(
        self, sql: str, params: Params = None, **arguments: Unpack[QueryArguments]
    ) -> Stream:
        """Start a query, whose blocks are then read one at a time, in constant memory."""
        return open_stream(self._core, Request(sql, params, **arguments))

    def execute(
        self, sql: str, params: Params = None, **arguments: Unpack[QueryArguments]
    ) -> Stats:
        """Run a statement to its end, and drop any rows that it gives."""
        return complete(self._core.query(Request(sql, params, **arguments), keep_rows=False)).stats

    def insert(
        self,
        table: str,
        data: Any,
        *,
        columns: Sequence[str] | None = None,
        database: str | None = None,
        **arguments: Unpack[QueryArguments],
    ) -> Stats:
        """Insert a Result, blocks, Arrow, pandas or polars data, a dict of columns, or rows.

        Columns are matched by name. `columns` names those of rows, or picks some of a table's.
        An insert is never retried.
        """
        return complete(self._core.insert(Target(table, database, columns), data, arguments))

    def cancel(self) -> None:
        """Stop the running query, from any thread. Its caller gets `QueryCancelled`."""
        self._core.cancel()

    def close(self) -> None:
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Connection to {self._core}>"

"""A client for column-server and ClickHouse whose results keep repeated rows lazy.

The names listed here are the public ones, and so are the modules `dask` and `dbapi`. Other modules
are private.
"""

from column_client.asynchronous import AsyncConnection, connect_async
from column_client.blocking import Connection, connect
from column_client.errors import NetworkError, QueryCancelled, QueryTimeout, ServerError, UsageError
from column_client.pools import AsyncPool, Pool
from column_client.result import Result
from column_codec import ConversionError, DecodeError, Error

__all__ = [
    "AsyncConnection",
    "AsyncPool",
    "Connection",
    "ConversionError",
    "DecodeError",
    "Error",
    "NetworkError",
    "Pool",
    "QueryCancelled",
    "QueryTimeout",
    "Result",
    "ServerError",
    "UsageError",
    "connect",
    "connect_async",
]

"""A client for column-server and ClickHouse whose results keep repeated rows lazy.

The names listed here are the public ones. Submodules are private.
"""

from column_client.blocking import Connection, Stream, connect
from column_client.errors import NetworkError, ServerError, UsageError
from column_client.result import Result
from column_codec import ConversionError, DecodeError, Error

__all__ = [
    "Connection",
    "ConversionError",
    "DecodeError",
    "Error",
    "NetworkError",
    "Result",
    "ServerError",
    "Stream",
    "UsageError",
    "connect",
]

"""ClickHouse's Native format and TCP protocol, with replicated columns kept lazy.

The names listed here are the public ones. Submodules are private.
"""

from column_codec.block import Block
from column_codec.building import column
from column_codec.columns import Column
from column_codec.errors import ConversionError, DecodeError, Error
from column_codec.limits import Limits
from column_codec.native.files import read_native, write_native

__all__ = [
    "Block",
    "Column",
    "ConversionError",
    "DecodeError",
    "Error",
    "Limits",
    "column",
    "read_native",
    "write_native",
]

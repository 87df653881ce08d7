"""Memory layouts. Many types share a few of them; replication wraps any."""

from column_codec.columns.array import ArrayColumn
from column_codec.columns.base import Column, concatenate
from column_codec.columns.constant import ConstantColumn
from column_codec.columns.dictionary import DictionaryColumn
from column_codec.columns.fixed import FixedColumn
from column_codec.columns.index import Index
from column_codec.columns.nullable import NullableColumn
from column_codec.columns.replicated import ReplicatedColumn
from column_codec.columns.sparse import SparseColumn
from column_codec.columns.string import StringColumn
from column_codec.columns.tuple import TupleColumn

__all__ = [
    "ArrayColumn",
    "Column",
    "ConstantColumn",
    "DictionaryColumn",
    "FixedColumn",
    "Index",
    "NullableColumn",
    "ReplicatedColumn",
    "SparseColumn",
    "StringColumn",
    "TupleColumn",
    "concatenate",
]

"""Serialization kinds: how one block's column is laid out, whatever its type.

A kind is a stack of layers around the plain body. A Tuple also has a kind for each element.
"""

from __future__ import annotations

import enum
from typing import NamedTuple

from column_codec.columns import Column, ReplicatedColumn, SparseColumn, TupleColumn
from column_codec.errors import DecodeError
from column_codec.reader import Decoder, Reader
from column_codec.types import DataType
from column_codec.types.tuples import TupleOf
from column_codec.writer import Writer


class Layer(enum.IntEnum):
    """Numbered as inside a combination."""

    SPARSE = 1
    DETACHED = 2
    REPLICATED = 3


# Innermost first. Any stack is a selection from this order.
_ORDER = Layer.SPARSE, Layer.REPLICATED, Layer.DETACHED
_STACK_OF_CODE: list[tuple[Layer, ...]] = [
    (),
    (Layer.SPARSE,),
    (Layer.DETACHED,),
    (Layer.SPARSE, Layer.DETACHED),
    (Layer.REPLICATED,),
]
_COMBINATION = 5


class Kind(NamedTuple):
    layers: tuple[Layer, ...] = ()
    elements: tuple[Kind, ...] = ()

    @classmethod
    def of(cls, column: Column) -> Kind:
        if isinstance(column, ReplicatedColumn):
            inner = cls.of(column.nested)
            return cls((*inner.layers, Layer.REPLICATED), inner.elements)
        if isinstance(column, SparseColumn):
            return cls((Layer.SPARSE,))
        if isinstance(column, TupleColumn):
            return cls((), tuple(map(cls.of, column.elements)))
        return PLAIN

    @property
    def is_plain(self) -> bool:
        return not self.layers and all(element.is_plain for element in self.elements)

    def __str__(self) -> str:
        own = " over ".join(layer.name.lower() for layer in reversed(self.layers)) or "plain"
        if all(element.is_plain for element in self.elements):
            return own
        return f"{own} ({', '.join(map(str, self.elements))})"


PLAIN = Kind()


def read_kind(source: Reader, data_type: DataType) -> Decoder[Kind]:
    code = yield from source.byte()
    if code > _COMBINATION:
        raise DecodeError(f"unknown serialization kind {code}")
    layers = (
        (yield from _read_combination(source)) if code == _COMBINATION else _STACK_OF_CODE[code]
    )
    if Layer.SPARSE in layers and not data_type.can_be_sparse:
        raise DecodeError(f"{data_type} cannot be sparse")
    elements = []
    if isinstance(data_type.storage, TupleOf):
        for part in data_type.storage.parts:
            elements.append((yield from read_kind(source, part)))
            if Layer.DETACHED in elements[-1].layers:
                raise DecodeError("an element of a Tuple cannot be detached")
    return Kind(layers, tuple(elements))


def _read_combination(source: Reader) -> Decoder[tuple[Layer, ...]]:
    count = yield from source.varuint()
    codes = list((yield from source.exactly(min(count, len(_ORDER) + 1))))
    layers = tuple(layer for layer in _ORDER if layer in codes)
    if count != len(codes) or codes != [0, *layers]:
        raise DecodeError(f"unknown combination of {count} serialization kinds: {codes}")
    return layers


def write_kind(sink: Writer, kind: Kind) -> None:
    if kind.layers in _STACK_OF_CODE:
        sink.byte(_STACK_OF_CODE.index(kind.layers))
    else:
        sink.raw(bytes([_COMBINATION, len(kind.layers) + 1, 0, *kind.layers]))
    for element in kind.elements:
        write_kind(sink, element)

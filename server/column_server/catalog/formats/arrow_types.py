"""The types that ClickHouse gives to the columns of Arrow and Parquet files."""

import re

import pyarrow as pa
from pyarrow import types as kinds

from column_codec import DecodeError
from column_codec.errors import in_column
from column_codec.quoting import quote_name, quote_string
from column_codec.types import DataType, parse_type
from column_server.catalog.formats.base import schema_of

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_INTERVALS = {"s": "Second", "ms": "Millisecond", "us": "Microsecond", "ns": "Nanosecond"}
_OFFSET = re.compile(r"([+-]\d\d):?(\d\d)")
_STRINGS = (
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view()),
)
_SIMPLE = {
    **{pa.type_for_alias(f"int{bits}"): f"Int{bits}" for bits in (8, 16, 32, 64)},
    **{pa.type_for_alias(f"uint{bits}"): f"UInt{bits}" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(_STRINGS, "String"),
    pa.float16(): "Float32",
    pa.float32(): "Float32",
    pa.float64(): "Float64",
    pa.bool_(): "Bool",
    pa.date32(): "Date32",
    pa.date64(): "DateTime",
    pa.null(): "Nothing",
}
LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType


class ArrowTypes:
    """A column is Nullable if its field is, whether or not it holds a NULL."""

    def schema(self, fields: pa.Schema) -> dict[str, DataType]:
        return schema_of((field.name, self._column_type(field)) for field in fields)

    def _column_type(self, field: pa.Field) -> DataType:
        with in_column(field.name):
            return parse_type(self.name(field.type, field.nullable))

    def name(self, arrow: pa.DataType, nullable: bool) -> str:
        if isinstance(arrow, pa.BaseExtensionType):
            return self.extension(arrow, nullable)
        if kinds.is_dictionary(arrow):
            return self.dictionary(arrow, nullable)
        if kinds.is_struct(arrow):
            return self.struct(arrow, nullable)
        if kinds.is_map(arrow):
            key = self.name(arrow.key_type, False)
            return f"Map({key}, {self.name(arrow.item_type, arrow.item_field.nullable)})"
        if isinstance(arrow, LISTS):
            return f"Array({self.name(arrow.value_type, arrow.value_field.nullable)})"
        return _nullable_if(nullable, self.scalar(arrow))

    def extension(self, arrow: pa.DataType, nullable: bool) -> str:
        if arrow.extension_name == "arrow.uuid":
            return _nullable_if(nullable, "UUID")
        return self.name(arrow.storage_type, nullable)

    def dictionary(self, arrow: pa.DataType, nullable: bool) -> str:
        return f"LowCardinality({self.name(arrow.value_type, nullable)})"

    def struct(self, arrow: pa.DataType, nullable: bool) -> str:
        return _nullable_if(nullable, self.tuple(arrow, all_nullable=False))

    def tuple(self, arrow: pa.DataType, *, all_nullable: bool) -> str:
        elements = (
            f"{quote_name(field.name)} {self.name(field.type, all_nullable or field.nullable)}"
            for field in arrow
        )
        return f"Tuple({', '.join(elements)})"

    def scalar(self, arrow: pa.DataType) -> str:
        if arrow in _SIMPLE:
            return _SIMPLE[arrow]
        if kinds.is_decimal(arrow):
            return f"Decimal({arrow.precision}, {arrow.scale})"
        if kinds.is_fixed_size_binary(arrow):
            return f"FixedString({arrow.byte_width})"
        if kinds.is_timestamp(arrow):
            zone = f", {quote_string(_zone(arrow.tz))}" if arrow.tz else ""
            return f"DateTime64({_DIGITS[arrow.unit]}{zone})"
        if kinds.is_time(arrow):
            return f"Time64({_DIGITS[arrow.unit]})"
        if kinds.is_duration(arrow):
            return f"Interval{_INTERVALS[arrow.unit]}"
        raise DecodeError(f"the Arrow type {arrow} is not supported")


class ParquetTypes(ArrowTypes):
    """ClickHouse goes by Parquet's own schema, not by the Arrow one that a writer may attach."""

    def extension(self, arrow: pa.DataType, nullable: bool) -> str:
        if arrow.extension_name == "arrow.json":
            return _nullable_if(nullable, "JSON")
        return super().extension(arrow, nullable)

    def dictionary(self, arrow: pa.DataType, nullable: bool) -> str:
        return self.name(arrow.value_type, nullable)

    def struct(self, arrow: pa.DataType, nullable: bool) -> str:
        return self.tuple(arrow, all_nullable=nullable)

    def scalar(self, arrow: pa.DataType) -> str:
        if kinds.is_null(arrow):
            return "Int32"
        if kinds.is_duration(arrow):
            return "Int64"
        if kinds.is_timestamp(arrow):
            return super().scalar(pa.timestamp(arrow.unit, "UTC"))
        return super().scalar(arrow)


def untyped_columns(fields: pa.Schema) -> set[str]:
    return {field.name for field in fields if kinds.is_null(field.type)}


def _nullable_if(nullable: bool, name: str) -> str:
    return f"Nullable({name})" if nullable else name


def _zone(name: str) -> str:
    offset = _OFFSET.fullmatch(name)
    return f"Fixed/UTC{offset[1]}:{offset[2]}:00" if offset else name

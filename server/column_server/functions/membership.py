"""IN, with the members of the set as constant arguments after the needle."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from column_codec.columns import ArrayColumn, Column, Index
from column_codec.memory import Array
from column_codec.types import DataType
from column_codec.types.dates import Date
from column_codec.types.decimals import Decimal
from column_codec.types.enums import Enum
from column_codec.types.fixed_width import FixedWidth
from column_codec.types.low_cardinality import LowCardinality
from column_codec.types.numbers import FLOAT64, UINT8, Bool, Float, Integer
from column_codec.types.strings import STRING, FixedString
from column_server.errors import QueryError, unsupported
from column_server.functions.casts import convert
from column_server.functions.comparison import read_as
from column_server.functions.operands import (
    binary_of,
    bytes_of,
    data_of,
    flags,
    mask_of,
    nulls_of,
    values_of,
    without_keys,
)
from column_server.functions.registry import MANY, Overload, Request, register
from column_server.functions.type_rules import NULL, Numeric, without_wrappers
from column_server.functions.wrappers import over_constants, over_dictionaries, over_nulls

_MOST_COMPARED = 16  # Up to here, a vectorised pass for each member beats hashing each row.


@register("in", 1, MANY, sees_nulls=True, sees_dictionaries=True)
@register("notIn", 1, MANY, sees_nulls=True, sees_dictionaries=True)
def _in(request: Request) -> Overload:
    if request.types[0] == NULL:
        return Overload.always(NULL.zero())
    needle = without_wrappers(request.types[0])
    if not (needle == STRING or isinstance(needle, FixedWidth)):
        raise unsupported(f"IN on a value of type {needle}")
    parts = members_as(needle, [request.constant(n) for n in range(1, len(request.types))])
    members = pa.concat_arrays([_keys(each) for each in (needle.empty(), *parts)])

    def contains(columns: Sequence[Column]) -> Column:
        found = _among(_keys(columns[0]), members)
        return flags(found if request.name == "in" else ~found)

    overload = over_constants(Overload(UINT8, contains))
    if request.types[0].holds_nulls:
        overload = over_nulls(overload)
    if isinstance(request.types[0], LowCardinality):
        overload = over_dictionaries(overload, keep=True)
    return overload._replace(kernel=lambda columns: overload.kernel(columns[:1]))


def members_as(needle: DataType, constants: Sequence[Column]) -> Iterable[Column]:
    """The set in parts, as the needle's type. What it can never equal is left out."""
    rows = list(map(without_keys, constants))
    if len(rows) == 1 and isinstance(rows[0], ArrayColumn):
        return _members_of_array(without_keys(rows[0].used_items), needle)
    return _members(rows, needle)


def _among(keys: pa.Array, members: pa.Array) -> Array:
    if pa.types.is_integer(keys.type) and 0 < len(members) <= _MOST_COMPARED:
        words = keys.to_numpy()
        return reduce(operator.ior, (words == member for member in members.to_pylist()))  # type: ignore[no-any-return]
    return mask_of(pc.is_in(keys, members))


def _keys(column: Column) -> pa.Array:
    """Members are told apart by their bytes, floats included."""
    if isinstance(column.type, Bool):
        return pa.array(data_of(column) != 0)
    if column.type == STRING or data_of(column).dtype.kind == "V":
        return binary_of(column)
    return pa.array(data_of(column).view(f"u{data_of(column).itemsize}"))


def _members_of_array(items: Column, needle: DataType) -> Iterable[Column]:
    if items.type == needle:
        return [items]
    if isinstance(items.type, Integer) and isinstance(needle, Integer):
        held = convert(items, needle)
        return [held.select(Index.from_mask(np.array(list(map(operator.eq, held, items)), bool)))]
    return _members([items.slice(n, n + 1) for n in range(len(items))], needle)


def _members(rows: Sequence[Column], needle: DataType) -> Iterator[Column]:
    """The rows as the needle's type, without those that it cannot hold exactly."""
    for row in (values_of(row) for row in rows if not nulls_of(row)[0]):
        if row.type == needle:
            yield row
        elif row.type == STRING and isinstance(needle, FixedString):
            yield convert(row, needle)
        elif row.type == STRING and isinstance(needle, Enum):
            label = bytes_of(row).decode(errors="surrogateescape")
            if label in needle.codes or label.lstrip("+-").isdigit():
                yield convert(row, needle)
        elif isinstance(row.type, Integer) and isinstance(needle, Enum):
            yield convert(row, needle)
        elif row.type == STRING:
            yield read_as(row, needle)
        elif isinstance(needle, Decimal) and row.type == FLOAT64 and needle.precision <= 38:
            # Cut to the scale, it must give the same float back. So 0.29, cut to 0.28, is left out.
            if convert(member := _as_decimal(row, needle), FLOAT64)[0] == row[0]:
                yield member
        elif _compares_by_value(row.type, needle):
            try:
                member = convert(row, needle)
            except QueryError:
                if isinstance(needle, Decimal):
                    raise _too_large(needle) from None
                continue
            if member[0] == row[0] or (isinstance(needle, Float) and np.isnan(row[0])):
                yield member
        else:
            raise unsupported(f"Looking for {needle} among values of type {row.type}")


def _as_decimal(number: Column, needle: Decimal) -> Column:
    if not abs(number[0]) < 10 ** (min(needle.precision, 15) - needle.scale):
        raise _too_large(needle)
    return convert(number, needle)


def _too_large(needle: Decimal) -> QueryError:
    return unsupported(f"Looking for {needle} among larger values")


def _compares_by_value(member: DataType, needle: DataType) -> bool:
    if isinstance(needle, Decimal):
        return needle.precision <= 38 and isinstance(member, Integer | Decimal)
    if isinstance(needle, Date):
        return isinstance(member, Date)
    if isinstance(needle, Bool):
        return isinstance(member, Integer)
    return isinstance(needle, Numeric) and isinstance(member, Numeric)

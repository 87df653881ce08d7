"""CAST and the functions named after a type."""

from column_codec import ConversionError, DecodeError
from column_codec.types import DataType, parse_type
from column_codec.types.datetimes import DateTime, load_zone
from column_codec.types.low_cardinality import LowCardinality
from column_codec.types.numbers import Integer
from column_codec.types.strings import STRING
from column_server.errors import Code, QueryError, unsupported
from column_server.functions.casts import conversion
from column_server.functions.operands import bytes_of
from column_server.functions.registry import Overload, Request, register
from column_server.functions.type_rules import (
    fits_dictionary,
    widest_decimal,
    without_dictionary,
    without_wrappers,
)


def _of_first(request: Request, target: DataType) -> Overload:
    """Convert the first argument. The others only describe the target."""
    overload = conversion(request.types[0], target)
    return overload._replace(kernel=lambda columns: overload.kernel(columns[:1]))


def _named_type(name: str, zone: str) -> DataType:
    try:
        target = parse_type(name, zone)
        if isinstance(time := without_wrappers(target), DateTime):
            load_zone(time.zone)
    except DecodeError as error:
        raise QueryError(Code.UNKNOWN_TYPE, str(error)) from None
    except ConversionError as error:
        raise QueryError(Code.BAD_ARGUMENTS, str(error)) from None
    if isinstance(target, LowCardinality) and not fits_dictionary(target):
        raise unsupported(f"The type {target}")
    return target


@register("CAST", 2, any_case="cast", sees_nulls=True, sees_dictionaries=True)
@register("_CAST", 2, any_case="_cast", sees_nulls=True, sees_dictionaries=True)
def _cast(request: Request) -> Overload:
    if request.types[1] != STRING or request.constants[1] is None:
        raise request.illegal()
    name = bytes_of(request.constant(1)).decode(errors="surrogateescape")
    return _of_first(request, _named_type(name, request.settings.session_timezone))


def _to_type(request: Request) -> Overload:
    source, *options = request.types
    if options:
        raise request.unsupported()
    if request.name == "toDateTime" and isinstance(source, DateTime):
        return conversion(source, DateTime(None, source.own_zone, source.zone))
    return conversion(source, parse_type(request.name[2:], request.settings.session_timezone))


for _name in [
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "UInt8",
    "UInt16",
    "UInt32",
    "UInt64",
    "Float32",
    "Float64",
]:
    register(f"to{_name}", 1)(_to_type)
for _name in ("String", "Date", "Date32", "DateTime"):
    register(f"to{_name}", 1, 3, any_case="date" if _name == "Date" else "")(_to_type)


@register("toDecimal32", 2)
@register("toDecimal64", 2)
@register("toDecimal128", 2)
def _to_decimal(request: Request) -> Overload:
    if not isinstance(request.types[1], Integer):
        raise request.unsupported()
    size, scale = int(request.name.removeprefix("toDecimal")) // 8, request.constant(1)[0]
    if not 0 <= scale <= widest_decimal(size, 0).precision:
        raise QueryError(Code.ARGUMENT_OUT_OF_BOUND, f"Scale {scale} is out of bounds")
    return _of_first(request, widest_decimal(size, scale))


@register("toLowCardinality", 1, sees_nulls=True, sees_dictionaries=True)
def _to_low_cardinality(request: Request) -> Overload:
    if not fits_dictionary(source := request.types[0]):
        raise request.illegal()
    return conversion(source, LowCardinality(without_dictionary(source)))

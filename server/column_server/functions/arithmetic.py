"""Arithmetic. Integers widen by one step and then wrap; Decimals are exact or fail."""

from collections.abc import Callable, Sequence

import numpy as np

from column_codec.columns import Column, FixedColumn
from column_codec.memory import Array, allocate, converted
from column_codec.types.dates import Date
from column_codec.types.datetimes import DateTime
from column_codec.types.decimals import Decimal
from column_codec.types.fixed_width import FixedWidth
from column_codec.types.numbers import FLOAT64, INT32, Float
from column_codec.types.strings import STRING
from column_server.errors import Code, QueryError
from column_server.functions import units
from column_server.functions.casts import convert
from column_server.functions.operands import data_of
from column_server.functions.registry import Overload, Request, register
from column_server.functions.type_rules import (
    Integral,
    Numeric,
    integer_type,
    is_signed,
    widest_decimal,
)

_UFUNCS = {"plus": np.add, "minus": np.subtract, "multiply": np.multiply, "divide": np.divide}
_SYMBOLS = {"plus": "+", "minus": "-", "multiply": "*", "divide": "/"}


def _on_arrays(result: FixedWidth, compute: Callable[..., Array], can_fail: bool) -> Overload:
    def kernel(columns: Sequence[Column]) -> Column:
        return FixedColumn(result, converted(compute(*map(data_of, columns)), result.dtype))

    return Overload(result, kernel, can_fail)


def _in_result_type(ufunc: np.ufunc, result: FixedWidth) -> Overload:
    def kernel(columns: Sequence[Column]) -> Column:
        out = allocate(len(columns[0]), result.dtype)
        operands = [convert(c, result) if isinstance(c.type, Decimal) else c for c in columns]
        ufunc(*map(data_of, operands), out=out, dtype=result.dtype, casting="unsafe")
        return FixedColumn(result, out)

    return Overload(result, kernel)


def _refusal(request: Request) -> QueryError:
    return request.illegal() if STRING in request.types else request.unsupported()


@register("plus", 2)
@register("minus", 2)
@register("multiply", 2)
@register("divide", 2)
def _basic(request: Request) -> Overload:
    name, (left, right) = request.name, request.types
    result: FixedWidth
    if isinstance(left, Numeric | Decimal) and isinstance(right, Numeric | Decimal):
        if isinstance(left, Float) or isinstance(right, Float):
            result = FLOAT64
        elif isinstance(left, Decimal) or isinstance(right, Decimal):
            return _decimal(request)
        elif name == "divide":
            result = FLOAT64
        else:
            signed = name == "minus" or is_signed(left) or is_signed(right)
            result = integer_type(2 * max(left.dtype.itemsize, right.dtype.itemsize), signed=signed)
        return _in_result_type(_UFUNCS[name], result)

    if name == "plus" and isinstance(left, Integral):
        left, right = right, left
    if name in ("plus", "minus") and (
        isinstance(left, Date) or (isinstance(left, DateTime) and not left.is_64)
    ):
        if isinstance(right, Integral):
            return _in_result_type(_UFUNCS[name], left)
        if name == "minus" and left == right and left.dtype.kind == "u":
            return _in_result_type(np.subtract, INT32)
    raise _refusal(request)


def _decimal(request: Request) -> Overload:
    symbol = _SYMBOLS[request.name]
    size = max(each.dtype.itemsize for each in request.types if isinstance(each, Decimal))
    if size > units.WIDE.itemsize:
        raise request.unsupported()
    left, right = (each.scale if isinstance(each, Decimal) else 0 for each in request.types)
    if symbol == "*":
        scale, shifts = left + right, (0, 0)
    elif symbol == "/":
        scale = left if isinstance(request.types[0], Decimal) else right
        shifts = scale + right - left, 0
    else:
        scale = max(left, right)
        shifts = scale - left, scale - right
    most = widest_decimal(size, 0).precision
    if scale > most:
        raise QueryError(Code.ARGUMENT_OUT_OF_BOUND, f"The scale of {request} is out of bounds")
    result = Decimal(most, scale)

    def compute(*operands: Array) -> Array:
        a, b = (units.rescaled(*pair, result.dtype) for pair in zip(operands, shifts, strict=True))
        return units.calculate(symbol, a, b, result.dtype)

    return _on_arrays(result, compute, can_fail=True)


@register("intDiv", 2)
@register("modulo", 2, any_case="mod")
def _division(request: Request) -> Overload:
    left, right = request.types
    if not (isinstance(left, Numeric) and isinstance(right, Numeric)):
        raise _refusal(request)
    if isinstance(left, Float) or isinstance(right, Float):
        if request.name == "intDiv":
            raise request.unsupported()
        return _in_result_type(np.fmod, FLOAT64)
    divisor = request.constants[1]
    can_fail = divisor is None or not 0 < divisor[0] < 1 << (8 * right.dtype.itemsize - 1)
    if request.name == "intDiv":
        result = integer_type(left.dtype.itemsize, signed=is_signed(left) or is_signed(right))
        return _on_arrays(result, _quotient, can_fail)
    size = right.dtype.itemsize * (2 if is_signed(left) else 1)
    return _on_arrays(integer_type(size, signed=is_signed(left)), _remainder, can_fail)


def _check_division(a: Array, b: Array) -> None:
    if not b.all():
        raise QueryError(Code.ILLEGAL_DIVISION, "Division by zero")
    signed = a.dtype.kind == b.dtype.kind == "i"
    if signed and (by_minus_one := b == -1).any():
        if (by_minus_one & (a == np.iinfo(a.dtype).min)).any():
            raise QueryError(Code.ILLEGAL_DIVISION, "Division of the least integer by minus one")


def _quotient(a: Array, b: Array) -> Array:
    if a.dtype.kind == b.dtype.kind == "u":
        _check_division(a, b)
        return a // b  # type: ignore[no-any-return]
    # ClickHouse reads an unsigned operand as signed, unless it is the wider divisor.
    a = a.view(f"i{a.itemsize}")
    if b.itemsize <= a.itemsize:
        b = b.view(f"i{b.itemsize}")
    _check_division(a, b)
    a, b = _promoted(a, b)
    return (a - np.fmod(a, b)) // b  # type: ignore[no-any-return]


def _remainder(a: Array, b: Array) -> Array:
    _check_division(a, b)
    return np.fmod(*_promoted(a, b))  # type: ignore[no-any-return]


def _promoted(a: Array, b: Array) -> tuple[Array, Array]:
    """C's usual arithmetic conversions."""
    dtype = max(np.dtype(np.int32), a.dtype, b.dtype, key=lambda each: (each.itemsize, each.kind))
    return converted(a, dtype), converted(b, dtype)


@register("negate", 1)
@register("abs", 1, any_case="abs")
def _sign(request: Request) -> Overload:
    (operand,), is_abs = request.types, request.name == "abs"
    if isinstance(operand, Decimal) and operand.dtype == units.WIDE:

        def compute(values: Array) -> Array:
            zero = np.zeros(1, np.int32)
            sign = units.calculate("?", values, zero, np.int32) if is_abs else zero - 1
            return units.calculate("*", values, sign, units.WIDE)

        return _on_arrays(operand, compute, can_fail=False)
    if not isinstance(operand, Numeric | Decimal) or operand.dtype.kind == "V":
        raise _refusal(request)
    result: FixedWidth = operand
    if isinstance(operand, Integral):
        widens = not (is_abs or is_signed(operand))
        result = integer_type(operand.dtype.itemsize * (1 + widens), signed=not is_abs)
    if is_abs:
        return _on_arrays(result, np.abs, can_fail=False)
    return _on_arrays(result, lambda values: -converted(values, result.dtype), can_fail=False)

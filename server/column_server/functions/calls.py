"""From a function's name and its arguments to a typed expression."""

from collections.abc import Sequence

from column_codec.columns import ConstantColumn
from column_codec.types import DataType
from column_codec.types.low_cardinality import LowCardinality
from column_server.errors import Code, QueryError
from column_server.expressions import Call, Constant, Expression
from column_server.functions.literals import constant, literal
from column_server.functions.operands import values_of, without_keys
from column_server.functions.registry import Function, Overload, Request, find
from column_server.functions.type_rules import (
    NULL,
    fits_dictionary,
    is_opaque,
    without_dictionary,
    without_wrappers,
)
from column_server.functions.wrappers import over_constants, over_dictionaries, over_nulls
from column_server.settings import Settings


def call(name: str, arguments: Sequence[Expression], settings: Settings) -> Expression:
    """The function applied to the arguments: a `Constant` if the value is already known."""
    function = find(name)
    if not function.least_arguments <= len(arguments) <= function.most_arguments:
        raise QueryError(
            Code.NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
            f"Function {function.name} does not take {len(arguments)} arguments",
        )
    overload = _resolve(function, arguments, settings)
    if not function.runs_per_row:
        if overload.value is not None:
            return constant(overload.value)
        known = [ConstantColumn(each.value, 1) for each in arguments if isinstance(each, Constant)]
        if len(known) == len(arguments):
            return constant(overload.kernel(known))
    return Call(function.name, tuple(arguments), overload.type, overload.kernel, overload.can_fail)


def cast(expression: Expression, data_type: DataType, settings: Settings) -> Expression:
    if expression.type == data_type:
        return expression
    return call("_CAST", [expression, literal(data_type.name)], settings)


def _resolve(function: Function, arguments: Sequence[Expression], settings: Settings) -> Overload:
    types = [argument.type for argument in arguments]
    constants = [each.value if isinstance(each, Constant) else None for each in arguments]
    for each in filter(is_opaque, types):
        if not isinstance(without_wrappers(each), function.opaque):
            raise Request(function.name, types, constants, settings).unsupported()
    varying = [each.type for each in arguments if not isinstance(each, Constant)]
    has_keys = not function.sees_dictionaries and any(isinstance(t, LowCardinality) for t in types)
    has_nulls = not function.sees_nulls and any(each.holds_nulls for each in types)
    if has_keys:
        types = [without_dictionary(each) for each in types]
        constants = [each and without_keys(each) for each in constants]
    if has_nulls:
        if NULL in types:
            return Overload.always(NULL.zero())
        types = [without_wrappers(each) for each in types]
        constants = [each and values_of(each) for each in constants]

    overload = over_constants(function.resolve(Request(function.name, types, constants, settings)))
    if has_nulls:
        overload = over_nulls(overload)
    if has_keys:
        lone = len(varying) <= 1 and all(isinstance(each, LowCardinality) for each in varying)
        keep = lone and function.keeps_dictionary and fits_dictionary(overload.type)
        overload = over_dictionaries(overload, keep=keep)
    return overload

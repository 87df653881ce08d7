"""Functions that belong to no larger family."""

from importlib.metadata import version

from column_codec.types import DataType
from column_codec.types.strings import STRING
from column_codec.types.tuples import TupleOf
from column_server.functions.literals import array_of, literal
from column_server.functions.registry import MANY, Overload, Request, register


@register("array", 0, MANY, sees_nulls=True, sees_dictionaries=True)
def _array(request: Request) -> Overload:
    return Overload.always(array_of([request.constant(n) for n in range(len(request.types))]))


@register(
    "materialize", 1, sees_nulls=True, sees_dictionaries=True, runs_per_row=True, opaque=DataType
)
def _materialize(request: Request) -> Overload:
    return Overload(request.types[0], lambda columns: columns[0].expanded())


@register("toTypeName", 1, sees_nulls=True, sees_dictionaries=True, opaque=DataType)
def _to_type_name(request: Request) -> Overload:
    if _has_named_tuple(request.types[0]):
        raise request.unsupported()  # ClickHouse lays these out over several lines.
    return Overload.always(literal(request.types[0].name).value)


def _has_named_tuple(data_type: DataType) -> bool:
    is_named = isinstance(data_type, TupleOf) and bool(data_type.names)
    return is_named or any(map(_has_named_tuple, data_type.parts))


@register("version", 0, any_case="version")
def _version(request: Request) -> Overload:
    return Overload.always(STRING.from_python([version("column-server")]))

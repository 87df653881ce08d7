"""The client as a PEP 249 module.

A cursor fetches its whole result, still compact, so the connection is free for other cursors.
Rows become Python values a batch at a time. Values are never pasted into SQL.
"""

import datetime
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, Self, TypeAlias, Unpack

import column_client
from column_client.options import ConnectArguments
from column_client.parameters import in_parameter, plain
from column_client.statements import find_in_code
from column_codec import Block
from column_codec.convert.infer import type_of_values
from column_codec.quoting import unquote
from column_codec.types import DataType, parse_type
from column_codec.types.low_cardinality import LowCardinality
from column_codec.types.nullable import Nullable

__all__ = [
    *("BINARY", "DATETIME", "NUMBER", "ROWID", "STRING"),
    *("Binary", "Date", "DateFromTicks", "Time", "TimeFromTicks"),
    *("Timestamp", "TimestampFromTicks"),
    *("DataError", "DatabaseError", "Error", "IntegrityError", "InterfaceError", "InternalError"),
    *("NotSupportedError", "OperationalError", "ProgrammingError", "Warning"),
    *("Connection", "Cursor", "apilevel", "connect", "paramstyle", "threadsafety"),
]

apilevel = "2.0"
threadsafety = 1
paramstyle = "pyformat"

_Params: TypeAlias = Mapping[str, Any] | Sequence[Any]
_Row: TypeAlias = tuple[Any, ...]

_ROWS_PER_BATCH = 1 << 14
_MARKER = r"%(?:\((?P<key>[^()]+)\))?s\b"
_NAME = r"""(?:\w+|`(?:[^`\\]|\\.)*+`|"(?:[^"\\]|\\.)*+")"""
_COLUMN = rf"(?:\w+(?:\.\w+)+|{_NAME})"
_INSERT = re.compile(
    rf"\s*INSERT\s+INTO\s+(?:TABLE\s+)?(?:(?P<database>{_NAME})\.)?(?P<table>{_NAME})\s*"
    rf"(?:\((?P<columns>\s*{_COLUMN}\s*(?:,\s*{_COLUMN}\s*)*)\)\s*)?\bVALUES\s*"
    r"(?:\((?P<markers>(?:\s*%(?:\([^()]+\))?(?-i:s)\s*(?:,|(?=\))))+)\))?[\s;]*",
    re.IGNORECASE | re.DOTALL,
)


class Warning(Exception):
    """Never raised."""


class Error(column_client.Error):
    """`code` is ClickHouse's, if the server raised the error."""

    code: int | None = None


class InterfaceError(Error):
    """A cursor or a connection was used after it was closed."""


class DatabaseError(Error):
    """The base of the rest, and a server's error that is of none of their kinds."""


class DataError(DatabaseError):
    """A value does not fit, cannot be parsed, or is divided by zero."""


class OperationalError(DatabaseError):
    """The network, a login, a timeout or a limit failed the query."""


class IntegrityError(DatabaseError):
    """A constraint is violated."""


class InternalError(DatabaseError):
    """The server is at fault."""


class ProgrammingError(DatabaseError):
    """The SQL or its parameters are wrong."""


class NotSupportedError(DatabaseError):
    """The server lacks the feature."""


_SERVER_CODES: dict[type[Error], tuple[int, ...]] = {
    DataError: (6, 26, 27, 38, 41, 69, 70, 72, 117, 131, 153, 321, 349, 376, 407, 457, 675, 691),
    OperationalError: (
        *(158, 159, 160, 202, 241, 243, 252, 307, 396),  # limits
        *(164, 192, 193, 194, 242, 497, 516),  # logins and permissions
        *(209, 210, 279, 394),  # the network, and cancelling
    ),
    IntegrityError: (469,),
    InternalError: (49,),
    ProgrammingError: (
        *(10, 15, 16, 46, 47, 50, 57, 60, 63, 81, 82, 115, 179, 207, 456),  # names
        *(20, 36, 42, 43, 44, 53, 386),  # arguments and types
        *(62, 184, 215),  # syntax and grouping
    ),
    NotSupportedError: (1, 48, 344),
}
_CLIENT_ERRORS: dict[type, type[Error]] = {
    column_client.UsageError: ProgrammingError,
    column_client.ConversionError: DataError,
}


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except column_client.ServerError as cause:
        kinds = (kind for kind, codes in _SERVER_CODES.items() if cause.code in codes)
        error = next(kinds, DatabaseError)(str(cause))
        error.code = cause.code
        raise error from cause
    except column_client.Error as cause:
        kinds = (kind for theirs, kind in _CLIENT_ERRORS.items() if isinstance(cause, theirs))
        raise next(kinds, OperationalError)(str(cause)) from cause


class _TypeObject:
    """Equal to the type names of its kind."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(rf"(?:\w*(?:Cardinality|Nullable)\()*(?:{pattern})\b")

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and bool(self._pattern.match(other)))

    __hash__ = object.__hash__


STRING = _TypeObject(r"String|Enum\d+")
BINARY = _TypeObject("FixedString")
NUMBER = _TypeObject(r"U?Int\d+|B?Float\d+|Decimal|Bool")
DATETIME = _TypeObject(r"(?:Date|Time|DateTime)\d*")
ROWID = _TypeObject("(?!)")

Binary = bytes
Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
DateFromTicks = datetime.date.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


def TimestampFromTicks(ticks: float) -> datetime.datetime:
    """In the local zone, and aware of it, since the session's may be another."""
    return datetime.datetime.fromtimestamp(ticks, datetime.UTC).astimezone()


class _Description(NamedTuple):
    name: str
    type_code: str
    display_size: None
    internal_size: None
    precision: int | None
    scale: int | None
    null_ok: bool


def _describe(name: str, data_type: DataType) -> _Description:
    inner = data_type
    while isinstance(inner, Nullable | LowCardinality):
        inner = inner.inner
    precision, scale = getattr(inner, "precision", None), getattr(inner, "scale", None)
    return _Description(name, data_type.name, None, None, precision, scale, data_type.holds_nulls)


def connect(url: str, **arguments: Unpack[ConnectArguments]) -> "Connection":
    """Takes what `column_client.connect` takes."""
    with _translated():
        return Connection(column_client.connect(url, **arguments))


class Connection:
    """Every statement takes effect at once. Leaving a `with` block closes the connection."""

    def __init__(self, client: column_client.Connection) -> None:
        self._client = client
        self._is_closed = False

    def cursor(self) -> "Cursor":
        self._require_open()
        return Cursor(self)

    def commit(self) -> None:
        self._require_open()

    def rollback(self) -> None:
        """Undoes nothing. Callers use it after an error, which raising here would hide."""

    def close(self) -> None:
        self._is_closed = True
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("the connection is closed")


class Cursor:
    description: list[_Description] | None
    rowcount: int
    _batches: deque[Block]
    _rows: Iterator[_Row]
    """What is left of the batch that was last converted."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self._is_closed = False
        self._forget()

    def execute(self, operation: str, parameters: _Params | None = None) -> Self:
        """`%s` takes a sequence. `%(name)s` and `{name:Type}` take a mapping."""
        if parameters is not None and _INSERT.fullmatch(operation):
            return self.executemany(operation, [parameters])
        self._require_open()
        self._forget()
        with _translated():
            result = self.connection._client.query(*_bound(operation, parameters))
        if result.names:
            self.description = list(map(_describe, result.names, map(parse_type, result.types)))
            self.rowcount = len(result)
            self._batches.extend(
                block.slice(start, start + _ROWS_PER_BATCH)
                for block in result.blocks
                for start in range(0, len(block), _ROWS_PER_BATCH)
            )
        else:
            self.rowcount = result.stats.written_rows or -1
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[_Params]) -> Self:
        """An INSERT whose VALUES are all placeholders, or absent, is one native insert."""
        self._require_open()
        self._forget()
        if insert := _INSERT.fullmatch(operation):
            with _translated():
                self.rowcount = _insert(self.connection._client, insert, seq_of_parameters)
        else:
            counts = [self.execute(operation, each).rowcount for each in seq_of_parameters]
            self._forget()
            self.rowcount = -1 if -1 in counts else sum(counts)
        return self

    def fetchone(self) -> _Row | None:
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> list[_Row]:
        size = self.arraysize if size is None else size
        if size < 0:
            raise ProgrammingError(f"cannot fetch {size} rows")
        self._require_result()
        rows = list(islice(self._rows, size))
        while len(rows) < size and self._batches:
            try:
                with _translated():
                    self._rows = iter(self._batches[0].rows())
            except BaseException:
                self._rows = iter(rows)  # So that they are not lost with this call.
                raise
            self._batches.popleft()
            rows += islice(self._rows, size - len(rows))
        return rows

    def fetchall(self) -> list[_Row]:
        self._require_result()
        return self.fetchmany(self.rowcount)

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as PEP 249 allows."""

    def close(self) -> None:
        self._is_closed = True
        self._forget()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _Row:
        if not (rows := self.fetchmany(1)):
            raise StopIteration
        return rows[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _forget(self) -> None:
        self.description = None
        self.rowcount = -1
        self._batches = deque()
        self._rows = iter(())

    def _require_open(self) -> None:
        self.connection._require_open()
        if self._is_closed:
            raise InterfaceError("the cursor is closed")

    def _require_result(self) -> None:
        self._require_open()
        if self.description is None:
            raise ProgrammingError("there is no result to fetch from")


def _bound(sql: str, parameters: _Params | None) -> tuple[str, Mapping[str, Any] | None]:
    """The SQL with `{name:Type}` for each marker, and the values by those names."""
    if parameters is None:
        return sql, None
    found = list(find_in_code(f"%%|{_MARKER}", sql))
    keys = [match["key"] for match in found if match[0] != "%%"]
    given = enumerate(zip(keys, _picked(keys, parameters), strict=True))
    values = dict(parameters) if isinstance(parameters, Mapping) else {}
    pieces, end = [], 0
    for match in found:
        replacement = "%"
        if match[0] != "%%":
            position, (key, value) = next(given)
            name = f"_dbapi_{keys.index(key) if key else position}"
            with in_parameter(key or position, value, "any one type"):
                values[name] = plain(value)
                replacement = f"{{{name}:{_type_name(values[name])}}}"
        pieces += [sql[end : match.start()], replacement]
        end = match.end()
    return "".join(pieces) + sql[end:], values


def _picked(keys: Sequence[str | None], parameters: Any) -> Any:
    """The value for each marker. The key of `%s` is None."""
    if isinstance(parameters, Mapping):
        if None in keys:
            raise ProgrammingError("%s takes a sequence of parameters, not a mapping")
        if missing := [key for key in keys if key not in parameters]:
            raise ProgrammingError(f"parameter {missing[0]!r} is not given")
        return [parameters[key] for key in keys]
    if isinstance(parameters, str | bytes) or not hasattr(parameters, "__getitem__"):
        raise ProgrammingError(f"parameters cannot be of type {type(parameters).__name__}")
    if any(keys):
        raise ProgrammingError("%(name)s takes a mapping of parameters, not a sequence")
    if len(keys) != len(parameters):
        raise ProgrammingError(f"there are {len(keys)} of %s, but {len(parameters)} parameters")
    return parameters


def _type_name(value: Any) -> str:
    name = type_of_values([value]).name
    return name.replace("Time64(6)", "Time64(9)") if "Time" in name and _is_fine(value) else name


def _is_fine(value: Any) -> bool:
    """Whether it holds one of pandas' times that has digits past the microseconds."""
    if isinstance(value, dict | list | tuple):
        return any(map(_is_fine, value.items() if isinstance(value, dict) else value))
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def _insert(client: column_client.Connection, insert: re.Match[str], rows: Iterable[Any]) -> int:
    if markers := insert["markers"]:
        keys = [match["key"] for match in re.finditer(_MARKER, markers)]
        rows = [_picked(keys, row) for row in rows]
    columns = re.findall(_COLUMN, insert["columns"] or "", re.DOTALL)
    return client.insert(
        _unquoted(insert["table"]),
        rows,
        columns=list(map(_unquoted, columns)) or None,
        database=insert["database"] and _unquoted(insert["database"]),
    ).written_rows


def _unquoted(name: str) -> str:
    return unquote(name) if name[0] in '`"' else name

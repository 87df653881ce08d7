"""The exceptions of PEP 249, and which of them each of our errors becomes."""

from collections.abc import Iterator
from contextlib import contextmanager

import column_client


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
def translated() -> Iterator[None]:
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

"""Errors that a client is told of, under ClickHouse's codes."""

import enum

from column_codec import Error


class Code(enum.IntEnum):
    CANNOT_PARSE_TEXT = 6
    BAD_ARGUMENTS = 36
    NUMBER_OF_ARGUMENTS_DOESNT_MATCH = 42
    ILLEGAL_TYPE_OF_ARGUMENT = 43
    UNKNOWN_FUNCTION = 46
    UNKNOWN_IDENTIFIER = 47
    NOT_IMPLEMENTED = 48
    LOGICAL_ERROR = 49
    UNKNOWN_TYPE = 50
    TYPE_MISMATCH = 53
    UNKNOWN_TABLE = 60
    SYNTAX_ERROR = 62
    CANNOT_CONVERT_TYPE = 70
    UNKNOWN_DATABASE = 81
    UNEXPECTED_PACKET_FROM_CLIENT = 101
    UNKNOWN_SETTING = 115
    INCORRECT_DATA = 117
    NETWORK_ERROR = 210
    MEMORY_LIMIT_EXCEEDED = 241
    QUERY_WAS_CANCELLED = 394
    UNACCEPTABLE_URL = 491
    AUTHENTICATION_FAILED = 516


class QueryError(Error):
    """Ends one query. The connection stays usable."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def unsupported(what: str) -> QueryError:
    return QueryError(Code.NOT_IMPLEMENTED, f"{what} is not supported")

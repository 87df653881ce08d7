"""Bounds on a query's size, so that every later stage may simply recurse."""

from column_server.errors import Code, QueryError

MAX_DEPTH = 100
MAX_EXPRESSIONS = 50_000
MAX_QUERY_LENGTH = 262_144


def too_deep() -> QueryError:
    return QueryError(Code.TOO_DEEP_RECURSION, "The query is nested too deeply")


def check_length(length: int) -> None:
    if length > MAX_QUERY_LENGTH:
        message = f"Syntax error: the query is longer than {MAX_QUERY_LENGTH} characters"
        raise QueryError(Code.SYNTAX_ERROR, message)


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()


class Budget:
    """Counts expressions with their aliases expanded: a few aliases can stand for billions."""

    def __init__(self) -> None:
        self._left = MAX_EXPRESSIONS

    def spend(self, count: int = 1) -> None:
        self._left -= count
        if self._left < 0:
            raise QueryError(
                Code.TOO_BIG_AST, f"The query expands to more than {MAX_EXPRESSIONS} expressions"
            )

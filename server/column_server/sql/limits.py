"""Bounds on a query's size, so that every later stage may simply recurse."""

from column_server.errors import Code, QueryError

MAX_DEPTH = 100
MAX_EXPRESSIONS = 50_000
MAX_QUERY_LENGTH = 262_144


def too_deep() -> QueryError:
    return QueryError(Code.TOO_DEEP_RECURSION, "The query is nested too deeply")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()


class Budget:
    """Counts expressions with their aliases expanded: a few aliases can stand for billions."""

    def __init__(self) -> None:
        self._left = MAX_EXPRESSIONS

    def spend(self) -> None:
        self._left -= 1
        if self._left < 0:
            raise QueryError(
                Code.TOO_BIG_AST, f"The query expands to more than {MAX_EXPRESSIONS} expressions"
            )

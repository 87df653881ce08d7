"""Binds the expressions of one SELECT, and names them as ClickHouse does."""

from collections.abc import Sequence
from typing import NamedTuple

from column_codec import DecodeError
from column_codec.limits import DEFAULT_LIMITS
from column_codec.types.numbers import Number
from column_codec.types.registry import TypeParser
from column_server import functions
from column_server.errors import Code, QueryError, unsupported
from column_server.expressions import Constant, Expression
from column_server.settings import Settings
from column_server.sql.limits import Budget, check_depth
from column_server.sql.scope import Qualifier, Scope, ScopeColumn
from column_server.sql.syntax import Aliased, Apply, Literal, Name, Node, Select


class Named(NamedTuple):
    name: str
    expression: Expression


class ExpressionBinder:
    """An alias holds throughout its SELECT and hides a column, except in its own definition."""

    def __init__(self, select: Select, settings: Settings, budget: Budget) -> None:
        self._settings = settings
        self._budget = budget
        self._aliases: dict[str, Node] = {}
        self._defining: list[str] = []
        for node in select.nodes():
            if not isinstance(node, Aliased):
                continue
            if self._aliases.setdefault(node.alias, node.node) != node.node:
                raise QueryError(
                    Code.MULTIPLE_EXPRESSIONS_FOR_ALIAS,
                    f"Different expressions have the alias {node.alias!r}",
                )

    def bind(self, node: Node, scope: Scope, depth: int = 0) -> Named:
        check_depth(depth)
        self._budget.spend()
        match node:
            case Literal(value):
                constant = functions.literal(value)
                return Named(constant.text, constant)
            case Aliased(_, alias):
                return self._alias(alias, scope, depth)
            case Name((alias,)) if alias in self._aliases and alias not in self._defining:
                return self._alias(alias, scope, depth)
            case Name((bare,)):
                return Named(bare, scope.find(node, self._aliases).expression)
            case Name(parts):
                return self.column(scope.find(node, self._aliases), scope, parts[:-1])
            case Apply("in" | "notIn" as function, (needle, members)):
                return self._membership(function, needle, members, scope, depth + 1)
            case Apply(function, nodes):
                arguments = [self.bind(argument, scope, depth + 1) for argument in nodes]
                call = self._call(function, [argument.expression for argument in arguments])
                return Named(_call_name(function, arguments), call)

    def column(self, column: ScopeColumn, scope: Scope, written: Qualifier = ()) -> Named:
        return Named(scope.label(column, self._aliases, written), column.expression)

    def condition(self, node: Node, scope: Scope) -> Expression:
        expression = self.bind(node, scope).expression
        functions.require_condition(expression.type)
        return expression

    def row_count(self, node: Node, scope: Scope, clause: str) -> int:
        name, bound = self.bind(node, scope)
        plain = functions.without_wrappers(bound.type)
        if isinstance(bound, Constant) and isinstance(plain, Number):
            match bound.value[0]:
                case int() | float() as count if 0 <= count < 1 << 64 and count == int(count):
                    return int(count)
                case int() | float() as count if count < 1:
                    raise unsupported(f"A negative or fractional {clause}")
        raise QueryError(
            Code.INVALID_LIMIT_EXPRESSION, f"{clause} needs a constant integer, not {name!r}"
        )

    def _alias(self, alias: str, scope: Scope, depth: int) -> Named:
        self._defining.append(alias)
        expression = self.bind(self._aliases[alias], scope, depth + 1).expression
        self._defining.pop()
        return Named(alias, expression)

    def _call(self, function: str, arguments: Sequence[Expression]) -> Expression:
        if function == "tuple":
            raise unsupported("A tuple outside the right side of IN")
        if function == "caseWithExpression" and len(arguments) >= 4:
            function, (subject, *arguments) = "multiIf", arguments
            for at in range(0, len(arguments) - 1, 2):
                arguments[at] = self._same(subject, arguments[at])
        return functions.call(function, arguments, self._settings)

    def _same(self, *pair: Expression) -> Expression:
        """Equality as CASE sees it: NULL matches NULL."""
        equal = self._call("equals", pair)
        if not all(value.type.holds_nulls for value in pair):
            return equal
        both_null = self._call("and", [self._call("isNull", [value]) for value in pair])
        return self._call("or", [equal, both_null])

    def _membership(
        self, function: str, needle: Node, members: Node, scope: Scope, depth: int
    ) -> Named:
        left = self.bind(needle, scope, depth)
        match members:
            case Apply("tuple" | "array" as container, nodes):
                items = [self.bind(node, scope, depth) for node in nodes]
                name = _call_name(container, items)
            case Apply("_CAST", (Apply("tuple", nodes), Literal(str(type_name)) as target)):
                # ClickHouse sends a set that it has computed in this form.
                casts = _cast_each(nodes, type_name)
                items = [self.bind(cast, scope, depth) for cast in casts]
                inner = _call_name("tuple", [self.bind(node, scope, depth) for node in nodes])
                name = f"_CAST({inner}, {self.bind(target, scope, depth).name})"
            case Literal(list(values)):
                items = [self.bind(Literal(value), scope, depth) for value in values]
                name = self.bind(members, scope, depth).name
            case _:
                items = [self.bind(members, scope, depth)]
                name = items[0].name
        call = self._call(function, [item.expression for item in (left, *items)])
        return Named(f"{function}({left.name}, {name})", call)


def _call_name(function: str, arguments: Sequence[Named]) -> str:
    names = ", ".join(argument.name for argument in arguments)
    return {"array": f"[{names}]", "tuple": f"({names})"}.get(function, f"{function}({names})")


def _cast_each(nodes: Sequence[Node], tuple_type: str) -> list[Node]:
    parser = TypeParser(tuple_type, "UTC", DEFAULT_LIMITS.max_type_depth)
    try:
        parser.expect("Tuple")
        types = [Literal(parser.type().name) for _ in parser.arguments()]
        parser.take("end")
    except DecodeError as error:
        raise QueryError(Code.UNKNOWN_TYPE, str(error)) from None
    if len(types) != len(nodes):
        raise QueryError(Code.TYPE_MISMATCH, f"{len(nodes)} values cannot be a {tuple_type}")
    return [Apply("_CAST", pair) for pair in zip(nodes, types, strict=True)]

"""Binds the expressions of one SELECT, and names them as ClickHouse does."""

from collections.abc import Sequence
from dataclasses import replace

from column_codec import DecodeError
from column_codec.limits import DEFAULT_LIMITS
from column_codec.types import DataType
from column_codec.types.arrays import ArrayOf
from column_codec.types.maps import Map
from column_codec.types.numbers import Number
from column_codec.types.registry import TypeParser
from column_server import functions
from column_server.errors import Code, QueryError, unsupported
from column_server.expressions import Constant, Expression, Field, Lambda, fields_of, substitute
from column_server.sql.context import Context, Enclosing, Named, Shared
from column_server.sql.deferred import Deferred, Unnest
from column_server.sql.limits import check_depth
from column_server.sql.scope import Qualifier, Scope, ScopeColumn
from column_server.sql.subqueries import SubqueryBinder
from column_server.sql.syntax import (
    Aliased,
    Apply,
    Arrow,
    Literal,
    Name,
    Nested,
    Node,
    Select,
    Source,
    Star,
    TableName,
)


class ExpressionBinder:
    """An alias holds throughout its SELECT and hides a column, except in its own definition."""

    def __init__(self, select: Select, context: Context, shared: Shared) -> None:
        self._context = context
        self._settings = context.settings
        self._shared = shared
        self._defining: list[str] = []
        self._lambdas: dict[tuple[str, tuple[DataType, ...]], tuple[Field, ...]] = {}
        self.deferred = Deferred(shared.new_field)
        self._subqueries = SubqueryBinder(context, shared, self.deferred)
        self.aliases: dict[str, Node] = {}
        for node in select.nodes():
            if not isinstance(node, Aliased):
                continue
            if self.aliases.setdefault(node.alias, node.node) != node.node:
                raise QueryError(
                    Code.MULTIPLE_EXPRESSIONS_FOR_ALIAS,
                    f"Different expressions have the alias {node.alias!r}",
                )

    def bind(self, node: Node, scope: Scope, depth: int = 0) -> Named:
        check_depth(depth)
        self._shared.budget.spend()
        match node:
            case Literal(value):
                constant = functions.literal(value)
                return Named(constant.text, constant)
            case Aliased(definition, alias):
                return self._alias(alias, definition, scope, depth)
            case Name():
                return self._name(node, scope, depth)
            case Nested(query):
                return self._subqueries.scalar(query, self._around(scope))
            case Arrow():
                raise unsupported("A lambda anywhere but as a function's first argument")
            case Apply("exists", (Nested(query),)):
                return self._subqueries.exists(query, self._around(scope))
            case Apply("in" | "notIn" as function, (needle, members)):
                return self._membership(function, needle, members, scope, depth + 1)
            case Apply(function, (Arrow() as arrow, *nodes), False):
                arrays = [self.bind(argument, scope, depth + 1) for argument in nodes]
                arguments = [self._lambda(function, arrow, arrays, scope, depth + 1), *arrays]
                call = self._call(function, [argument.expression for argument in arguments])
                return Named(_call_name(function, arguments), call)
            case Apply():
                return self._apply(node, scope, depth + 1)

    def column(self, column: ScopeColumn, scope: Scope, written: Qualifier = ()) -> Named:
        return Named(scope.label(column, self.aliases, written), column.expression)

    def condition(self, node: Node, scope: Scope) -> Expression:
        expression = self.bind(node, scope).expression
        functions.require_condition(expression.type)
        return self._subqueries.as_filter(expression)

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

    def _name(self, name: Name, scope: Scope, depth: int) -> Named:
        bare = name.parts[0] if len(name.parts) == 1 else None
        if bare in scope.parameters:
            return Named(bare, scope.parameters[bare])
        if bare in self.aliases and bare not in self._defining:
            outside = replace(scope, parameters={}) if scope.parameters else scope
            return self._alias(bare, self.aliases[bare], outside, depth)
        if column := scope.maybe_find(name):
            if bare is not None:
                return Named(bare, column.expression)
            return self.column(column, scope, name.parts[:-1])
        return self._outer_name(name, scope, depth)

    def _outer_name(self, name: Name, scope: Scope, depth: int) -> Named:
        """An outer alias stands for its text, read here. An outer column is a correlation."""
        hidden, text = set(self._defining), str(name)
        for at, outer in enumerate(self._context.enclosing):
            hidden |= outer.defining
            if outer.scope and text in outer.scope.parameters:
                raise unsupported("A subquery that reads a lambda's parameter")
            if text in outer.aliases and text not in hidden:
                return self._alias(text, outer.aliases[text], scope, depth)
            if outer.scope and (column := outer.scope.maybe_find(name)):
                if not self._settings.allow_experimental_correlated_subqueries:
                    raise QueryError(
                        Code.UNSUPPORTED_METHOD,
                        f"A subquery reads the outer column {text!r},"
                        " but allow_experimental_correlated_subqueries is 0",
                    )
                for crossed in self._context.enclosing[: at + 1]:
                    crossed.reads.update(fields_of(column.expression))
                return Named(text, column.expression)
        raise scope.unknown(name, self.aliases)

    def _alias(self, alias: str, definition: Node, scope: Scope, depth: int) -> Named:
        self._defining.append(alias)
        expression = self.bind(definition, scope, depth + 1).expression
        self._defining.pop()
        return Named(alias, expression)

    def _around(self, scope: Scope) -> Enclosing:
        return Enclosing(self.aliases, frozenset(self._defining), scope)

    def _apply(self, node: Apply, scope: Scope, depth: int) -> Named:
        arguments = [self.bind(argument, scope, depth) for argument in node.arguments]
        values = [argument.expression for argument in arguments]
        function = node.function
        name = _call_name(function + "Distinct" * node.distinct, arguments)
        if functions.is_aggregate(function):
            _forbid_parameters(values, scope, "An aggregate function")
            self.deferred.forbid_aggregates(values, "another")
            call = functions.aggregate(function, values, self._settings, distinct=node.distinct)
            return Named(name, self.deferred.add(name, call.type, call))
        if node.distinct:
            self._call(function, values)  # A misspelt name is the likelier mistake.
            raise unsupported(f"DISTINCT in the function {function}")
        if function != "arrayJoin":
            return Named(name, self._call(function, values))
        if len(values) != 1:
            raise QueryError(Code.NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "arrayJoin takes one array")
        _forbid_parameters(values, scope, "arrayJoin")
        data_type = item_type(values[0], "arrayJoin", Code.ILLEGAL_TYPE_OF_ARGUMENT)
        return Named(name, self.deferred.add(name, data_type, Unnest(tuple(values))))

    def _lambda(
        self, function: str, arrow: Arrow, arrays: Sequence[Named], scope: Scope, depth: int
    ) -> Named:
        types = functions.lambda_parameter_types(function, [each.expression for each in arrays])
        if len(types) != len(arrow.parameters):
            raise QueryError(
                Code.ILLEGAL_TYPE_OF_ARGUMENT,
                f"The lambda of {function} must have {len(types)} parameters",
            )
        if len(set(arrow.parameters)) < len(types):
            raise QueryError(Code.BAD_ARGUMENTS, "Two parameters of a lambda have one name")
        fields = tuple(map(self._shared.new_field, arrow.parameters, types))
        parameters = {**scope.parameters, **dict(zip(arrow.parameters, fields, strict=True))}
        body = self.bind(arrow.body, replace(scope, parameters=parameters), depth)
        name = f"lambda(tuple({', '.join(arrow.parameters)}), {body.name})"
        # One text must give one expression, or it could not be a key of GROUP BY.
        known = self._lambdas.setdefault((name, tuple(types)), fields)
        if known is fields or not set(known).isdisjoint(fields_of(body.expression)):
            return Named(name, Lambda(fields, body.expression))
        return Named(
            name, Lambda(known, substitute(body.expression, dict(zip(fields, known, strict=True))))
        )

    def _call(self, function: str, arguments: Sequence[Expression]) -> Expression:
        if function == "tuple":
            raise unsupported("A tuple outside IN")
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
        if (
            isinstance(members, Name)
            and len(members.parts) <= 2
            and not self._is_value(members, scope)
        ):
            table = TableName(*(None, *members.parts)[-2:])  # type: ignore[arg-type]
            nested = Nested(Select((Star(),), source=Source(table)))
            return self._in_subquery(function, needle, nested, scope, depth, str(members))
        if isinstance(members, Nested):
            return self._in_subquery(function, needle, members, scope, depth)
        if isinstance(needle, Apply) and needle.function == "tuple":
            return self._in_tuples(function, needle.arguments, members, scope, depth)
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

    def _is_value(self, name: Name, scope: Scope) -> bool:
        """After IN, any other name is a table's."""
        aliases = [self.aliases, *(outer.aliases for outer in self._context.enclosing)]
        is_alias = any(str(name) in each for each in (scope.parameters, *aliases))
        return is_alias or scope.maybe_find(name) is not None

    def _in_subquery(
        self,
        function: str,
        needle: Node,
        members: Nested,
        scope: Scope,
        depth: int,
        table: str = "",
    ) -> Named:
        nodes = (
            needle.arguments
            if isinstance(needle, Apply) and needle.function == "tuple"
            else [needle]
        )
        needles = [self.bind(node, scope, depth) for node in nodes]
        values = [each.expression for each in needles]
        _forbid_parameters(values, scope, "IN with a subquery")
        name, result = self._subqueries.contains(
            values, members.query, self._around(scope), negated=function == "notIn"
        )
        left = needles[0].name if len(needles) == 1 else _call_name("tuple", needles)
        return Named(f"{function}({left}, {table or name})", result)

    def _in_tuples(
        self, function: str, needles: Sequence[Node], members: Node, scope: Scope, depth: int
    ) -> Named:
        raise unsupported("A tuple IN a list")


def item_type(array: Expression, place: str, code: Code = Code.TYPE_MISMATCH) -> DataType:
    if isinstance(array.type, Map):
        raise unsupported(f"{place} of a Map")
    if not isinstance(array.type, ArrayOf):
        if array.type.name.startswith(("Nested", "Ring", "Polygon", "Multi", "LineString")):
            raise unsupported(f"{place} of {array.type}")
        raise QueryError(code, f"{place} needs an array, not {array.type}")
    return array.type.item


def _forbid_parameters(values: Sequence[Expression], scope: Scope, what: str) -> None:
    if any(not fields_of(value).isdisjoint(scope.parameters.values()) for value in values):
        raise unsupported(f"{what} over a lambda's parameter")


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

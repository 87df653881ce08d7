"""Binds one JOIN: sorts its condition into keys and filters, and gives each key pair one type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from column_codec.types import DataType
from column_codec.types.numbers import BOOL, INT8, INT16, INT32, INT64, UINT8, UINT64
from column_server import functions
from column_server.errors import unsupported
from column_server.expressions import Call, Expression, Field, fields_of
from column_server.optimizer.predicates import conjuncts, filtered
from column_server.plan import Join, JoinKind, Plan, Project
from column_server.settings import Settings
from column_server.sql.expressions import ExpressionBinder
from column_server.sql.scope import FieldMaker, Scope, ScopeColumn
from column_server.sql.syntax import JoinClause, Name

_Pair = tuple[Expression, Expression]
_SIGNED = (INT8, INT16, INT32, INT64)


class Relation(NamedTuple):
    plan: Plan
    scope: Scope


@dataclass(frozen=True)
class JoinBinder:
    expressions: ExpressionBinder
    settings: Settings
    new_field: FieldMaker

    def bind(self, left: Relation, right: Relation, clause: JoinClause) -> Relation:
        if clause.on is None:
            return self._using(left, right, clause)
        condition = self.expressions.condition(clause.on, _beside(left.scope, right.scope))
        keys, others = _split_keys(condition, set(left.plan.fields), set(right.plan.fields))
        if not keys:
            raise unsupported("JOIN ON without an equality between the two sides")
        equated, keys = keys, [self._comparable(*pair) for pair in keys]
        if clause.kind is JoinKind.INNER:
            right = Relation(right.plan, _mark_repeats(left.scope, right.scope, equated))
            plan, scope = self._join(left, right, clause.kind, keys)
            return Relation(filtered(plan, others, self.settings), scope)

        # A left row that fails the condition is kept, so it gets a key that matches nothing.
        on_right = []
        for other in others:
            if fields_of(other) <= set(right.plan.fields):
                on_right.append(other)
            elif fields_of(other) <= set(left.plan.fields):
                holds = self._call("notEquals", other, functions.literal(0))
                keys[0] = self._null_unless(holds, keys[0][0]), keys[0][1]
            else:
                raise unsupported("LEFT JOIN ON a condition over both sides other than an equality")
        right = Relation(filtered(right.plan, on_right, self.settings), right.scope)
        return self._join(left, right, clause.kind, keys)

    def _using(self, left: Relation, right: Relation, clause: JoinClause) -> Relation:
        """Both columns of a name take their common type, and `*` gives the left one, first."""
        names = dict.fromkeys(clause.using)
        pairs = [(left.scope.find(Name((n,))), right.scope.find(Name((n,)))) for n in names]
        casts: dict[ScopeColumn, Expression] = {}
        for pair in pairs:
            one, other = (column.expression.type for column in pair)
            if {one, other} == {BOOL, UINT8}:
                casts |= {column: column.expression for column in pair}  # One type to ClickHouse.
                continue
            if (
                _differ_in_sign(one, other)
                or _differ_in_sign(other, one)
                or _is_bool_and_byte(one, other)
            ):
                raise unsupported(f"USING a column that is {one} and {other} (ON can do it)")
            common = one if one == other else functions.common_type([one, other])
            casts |= {column: self._cast(column.expression, common) for column in pair}
        for first, _ in pairs:
            # After an earlier USING, the shared column and its table's own are separate objects.
            own = (
                c for c in left.scope.columns if (c.origin, c.name) == (first.origin, first.name)
            )
            casts |= dict.fromkeys(own, casts[first])
        keys = [self._comparable(casts[first], casts[second]) for first, second in pairs]
        shared = [replace(column, expression=casts[column], is_shared=True) for column, _ in pairs]
        left, right = (Relation(plan, s.with_expressions(casts)) for plan, s in (left, right))
        plan, scope = self._join(left, right, clause.kind, keys)
        others = [column for column in scope.visible if column.name not in names]
        return Relation(plan, replace(scope, visible=shared + others))

    def _join(
        self, left: Relation, right: Relation, kind: JoinKind, keys: Sequence[_Pair]
    ) -> Relation:
        right_fields = right.plan.fields
        if kind is JoinKind.LEFT:
            right, right_fields = self._ready_for_padding(right)
        join = Join(left.plan, right.plan, kind, tuple(keys), left.plan.fields + right_fields)
        return Relation(join, _beside(left.scope, right.scope))

    def _ready_for_padding(self, side: Relation) -> tuple[Relation, tuple[Field, ...]]:
        """A join pads with a type's default, so columns take their final types below it."""
        values = {column: column.expression for column in side.scope.columns}
        if self.settings.join_use_nulls:
            values = {c: self._cast(v, functions.make_nullable(v.type)) for c, v in values.items()}
        fields = {
            column: value if isinstance(value, Field) else self.new_field(column.name, value.type)
            for column, value in values.items()
        }
        if fields == values:
            return side, side.plan.fields
        # The keys still read the original fields.
        outputs: dict[Field, Expression] = {field: field for field in side.plan.fields}
        outputs |= {field: values[column] for column, field in fields.items()}
        relation = Relation(Project(side.plan, outputs), side.scope.with_expressions(fields))
        return relation, tuple(fields.values())

    def _comparable(self, left: Expression, right: Expression) -> _Pair:
        if _differ_in_sign(left.type, right.type):
            return self._unsigned(left), right
        if _differ_in_sign(right.type, left.type):
            return left, self._unsigned(right)
        types = [functions.without_wrappers(key.type) for key in (left, right)]
        if types[0] == types[1]:
            return left, right
        common = UINT8 if _is_bool_and_byte(*types) else functions.common_type(types)
        return self._widened(left, common), self._widened(right, common)

    def _unsigned(self, key: Expression) -> Expression:
        """No type holds both Int64 and UInt64, but a negative key can match nothing anyway."""
        fits = self._call("greaterOrEquals", key, functions.literal(0))
        return self._null_unless(fits, self._widened(key, UINT64))

    def _widened(self, key: Expression, plain: DataType) -> Expression:
        if functions.without_wrappers(key.type) == plain:
            return key
        return self._cast(key, functions.make_nullable(plain) if key.type.holds_nulls else plain)

    def _null_unless(self, condition: Expression, key: Expression) -> Expression:
        return self._call("if", condition, key, functions.literal(None))

    def _cast(self, value: Expression, data_type: DataType) -> Expression:
        return value if value.type == data_type else functions.cast(value, data_type, self.settings)

    def _call(self, function: str, *arguments: Expression) -> Expression:
        return functions.call(function, arguments, self.settings)


def _beside(left: Scope, right: Scope) -> Scope:
    return Scope(left.origins, [*left.columns, *right.columns], [*left.visible, *right.visible])


def _mark_repeats(left: Scope, right: Scope, keys: Sequence[_Pair]) -> Scope:
    """`ON a.k = b.k` makes a bare `k` unambiguous."""
    twins = {
        (c.name, second) for first, second in keys for c in left.visible if c.expression == first
    }
    repeats = [column for column in right.columns if (column.name, column.expression) in twins]
    return right.replacing({column: replace(column, is_repeat=True) for column in repeats})


def _differ_in_sign(signed: DataType, unsigned: DataType) -> bool:
    plain = functions.without_wrappers
    return plain(signed) in _SIGNED and plain(unsigned) == UINT64


def _is_bool_and_byte(*types: DataType) -> bool:
    """Their common type may be Bool, but a cast to that would make 2 match true."""
    return set(map(functions.without_wrappers, types)) == {BOOL, UINT8}


def _split_keys(
    condition: Expression, left: set[Field], right: set[Field]
) -> tuple[list[_Pair], list[Expression]]:
    """The equalities between the two sides, left first, and the other conjuncts."""
    keys, others = [], []
    for conjunct in conjuncts(condition):
        match conjunct:
            case Call("equals", (a, b)) if _reads_only(a, left) and _reads_only(b, right):
                keys.append((a, b))
            case Call("equals", (a, b)) if _reads_only(b, left) and _reads_only(a, right):
                keys.append((b, a))
            case _:
                others.append(conjunct)
    return keys, others


def _reads_only(expression: Expression, side: set[Field]) -> bool:
    fields = fields_of(expression)
    return bool(fields) and fields <= side

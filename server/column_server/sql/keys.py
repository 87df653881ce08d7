"""Gives the two sides of an equality one type, as the keys of a join or an IN must have."""

from dataclasses import dataclass

from column_codec.types import DataType
from column_codec.types.numbers import BOOL, INT8, INT16, INT32, INT64, UINT8, UINT64
from column_server import functions
from column_server.expressions import Expression
from column_server.settings import Settings

Pair = tuple[Expression, Expression]
_SIGNED = (INT8, INT16, INT32, INT64)


@dataclass(frozen=True)
class KeyTyper:
    settings: Settings

    def comparable(self, left: Expression, right: Expression) -> Pair:
        if differ_in_sign(left.type, right.type):
            return self._unsigned(left), right
        if differ_in_sign(right.type, left.type):
            return left, self._unsigned(right)
        types = [functions.without_wrappers(key.type) for key in (left, right)]
        if types[0] == types[1]:
            return left, right
        common = UINT8 if is_bool_and_byte(*types) else functions.common_type(types)
        return self._widened(left, common), self._widened(right, common)

    def _unsigned(self, key: Expression) -> Expression:
        """No type holds both Int64 and UInt64, but a negative key can match nothing anyway."""
        fits = functions.call("greaterOrEquals", [key, functions.literal(0)], self.settings)
        branches = self._widened(key, UINT64), functions.literal(None)
        return functions.call("if", [fits, *branches], self.settings)

    def _widened(self, key: Expression, plain: DataType) -> Expression:
        if functions.without_wrappers(key.type) == plain:
            return key
        target = functions.make_nullable(plain) if key.type.holds_nulls else plain
        return functions.cast(key, target, self.settings)


def differ_in_sign(signed: DataType, unsigned: DataType) -> bool:
    plain = functions.without_wrappers
    return plain(signed) in _SIGNED and plain(unsigned) == UINT64


def is_bool_and_byte(*types: DataType) -> bool:
    """Their common type may be Bool, but a cast to that would make 2 match true."""
    return set(map(functions.without_wrappers, types)) == {BOOL, UINT8}

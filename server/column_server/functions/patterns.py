"""Matching strings against a constant."""

import re
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from column_codec.columns import Column
from column_codec.types.enums import Enum
from column_codec.types.numbers import UINT8
from column_codec.types.strings import STRING
from column_server.errors import Code, QueryError, unsupported
from column_server.functions.operands import binary_of, bytes_of, flags, mask_of
from column_server.functions.registry import Overload, Request, register
from column_server.functions.type_rules import Text

_LIKE_TOKEN = re.compile(r"\\[%_\\]|%+|.", re.DOTALL)
_SHARP_S = "ßẞ"  # A pair for ClickHouse, though Python's capital of ß is SS.
_BY_OPEN_ENDS = {
    (False, False): pc.equal,
    (False, True): pc.starts_with,
    (True, False): pc.ends_with,
}


def _matcher(request: Request, match: Callable[[pa.Array], pa.Array]) -> Overload:
    def kernel(columns: Sequence[Column]) -> Column:
        found = mask_of(match(binary_of(columns[0].expanded())))
        return flags(~found if request.name.startswith("not") else found)

    return Overload(UINT8, kernel, can_fail=isinstance(request.types[0], Enum))


@register("startsWith", 2)
@register("endsWith", 2)
def _affix(request: Request) -> Overload:
    if not all(isinstance(each, Text) for each in request.types):
        raise request.unsupported()
    affix = bytes_of(request.constant(1))
    match = pc.starts_with if request.name == "startsWith" else pc.ends_with
    return _matcher(request, lambda strings: match(strings, affix))


@register("like", 2)
@register("notLike", 2)
@register("ilike", 2)
@register("notILike", 2)
def _like(request: Request) -> Overload:
    if not isinstance(request.types[0], Text | Enum) or request.types[1] != STRING:
        raise request.illegal()
    try:
        tokens = _LIKE_TOKEN.findall(bytes_of(request.constant(1)).decode())
    except UnicodeDecodeError:
        raise unsupported("A LIKE pattern that is not UTF-8") from None
    if tokens[-1:] == ["\\"]:
        raise QueryError(Code.CANNOT_PARSE_ESCAPE_SEQUENCE, "A LIKE pattern ends in a backslash")
    open_start, open_end = (bool(tokens) and tokens[end][0] == "%" for end in (0, -1))
    tokens = tokens[open_start : len(tokens) - open_end]
    ignores_case = request.name in ("ilike", "notILike")

    is_literal = not any(token[0] in "%_" for token in tokens)
    text = "".join(token[-1] for token in tokens)
    if is_literal and not ignores_case and (simple := _BY_OPEN_ENDS.get((open_start, open_end))):
        return _matcher(request, lambda strings: simple(strings, text.encode()))
    if is_literal and ignores_case and open_start and open_end:
        regex = "".join(map(_either_case, text))
    else:
        body = "".join({"%": ".*", "_": "."}.get(each[0]) or _escaped(each[-1]) for each in tokens)
        regex = f"(?s{'i' * ignores_case}){'^' * (not open_start)}{body}{'$' * (not open_end)}"
    # As text, so that `_` matches a whole character.
    return _matcher(
        request, lambda strings: pc.match_substring_regex(strings.view(pa.large_string()), regex)
    )


def _escaped(char: str) -> str:
    return rf"\x{{{ord(char):x}}}"


def _either_case(char: str) -> str:
    """A search for plain text pairs each letter with one other. A regex would fold more widely."""
    other = _SHARP_S.replace(char, "") if char in _SHARP_S else char.swapcase()
    is_pair = char in _SHARP_S or (len(other) == 1 and other.swapcase() == char)
    return f"[{_escaped(char)}{_escaped(other) if is_pair else ''}]"

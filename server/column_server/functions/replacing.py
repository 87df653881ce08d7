"""`replaceRegexpAll`."""

import re
from collections.abc import Sequence
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from column_codec.columns import Column
from column_codec.types.strings import STRING
from column_server.errors import unsupported
from column_server.functions.operands import binary_of, bytes_of
from column_server.functions.registry import Overload, Request, register
from column_server.memory import require

_NEIGHBOURS = "", "a", " ", "\n"
"""All that an anchor or a word boundary can tell apart."""


@register("replaceRegexpAll", 3, any_case="regexp_replace")
def _replace_matches(request: Request) -> Overload:
    if any(each != STRING for each in request.types):
        raise request.unsupported()
    old, new = (bytes_of(request.constant(position)) for position in (1, 2))
    try:
        regex = f"(?s){old.decode()}"
        pc.replace_substring_regex(pa.array([""]), regex, new)
        if _can_match_nothing(regex):  # ClickHouse and RE2 count such matches differently.
            raise unsupported("replaceRegexpAll with a pattern that can match no characters")
    except (UnicodeDecodeError, pa.ArrowInvalid) as error:
        raise unsupported(f"This pattern or replacement ({str(error)!a})") from None
    escapes = re.findall(rb"\\(.)", new)
    if escapes and not any(each in b"123456789" for each in escapes):
        # ClickHouse leaves these as they are if it takes the pattern for plain text.
        raise unsupported("A replacement with a backslash that refers to no group")
    copies = 1 + len(escapes)

    def kernel(columns: Sequence[Column]) -> Column:
        # As text, so that a dot matches a whole character.
        try:
            strings = binary_of(columns[0]).cast(pa.large_string())
        except pa.ArrowInvalid:
            raise unsupported("replaceRegexpAll in text that is not UTF-8") from None
        if len(new) > 1:
            found = pc.sum(pc.count_substring_regex(strings, regex), min_count=0).as_py()
            # Arrow doubles its buffer as it goes.
            require(2 * (strings.nbytes * copies + found * len(new)))
        return STRING.from_arrow(pc.replace_substring_regex(strings, regex, new))

    return Overload(STRING, kernel, can_fail=True)


def _can_match_nothing(regex: str) -> bool:
    return any(
        pc.match_substring_regex(before + after, rf"\A{before}(?:{regex}){after}\z").as_py()
        for before, after in product(_NEIGHBOURS, repeat=2)
    )

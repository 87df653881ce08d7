"""ClickHouse's way of quoting text, in type names and in SQL."""

import re

_ESCAPES = {"\0": "0", "\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r", "\\": "\\"}
_UNESCAPES = {letter: char for char, letter in _ESCAPES.items()}


def quote_string(text: str) -> str:
    return _quote(text, "'")


def quote_name(name: str) -> str:
    return _quote(name, "`")


def unquote(quoted: str) -> str:
    """The text inside either kind of quotes."""
    return re.sub(r"(?s)\\(.)", lambda match: _UNESCAPES.get(match[1], match[1]), quoted[1:-1])


def _quote(text: str, mark: str) -> str:
    escapes = {ord(char): "\\" + letter for char, letter in (_ESCAPES | {mark: mark}).items()}
    return mark + text.translate(escapes) + mark

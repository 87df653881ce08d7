"""ClickHouse's way of quoting text, in type names and in SQL."""

import re

_ESCAPES = {"\0": "0", "\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r", "\\": "\\"}
_UNESCAPES = {letter.encode(): char.encode() for char, letter in _ESCAPES.items()}
_UNESCAPES |= {b"a": b"\a", b"e": b"\x1b", b"v": b"\v"}
_NEVER_BARE = re.compile(
    "all|as|cube|distinct|false|from|inf|infinity|interval|nan|not|null|recursive|rollup|select"
    "|some|strict|table|top|true|values",
    re.IGNORECASE,
)


def quote_string(text: str) -> str:
    return _quote(text, "'")


def quote_name(name: str) -> str:
    return _quote(name, "`")


def unquote(quoted: str) -> str:
    """The text inside either kind of quotes."""
    inner = quoted[1:-1].encode(errors="surrogateescape")
    text = re.sub(rb"(?s)\\(?:x([0-9A-Fa-f]{2})|(.))", _unescaped, inner)
    return text.decode(errors="surrogateescape")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    digits, letter = escape.groups()
    return bytes([int(digits, 16)]) if digits else _UNESCAPES.get(letter, letter)


def _quote(text: str, mark: str) -> str:
    escapes = {ord(char): "\\" + letter for char, letter in (_ESCAPES | {mark: mark}).items()}
    return mark + text.translate(escapes) + mark


def quote_name_if_needed(name: str) -> str:
    """As ClickHouse spells a name inside a type."""
    is_bare = name.isascii() and name.isidentifier() and not _NEVER_BARE.fullmatch(name)
    return name if is_bare else quote_name(name)


def as_utf8(name: str) -> str:
    """Arrow's names must be UTF-8, so any other byte in one is spelled as an escape."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def printable(text: str) -> str:
    """For a terminal or a log: whatever could move the cursor or hide text is spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in as_utf8(text))

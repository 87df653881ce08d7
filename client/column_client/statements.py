"""The little that the client needs to know of SQL text, without a parser."""

import re
from collections.abc import Iterator

from column_codec.quoting import unquote

_HEREDOC = r"\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"
_QUOTED = "|".join([*(rf"{mark}(?:[^{mark}\\]|\\.)*+{mark}" for mark in "'\"`"), _HEREDOC])
_COMMENT = r"--[^\n]*+|\#[! ][^\n]*+|/\*.*?\*/"
_FIRST_WORDS = re.compile(rf"(?:\s|{_COMMENT})*+(\w+)(?:\s+(\w+))?", re.DOTALL)


def find_in_code(pattern: str, sql: str) -> Iterator[re.Match[str]]:
    """The matches that start outside quotes and comments. Groups must be named."""
    matches = re.finditer(f"(?P<code>{pattern})|{_QUOTED}|{_COMMENT}", sql, re.DOTALL)
    return (match for match in matches if match["code"] is not None)


def session_zone(sql: str) -> str | None:
    """The `session_timezone` that the text sets. ClickHouse does not tell its clients."""
    if "session_timezone" not in sql:
        return None
    matches = list(find_in_code(r"\bsession_timezone\s*=\s*(?P<zone>'[^']*')", sql))
    return unquote(matches[-1]["zone"]) if matches else None


def first_words(sql: str) -> tuple[str, str]:
    match = _FIRST_WORDS.match(sql)
    return (match[1].upper(), (match[2] or "").upper()) if match else ("", "")

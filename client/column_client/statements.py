"""The little that the client needs to know of SQL text, without a parser."""

import re
from collections.abc import Iterator

from column_codec.quoting import unquote

_HEREDOC = r"\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"
_QUOTED = "|".join([*(rf"{mark}(?:[^{mark}\\]|\\.)*+{mark}" for mark in "'\"`"), _HEREDOC])
# Comments nest. A pattern cannot count, so it follows them eight deep.
BLOCK_COMMENT = r"/\*(?:(?!/\*|\*/).|" * 8 + "(?!)" + r")*+\*/" * 8
COMMENT = rf"(?:--|//|\#[! ])[^\n]*+|{BLOCK_COMMENT}"
_GAP = rf"(?:\s|{COMMENT})*+"
_FIRST_WORDS = re.compile(rf"{_GAP}(\w+){_GAP}(\w*)", re.DOTALL)
_ZONE_OR_CONTEXT = (
    rf"\bsession_timezone{_GAP}={_GAP}(?:(?P<zone>'[^']*')|(?i:DEFAULT))"
    r"|(?P<clause>\b(?i:SET|SETTINGS)\b)|(?P<bracket>[()])"
)


def find_in_code(pattern: str, sql: str) -> Iterator[re.Match[str]]:
    """The matches that start outside quotes and comments. Groups must be named."""
    matches = re.finditer(f"(?P<code>{pattern})|{_QUOTED}|{COMMENT}", sql, re.DOTALL)
    return (match for match in matches if match["code"] is not None)


def session_zone(sql: str) -> str | None:
    """The `session_timezone` that the text sets. ClickHouse does not tell its clients."""
    if "session_timezone" not in sql:
        return None
    zone, depth, is_in_settings = None, 0, False
    for match in find_in_code(_ZONE_OR_CONTEXT, sql):
        if match["bracket"]:
            depth += 1 if match["bracket"] == "(" else -1
        elif depth == 0 and match["clause"]:
            is_in_settings = True
        elif depth == 0 and is_in_settings:
            zone = unquote(match["zone"] or "''")
    return zone


def turns_on(setting: str, sql: str) -> bool:
    """Whether the text gives a boolean setting any value but a false one."""
    if setting not in sql:
        return False
    off = r"'?(?:0|(?i:false|DEFAULT))\b"
    return any(find_in_code(rf"\b{setting}\b(?!{_GAP}={_GAP}{off})", sql))


def is_replayable(sql: str) -> bool:
    """Whether it changes the session and nothing else. SET DEFAULT ROLE changes a user."""
    verb, noun = first_words(sql)
    return verb == "USE" or (verb == "SET" and noun != "DEFAULT")


def changes_session(sql: str) -> bool:
    verb, _ = first_words(sql)
    if verb in ("CREATE", "REPLACE", "ATTACH"):
        return any(find_in_code(r"\b(?i:TEMPORARY)\b", sql))
    return verb in ("SET", "USE", "BEGIN", "START", "EXECUTE")


def first_words(sql: str) -> tuple[str, str]:
    match = _FIRST_WORDS.match(sql)
    return (match[1].upper(), match[2].upper()) if match else ("", "")

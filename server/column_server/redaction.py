"""A query's text without its passwords. It must also work on text that does not parse."""

import re

HIDDEN = "'[HIDDEN]'"

_TAKE_CREDENTIALS = re.compile(
    r"remote.*|.*cluster|mysql|postgresql|mongodb|redis|jdbc|odbc|s3.*|gcs|azure.*|url|iceberg.*"
    r"|deltalake.*",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"""'(?:[^'\\]++|\\.?|'')*+'?|"(?:[^"\\]++|\\.?|"")*+"?|`(?:[^`\\]++|\\.?|``)*+`?"""
    r"|(?P<tag>\$\w*+\$).*?(?:(?P=tag)|\Z)|(?P<blank>(?:--|//|\#[ !])[^\n]*+|/\*.*?(?:\*/|\Z)|\s++)"
    r"|\w++|.",
    re.DOTALL,
)
_USER_INFO = re.compile(r"(?<=:)[^:]*(?=@)")
_SHOWN_ARGUMENTS = 2
"""An address and a table. What follows may be a table, a user or a password."""


def redacted(sql: str) -> str:
    pieces: list[str] = []
    commas: list[int | None] = []
    """For each open bracket, its arguments so far, if its function takes credentials."""
    previous = ""
    for match in _TOKEN.finditer(sql):
        token = match[0]
        if match["blank"]:
            pieces.append(token)
            continue
        is_secret = bool(commas) and (commas[-1] or 0) >= _SHOWN_ARGUMENTS
        if token == "(":
            takes_credentials = _TAKE_CREDENTIALS.fullmatch(previous.strip('`"'))
            commas.append(_SHOWN_ARGUMENTS if is_secret else 0 if takes_credentials else None)
        elif token == ")":
            del commas[-1:]
        elif token == "," and commas and commas[-1] is not None:
            commas[-1] += 1
        elif token.upper() == "IDENTIFIED":
            return "".join([*pieces, token, " ", HIDDEN])
        elif is_secret or (token[0] == "'" and "password" in previous.lower()):
            token = "" if pieces[-1] in (HIDDEN, "") else HIDDEN
        elif commas and commas[-1] is not None:
            token = _USER_INFO.sub("[HIDDEN]", token[:1000]) + token[1000:]
        pieces.append(token)
        previous = previous if match[0] == "=" else match[0]
    return "".join(pieces)

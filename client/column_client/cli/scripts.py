"""Text that holds several statements."""

from column_client.statements import BLOCK_COMMENT, COMMENT, find_in_code

_UNCLOSED = "|".join(
    [
        *(rf"{mark}(?:[^{mark}\\]|\\.)*+\\?\Z" for mark in "'\"`"),
        rf"(?!{BLOCK_COMMENT})/\*.*",
        r"(?<!\w)\$(?P<open>\w*)\$(?!.*?\$(?P=open)\$).*",
    ]
)


def decode(script: bytes) -> str:
    return script.decode("utf-8-sig", errors="surrogateescape")


def split(script: str) -> list[str]:
    """The statements, without those that are empty or all comment."""
    return [piece.strip() for piece in _pieces(script) if has_code(piece)]


def is_complete(script: str) -> bool:
    """Whether a semicolon ends every statement."""
    return not has_code(_pieces(script)[-1])


def has_code(text: str) -> bool:
    return any(find_in_code(rf"(?!{COMMENT})\S", text))


def _pieces(script: str) -> list[str]:
    ends = [match.start() for match in find_in_code(f";|{_UNCLOSED}", script) if match[0] == ";"]
    return [script[a + 1 : b] for a, b in zip([-1, *ends], [*ends, len(script)], strict=True)]

from column_codec.memory import Array

def split(window: memoryview, offsets: Array, chars: Array) -> tuple[int, int]:
    """Parse the length-prefixed strings that lie wholly in `window`, at most one per spare offset.

    `chars` has room for the whole window after `offsets[0]`. Returns rows and bytes consumed.
    """

def join(offsets: Array, chars: Array, out: Array) -> int:
    """Write each string after its length, and return the bytes written."""

def decode(offsets: Array, chars: Array) -> list[str | bytes]:
    """Each string as text or, if it is not UTF-8, as bytes."""

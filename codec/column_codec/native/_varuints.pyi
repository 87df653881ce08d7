from column_codec.memory import Array

def split_gaps(window: memoryview, out: Array) -> tuple[int, int]:
    """Parse integers until one is cut off or longer than four bytes. Returns count and bytes."""

def join_gaps(values: Array, out: Array) -> int:
    """Write each integer, in up to ten bytes, and return the bytes written."""

from column_codec.memory import Array

def to_text(addresses: Array, offsets: Array, chars: Array) -> None:
    """Print rows of 4 or 16 bytes in network order. `chars` has room for them and 46 bytes more."""

def from_text(offsets: Array, chars: Array, addresses: Array) -> int:
    """Parse strings into rows of 4 or 16 bytes. Returns the rows done before the first misfit."""

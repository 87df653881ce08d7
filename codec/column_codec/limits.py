"""What a reader is willing to believe."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on one block or packet. Each is checked before anything is allocated for it."""

    max_columns: int = 100_000
    max_rows: int = 1 << 28
    """Rows of a block, and of any column nested in it."""
    max_block_bytes: int = 1 << 32
    """Memory for the buffers of a block, as they arrive: replicated columns are not expanded."""
    max_expanded_bytes: int = 1 << 34
    """What the replicated, sparse and LowCardinality columns of a block stand for."""
    max_text_bytes: int = 1 << 24
    """A name, a type name, a query or a message."""
    max_frame_bytes: int = 1 << 28
    """A compression frame, packed or unpacked."""
    max_type_depth: int = 64


DEFAULT_LIMITS = Limits()

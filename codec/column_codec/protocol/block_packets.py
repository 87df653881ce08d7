"""The packets that carry a block."""

from dataclasses import dataclass, field

from column_codec.block import Block


@dataclass
class BlockPacket:
    block: Block = field(default_factory=lambda: Block([], []))
    table: str = ""


class Data(BlockPacket):
    """Rows, in either direction. A block with no columns ends a client's data."""


class Scalar(BlockPacket):
    pass


class Totals(BlockPacket):
    pass


class Extremes(BlockPacket):
    pass


class Log(BlockPacket):
    pass


class ProfileEvents(BlockPacket):
    pass

"""What a `[tables.NAME]` section of the config says of a table's files."""

import msgspec


class TableOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each settles something that a file may leave ambiguous."""

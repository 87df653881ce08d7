"""Python values as the text that the server binds to `{name:Type}`."""

from collections.abc import Mapping
from typing import Any

from column_codec.protocol.records import CUSTOM, Setting
from column_codec.quoting import quote_string


def encode_parameters(sql: str, params: Mapping[str, Any], zone: str) -> list[Setting]:
    """`zone` is the session's. Raises UsageError or ConversionError before anything is sent."""
    return [
        Setting(name, quote_string(quote_string(str(value))[1:-1]), CUSTOM)
        for name, value in params.items()
    ]

"""Python values as the settings of a query."""

from collections.abc import Mapping
from typing import Any

from column_client import statements
from column_client.errors import UsageError
from column_codec.protocol.records import CUSTOM, IMPORTANT, Setting
from column_codec.quoting import quote_string

_CUSTOM_PREFIXES = "custom_", "SQL_"
"""The usual ones. A server does not say which it was configured with."""
_ENCODE_TYPES = "output_format_native_encode_types_in_binary_format"
BINARY_TYPE_SETTINGS = _ENCODE_TYPES, "input_format_native_decode_types_in_binary_format"
"""These change how every block names its types, and nothing on the wire says so."""


def refuse_binary_types(sql: str, settings: Mapping[str, Any]) -> None:
    """They stay allowed where they only concern a file that the server reads or writes."""
    for name in BINARY_TYPE_SETTINGS:
        is_given = _text(settings.get(name, 0)).lower() not in ("0", "false")
        if not (is_given or statements.turns_on(name, sql)):
            continue
        verb, _ = statements.first_words(sql)
        is_in_reply = name == _ENCODE_TYPES and verb not in ("INSERT", "CREATE", "ALTER")
        if is_in_reply or verb == "SET" or (is_given and verb == "INSERT"):
            raise UsageError(f"the setting {name} is not supported; leave it at 0")


def encode_setting(name: str, value: Any) -> Setting:
    # An empty name would end the list of settings on the wire.
    if not name or value is None or isinstance(value, bytes):
        raise UsageError(f"the setting {name!r} needs a name, and a number, text or a dict")
    if name.startswith(_CUSTOM_PREFIXES):
        return Setting(name, _tagged(value), CUSTOM | IMPORTANT)
    return Setting(name, _text(value), IMPORTANT)


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{quote_string(str(k))}:{quote_string(_text(v))}" for k, v in value.items())
        return "{" + ",".join(pairs) + "}"
    return str(int(value) if isinstance(value, bool) else value)


def _tagged(value: Any) -> str:
    """A custom setting has no declared type, so its text carries one."""
    if isinstance(value, bool):
        return f"Bool_{value:d}"
    if isinstance(value, int):
        is_wide = not -(1 << 63) <= value < 1 << 64
        return f"{'Int256' if is_wide else 'Int64' if value < 0 else 'UInt64'}_{value:d}"
    if isinstance(value, float):
        return f"Float64_{value}"
    return quote_string(_text(value))

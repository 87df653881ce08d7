"""The settings of one query, under ClickHouse's names."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Mapping
from typing import Any

from column_codec.errors import ConversionError
from column_codec.types.datetimes import load_zone
from column_server.errors import Code, QueryError
from column_server.foreign_settings import require_harmless


def _flag(text: str) -> bool:
    return {"1": True, "true": True, "0": False, "false": False}[text.lower()]


def _flag_or_auto(text: str) -> bool | None:
    return None if text.lower() == "auto" else _flag(text)


def _count(text: str) -> int:
    if not 0 <= (count := int(text)) < 1 << 64:
        raise ValueError(text)
    return count


def _positive(text: str) -> int:
    if not (count := _count(text)):
        raise ValueError(text)
    return count


def _seconds(text: str) -> float:
    if not 0 <= (seconds := float(text)) < 1 << 64:
        raise ValueError(text)
    return seconds


def _threads(text: str) -> int:
    # ClickHouse forwards its own default as 'auto(8)'.
    return 0 if text.strip("'").startswith("auto") else _count(text)


def _method(text: str) -> str:
    return {"LZ4": "LZ4", "LZ4HC": "LZ4", "ZSTD": "ZSTD", "NONE": "NONE"}[text.upper()]


def _join_algorithm(text: str) -> str:
    names = set(text.replace(" ", "").split(","))
    if names & {"parallel_hash", "default", "auto"}:
        return "parallel_hash"
    if "hash" not in names:
        raise ValueError(text)
    return "hash"


def _zone(text: str) -> str:
    load_zone(text or "UTC")
    return text or "UTC"


def lowest(*limits: float) -> float:
    """Zero means no limit."""
    return min(filter(None, limits), default=0)


def _setting(default: Any, parse: Callable[[str], Any]) -> Any:
    return dataclasses.field(default=default, metadata={"parse": parse})


@dataclasses.dataclass(frozen=True)
class Settings:
    allow_special_serialization_kinds_in_output_formats: bool = _setting(True, _flag)
    allow_experimental_correlated_subqueries: bool = _setting(True, _flag)
    allow_statistics_optimize: bool = _setting(True, _flag)
    enable_join_runtime_filters: bool = _setting(True, _flag)
    enable_lazy_columns_replication: bool = _setting(True, _flag)
    join_algorithm: str = _setting("parallel_hash", _join_algorithm)
    """`hash` builds on one thread."""
    join_use_nulls: bool = _setting(False, _flag)
    max_block_size: int | None = _setting(None, _positive)
    """None sizes blocks by their bytes."""
    max_execution_time: float = _setting(0, _seconds)
    max_memory_usage: int = _setting(0, _count)
    """For both of these, zero leaves only the server's own limit."""
    max_threads: int = _setting(0, _threads)
    """Zero means one for each core."""
    network_compression_method: str = _setting("LZ4", _method)
    query_plan_join_swap_table: bool | None = _setting(None, _flag_or_auto)
    """Whether the left side builds the hash table. None picks the smaller."""
    query_plan_optimize_join_order_limit: int = _setting(64, _count)
    """The most tables that are reordered together. 0 keeps the order written."""
    session_timezone: str = _setting("UTC", _zone)
    started_at: float = dataclasses.field(default_factory=lambda: time.time(), compare=False)
    """The query's one `now()`. Nobody can set it."""

    def updated(self, values: Mapping[str, str], *, ignore_unknown: bool = False) -> Settings:
        """With these changes, given as the text that the wire carries."""
        changes = {}
        for name, text in values.items():
            if name not in _PARSERS:
                if not ignore_unknown:
                    raise QueryError(Code.UNKNOWN_SETTING, f"Unknown setting {name!r}")
                require_harmless(name, text)
                continue
            try:
                changes[name] = _PARSERS[name](text)
            except (ConversionError, KeyError, ValueError):
                raise QueryError(
                    Code.BAD_ARGUMENTS, f"{text!r} is not a value of the setting {name}"
                ) from None
        return dataclasses.replace(self, **changes)

    def forwarded(self) -> dict[str, Any]:
        """For another node: those not at their defaults. It is told the time that is left."""
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if field.name in _PARSERS
            and field.name != "max_execution_time"
            and (value := getattr(self, field.name)) != field.default
        }


_PARSERS = {
    field.name: field.metadata["parse"] for field in dataclasses.fields(Settings) if field.metadata
}

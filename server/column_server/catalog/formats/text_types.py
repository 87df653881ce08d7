"""The type of a column of text, judged by all of its values.

The rules are ClickHouse's, except that text which a type would change stays text.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from column_codec import ConversionError
from column_codec.types import DataType, parse_type

TEXT = parse_type("Nullable(String)")

_GLANCE = 100
# Leading zeros mark an identifier, and a plus before many digits a telephone number.
_INTEGER = r"-?(?:0|[1-9]\d*)|\+(?:0|[1-9]\d{0,6})"
_EXACT_INTEGER = r"-?(?:0|[1-9]\d{0,14})|\+(?:0|[1-9]\d{0,6})"
_FLOAT = rf"{_EXACT_INTEGER}|[+-]?(?:(?:0|[1-9]\d*)\.\d*|\.\d+|(?i:inf|infinity|nan))"
_DATE = r"\d{4}(?:-\d\d-|/\d\d/)\d\d"
_ZONE = r"(?:Z|[+-]\d\d(?::?\d\d)?)"
_SECONDS = rf"{_DATE}(?:[ T]\d\d:\d\d(?::\d\d)?{_ZONE}?)?"
_NANOSECONDS = rf"{_DATE}(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{{1,9}})?)?{_ZONE}?)?"


class _Form(NamedTuple):
    pattern: str
    parse: Callable[[pa.ChunkedArray], pa.ChunkedArray]
    """Raises ArrowInvalid for a value that is out of range."""


def _integers(arrow_type: pa.DataType, text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.ascii_ltrim(text, "+").cast(arrow_type)


def _dates(text: pa.ChunkedArray) -> pa.ChunkedArray:
    dates = pc.replace_substring(text, "/", "-").cast(pa.date32())
    dates.cast(pa.int32()).cast(pa.uint16())  # Checks the range.
    return dates


def _times(unit: str, text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.replace_substring(text, "/", "-")
    # Arrow parses times with an offset or times without one, but not a mix.
    zoned = pc.match_substring_regex(text, rf":\d\d(?:\.\d+)?{_ZONE}$")
    utc = pa.timestamp(unit, "UTC")
    naive = pc.if_else(zoned, None, text).cast(pa.timestamp(unit)).cast(utc)
    times = pc.coalesce(naive, pc.if_else(zoned, text, None).cast(utc))
    if unit == "s":
        times.cast(pa.int64()).cast(pa.uint32())  # Checks the range.
    return times


_FAMILIES = [
    {parse_type(f"Nullable({name})"): form for name, form in family.items()}
    for family in (
        {
            "Int64": _Form(_INTEGER, partial(_integers, pa.int64())),
            "UInt64": _Form(_INTEGER, partial(_integers, pa.uint64())),
            "Float64": _Form(_FLOAT, partial(pc.cast, target_type=pa.float64())),
        },
        {"Bool": _Form("true|false", partial(pc.cast, target_type=pa.bool_()))},
        {
            "Date": _Form(_DATE, _dates),
            "DateTime": _Form(_SECONDS, partial(_times, "s")),
            "DateTime64(9)": _Form(_NANOSECONDS, partial(_times, "ns")),
        },
    )
]
"""Each in the order that its types are tried."""
_FORMS = {data_type: form for family in _FAMILIES for data_type, form in family.items()}


def infer_type(text: pa.ChunkedArray) -> DataType | None:
    """None if there is no value to judge by."""
    if not any(all_match(text[:_GLANCE], form.pattern) for form in _FORMS.values()):
        return TEXT
    values = _values(text)
    if values.null_count == len(values):
        return None
    return next((each for each, form in _FORMS.items() if _fits(values, form)), TEXT)


def wider_type(first: DataType, second: DataType) -> DataType:
    for family in _FAMILIES:
        if first in family and second in family:
            return max(first, second, key=list(family).index)
    return TEXT


def parse_text(text: pa.ChunkedArray, data_type: DataType, own: DataType) -> pa.ChunkedArray:
    """`own` is the type that was inferred for this text. Other parts may have widened it."""
    if data_type == TEXT:
        return text
    values = _values(text)
    if data_type != own and not _fits(values, _FORMS[data_type]):
        raise ConversionError(f"another part makes it {data_type}, which would change its values")
    return _FORMS[data_type].parse(values)


def all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    """Whether each value that is not blank has that form."""
    return all(
        pc.all(pc.match_substring_regex(rows, f"^ *(?:{pattern})? *$"), min_count=0).as_py()
        for rows in (text[:_GLANCE], text[_GLANCE:])
    )


def _values(text: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.ascii_trim(text, " ")
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _fits(values: pa.ChunkedArray, form: _Form) -> bool:
    if not all_match(values, form.pattern):
        return False
    try:
        form.parse(values)
    except pa.ArrowInvalid:
        return False
    return True

"""Packets as dataclasses whose fields know their wire form, so one layout serves both ways."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from column_codec.errors import DecodeError
from column_codec.reader import Decoder, Reader
from column_codec.writer import Writer

R = TypeVar("R")

_MAX_LIST_ITEMS = 1 << 16


class Form(NamedTuple):
    read: Callable[[Reader], Decoder[Any]]
    write: Callable[[Writer, Any], None]


class _Slot(NamedTuple):
    name: str
    form: Form
    since: int
    when: Callable[[Any], object] | None


def wire(
    form: Form, default: Any, *, since: int = 0, when: Callable[[Any], object] | None = None
) -> Any:
    """A field that is on the wire from revision `since`, and `when` the earlier fields say so."""
    return dataclasses.field(default=default, metadata={"wire": (form, since, when)})


@cache
def _slots(record_class: Any) -> list[_Slot]:
    return [_Slot(each.name, *each.metadata["wire"]) for each in dataclasses.fields(record_class)]


def read_record(source: Reader, record_class: type[R]) -> Decoder[R]:
    record: Any = record_class()
    for name, form, since, when in _slots(record.__class__):
        if source.revision >= since and (when is None or when(record)):
            setattr(record, name, (yield from form.read(source)))
    return record  # type: ignore[no-any-return]


def write_record(sink: Writer, record: Any) -> None:
    for name, form, since, when in _slots(record.__class__):
        if sink.revision >= since and (when is None or when(record)):
            form.write(sink, getattr(record, name))


def record(record_class: type[Any]) -> Form:
    return Form(lambda source: read_record(source, record_class), write_record)


def integer(size: int, *, signed: bool = False) -> Form:
    return Form(
        lambda source: source.integer(size, signed=signed),
        lambda sink, value: sink.integer(value, size, signed=signed),
    )


def counted(item: Form) -> Form:
    """A count, then that many items."""

    def read(source: Reader) -> Decoder[tuple[Any, ...]]:
        items = []
        for _ in range(_bounded((yield from source.varuint()))):
            items.append((yield from item.read(source)))
        return tuple(items)

    def write(sink: Writer, items: tuple[Any, ...]) -> None:
        sink.varuint(len(items))
        for each in items:
            item.write(sink, each)

    return Form(read, write)


class Setting(NamedTuple):
    name: str
    value: str
    flags: int = 0


IMPORTANT = 1
"""A setting's flag: a server that does not know the setting must fail, not ignore it."""
CUSTOM = 2
"""A setting's flag: its value is a quoted literal. Query parameters are sent this way."""


def _read_settings(source: Reader) -> Decoder[tuple[Setting, ...]]:
    settings: list[Setting] = []
    while name := (yield from source.text()):
        _bounded(len(settings) + 1)
        flags = yield from source.varuint()
        settings.append(Setting(name, (yield from source.text()), flags))
    return tuple(settings)


def _write_settings(sink: Writer, settings: tuple[Setting, ...]) -> None:
    for name, value, flags in settings:
        sink.text(name)
        sink.varuint(flags)
        sink.text(value)
    sink.text("")


def _read_revision(source: Reader) -> Decoder[int]:
    announced = yield from source.varuint()
    source.revision = min(source.revision, announced)
    return announced


def _bounded(count: int) -> int:
    if count > _MAX_LIST_ITEMS:
        raise DecodeError(f"a list of {count} items exceeds the limit of {_MAX_LIST_ITEMS}")
    return count


BYTE = Form(Reader.byte, Writer.byte)
VARUINT = Form(Reader.varuint, Writer.varuint)
TEXT = Form(Reader.text, Writer.text)
SETTINGS = Form(_read_settings, _write_settings)
REVISION = Form(_read_revision, Writer.varuint)
"""The peer's revision, which governs the very next field."""

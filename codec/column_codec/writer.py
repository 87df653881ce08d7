"""Sans-IO output: a list of buffers for a vectored write. Large arrays are never copied."""

import numpy as np

from column_codec.memory import Array, Buffer

_COPIED_BELOW = 1 << 13


class Writer:
    def __init__(self, revision: int) -> None:
        self.revision = revision
        self._buffers: list[Buffer] = []
        self._tail = bytearray()

    def byte(self, value: int) -> None:
        self._tail.append(value)

    def varuint(self, value: int) -> None:
        while value >= 0x80:
            self._tail.append(value & 0x7F | 0x80)
            value >>= 7
        self._tail.append(value)

    def integer(self, value: int, size: int, *, signed: bool = False) -> None:
        self._tail += value.to_bytes(size, "little", signed=signed)

    def text(self, value: str) -> None:
        data = value.encode(errors="surrogateescape")
        self.varuint(len(data))
        self.raw(data)

    def array(self, values: Array) -> None:
        self.raw(values.view(np.uint8).data)

    def raw(self, data: Buffer) -> None:
        if len(data) < _COPIED_BELOW:
            self._tail += data
        else:
            self._flush()
            self._buffers.append(data)

    def finish(self) -> list[Buffer]:
        """Everything written. The buffers share memory with the arrays that they came from."""
        self._flush()
        return self._buffers

    def _flush(self) -> None:
        if self._tail:
            self._buffers.append(self._tail)
            self._tail = bytearray()

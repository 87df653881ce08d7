"""Where results go. A file appears under its name only once it is whole."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


class Output:
    def __init__(self, file: BinaryIO) -> None:
        self.is_terminal = file.isatty()
        self.results = 0
        """How many statements have given a result so far."""
        self._file = file

    def write(self, data: bytes) -> None:
        # Files are unbuffered, so that nothing is left to flush into a closed pipe at exit.
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._file.fileno(), rest) :]


@contextmanager
def open_output(path: Path | None) -> Iterator[Output]:
    if path is None:
        yield Output(sys.stdout.buffer)
    elif path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))):
        with path.open("ab") as device:
            yield Output(device)
    else:
        yield from _replacing(Path(os.path.realpath(path)))


def _replacing(path: Path) -> Iterator[Output]:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):
                os.close(os.open(path, os.O_WRONLY))  # A rename would ignore that it is read-only.
                shutil.copymode(path, partial)
            yield (output := Output(file))
            os.fsync(file.fileno())
        if output.results:
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

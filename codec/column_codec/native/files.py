"""Native files: blocks end to end. Nothing in a file says its revision."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from column_codec import revisions
from column_codec.block import Block
from column_codec.convert.tabular import Tabular
from column_codec.limits import DEFAULT_LIMITS, Limits
from column_codec.native.blocks import read_block, write_block
from column_codec.reader import Reader, drive
from column_codec.whole_files import open_whole
from column_codec.writer import Writer

PathOrFile: TypeAlias = str | os.PathLike[str] | BinaryIO


def read_native(
    path_or_file: PathOrFile, revision: int = revisions.FILE, *, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Block]:
    """The blocks of a Native file, one at a time. Revision 0 is what `FORMAT Native` writes."""
    source = Reader(_supported(revision), limits)
    with _opened(path_or_file, lambda path: path.open("rb")) as file:
        while not drive(source.at_end(), file.readinto):
            yield drive(read_block(source), file.readinto)


def write_native(
    path_or_file: PathOrFile, blocks: Iterable[Block], revision: int = revisions.FILE
) -> None:
    """Write blocks as they come. From revision 54482, replicated columns stay replicated."""
    _supported(revision)
    if isinstance(blocks, Tabular):
        raise TypeError("write_native takes blocks, such as [block] or result.blocks")
    with _opened(path_or_file, open_whole) as file:
        for block in blocks:
            sink = Writer(revision)
            write_block(sink, block)
            file.writelines(sink.finish())


def _supported(revision: int) -> int:
    if revision != revisions.FILE and not revisions.OLDEST <= revision <= revisions.NEWEST:
        raise ValueError(
            f"revision must be 0 or from {revisions.OLDEST} to {revisions.NEWEST}, not {revision}"
        )
    return revision


def _opened(
    path_or_file: PathOrFile, opener: Callable[[Path], AbstractContextManager[Any]]
) -> AbstractContextManager[Any]:
    if isinstance(path_or_file, str | os.PathLike):
        return opener(Path(path_or_file))
    return nullcontext(path_or_file)

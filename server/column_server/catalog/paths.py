"""Which tables a list of paths holds. Only names are looked at; no file is opened."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from column_codec import Error
from column_server.catalog.file_table import FileTable
from column_server.catalog.formats import SUFFIXES, format_of, stem_of
from column_server.catalog.table import Table


def find_tables(paths: Sequence[Path]) -> dict[str, Table]:
    """A data file is a table. So is each data file in a folder, and each subfolder of them."""
    sources: dict[str, Path] = {}
    for path in paths:
        try:
            found = list(_sources(path.absolute()))
        except OSError as error:
            raise Error(f"cannot read {str(path)!r}: {error.strerror}") from None
        for name, source in found:
            first = sources.setdefault(name, source)
            if os.path.realpath(first) != os.path.realpath(source):
                raise Error(f"{str(first)!r} and {str(source)!r} would both be the table {name!r}")
    return {name: FileTable(source, _parts) for name, source in sources.items()}


def _sources(path: Path) -> Iterator[tuple[str, Path]]:
    path.stat()
    if path.is_dir():
        yield from ((stem_of(entry), entry) for entry in _visible(path) if _holds_data(entry))
    elif format_of(path):
        yield stem_of(path), path
    else:
        raise Error(
            f"{str(path)!r} is of no known kind: its name must end in {', '.join(SUFFIXES)}"
        )


def _holds_data(path: Path) -> bool:
    try:
        return any(_data_files(path))
    except OSError:
        return True  # Its queries will say what is wrong with it.


def _parts(source: Path) -> list[Path]:
    parts = list(_data_files(source))
    if not parts:
        raise Error("it holds no data files")
    for part in parts:
        if format_of(part) is not format_of(parts[0]):
            raise Error(f"{parts[0].name!r} and {part.name!r} are of different kinds")
        for folder in part.relative_to(source).parent.parts:
            if "=" in folder:
                # Reading the files alone would lose the column that the folder's name stands for.
                raise Error(f"key=value folders such as {folder!r} are not supported")
    return parts


def _data_files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for entry in _visible(path):
            yield from _data_files(entry)
    elif format_of(path):
        yield path


def _visible(folder: Path) -> list[Path]:
    """Spark and Hive hide their own files behind an underscore."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "_")))

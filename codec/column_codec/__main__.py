"""Print each block of a Native file: its columns, and their bytes against their expanded size."""

import argparse
from collections.abc import Iterator

from column_codec import Block, Column, Error, read_native, revisions
from column_codec.columns import ReplicatedColumn
from column_codec.native.kinds import Kind
from column_codec.quoting import printable

_HEADINGS = "column", "type", "kind", "index width", "bytes", "expanded"
_TEXT_COLUMNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m column_codec", description=__doc__)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--revision", type=int, help="the one that wrote the file; default: 0, or the newest"
    )
    arguments = parser.parse_args()
    try:
        revision = arguments.revision
        if revision is None:
            revision = _likely_revision(arguments.file)
        for number, block in enumerate(read_native(arguments.file, revision), 1):
            print(f"block {number}: {len(block):,} rows", *_table(block), sep="\n  ")
    except Error as error:
        hint = f"read at revision {revision}; --revision sets another"
        parser.exit(1, f"{arguments.file}: {printable(str(error))} ({hint})\n")
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


def _likely_revision(path: str) -> int:
    """At revision 0, block info would read as a block of one column and no rows, named 0xFFFF."""
    with open(path, "rb") as file:
        return revisions.NEWEST if file.read(7) == b"\1\0\2\xff\xff\xff\xff" else revisions.FILE


def _table(block: Block) -> Iterator[str]:
    rows = [_HEADINGS, *map(_describe, block.names, block.columns)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            cell.ljust(width) if number < _TEXT_COLUMNS else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        )


def _describe(name: str, column: Column) -> tuple[str, ...]:
    width = column.index.positions.itemsize if isinstance(column, ReplicatedColumn) else "-"
    return (
        printable(name),
        printable(column.type.name),
        str(Kind.of(column)),
        str(width),
        f"{column.nbytes:,}",
        f"{column.expanded_nbytes:,}",
    )


if __name__ == "__main__":
    main()

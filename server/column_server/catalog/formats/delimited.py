"""Delimited text as rows of strings: separators, quotes, escapes and NULLs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from column_codec import Error

_SAMPLE_BYTES = 1 << 20
_SAMPLE_LINES = 20
_BLOCK_BYTES = 1 << 24
"""No row can be longer."""
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_QUOTED_FIELD = re.compile(rf"(?<![^,;|\t\r\n]){_QUOTED}".encode())
# A quoted first field, or one that could not have been written without its quotes.
_QUOTING_IN_TSV = r'^"|[\t\r\n]"[^"]*(?:[\t\r\n]|"")'
_LINE_OF_SPACES = r"[\r\n] [ \t]*(?:[\r\n]|$)"
_ESCAPES = {"b": "\b", "f": "\f", "r": "\r", "n": "\n", "t": "\t", "0": "\0", "'": "'"}
_ONLY_ESCAPES = rf"^(?:[^\\]|\\[{''.join(_ESCAPES)}N\\])*$"


@dataclass(frozen=True)
class Dialect:
    separator: str
    columns: int
    quoted: bool = True
    escaped: bool = False

    def parse(self, data: pa.Buffer, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        """Those columns, with the first line as their first row."""
        names = [str(position) for position in range(self.columns)]
        wanted = [names[position] for position in positions]
        try:
            table = csv.read_csv(
                data,
                # Only on one thread do errors say which row is at fault.
                csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
                csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char=self.quoted and '"',
                    newlines_in_values=self.quoted,
                    # In a file of one column, that is how a NULL is written.
                    ignore_empty_lines=self.columns > 1,
                    invalid_row_handler=_skip_blank if _matches(data, _LINE_OF_SPACES) else None,
                ),
                csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=dict.fromkeys(wanted, pa.large_string()),
                    null_values=["\\N", ""] if self.quoted else ["\\N"],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid as error:
            raise Error(_explained(str(error))) from None
        return [_unescaped(column) if self.escaped else column for column in table.columns]


def load(path: Path) -> pa.Buffer:
    """A file's bytes, from its first line that is not blank."""
    with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as stream:
        data = stream.read_buffer()
    blank = re.match(rb"(?:\xef\xbb\xbf)?[\r\n]*", _sample(data))
    assert blank, "the pattern matches no bytes too"
    if blank.end() == len(data):
        raise Error("it is empty")
    return data[blank.end() :]


def csv_dialect(data: pa.Buffer) -> Dialect:
    lines = _first_lines(data, quoted=True)
    steady = _steady(lines, ",;\t|")
    if steady[:2] == [",", ";"]:
        raise Error(
            "either ',' or ';' could be its separator; quote the fields that hold the other"
        )
    separator = (steady or _steady(lines[:1], ",;\t|") or [","])[0]
    if not _is_well_quoted(data, separator):
        raise Error(
            "a quoted field is not closed, or has text or spaces outside its quotes;"
            " a quote inside one must be doubled"
        )
    return Dialect(separator, lines[0].count(separator.encode()) + 1)


def tsv_dialect(data: pa.Buffer) -> Dialect:
    """Databases write TSV with backslash escapes; spreadsheets and DataFrames, with quotes."""
    quoted = _matches(data, _QUOTING_IN_TSV) and _is_well_quoted(data, "\t")
    escaped = not quoted and _matches(data, r"\\[^N]") and _matches(data, _ONLY_ESCAPES)
    columns = _first_lines(data, quoted=quoted)[0].count(b"\t") + 1
    if columns == 1 and (steady := _steady(_first_lines(data, quoted=True), ",;")):
        raise Error(f"it has no tabs, but {steady[0]!r} in every line; rename it to .csv")
    return Dialect("\t", columns, quoted, escaped)


def _sample(data: pa.Buffer) -> bytes:
    return bytes(data[:_SAMPLE_BYTES])


def _first_lines(data: pa.Buffer, *, quoted: bool) -> list[bytes]:
    """Those that are not blank, with a stand-in for each quoted field."""
    sample = _QUOTED_FIELD.sub(b"_", _sample(data)) if quoted else _sample(data)
    first, *rest = sample.splitlines()[:_SAMPLE_LINES]
    if b"\0" in first:
        raise Error("its first line holds zero bytes; save it as UTF-8 text")
    return [first, *filter(bytes.strip, rest)]


def _steady(lines: Sequence[bytes], marks: str) -> list[str]:
    """The marks that every line has equally many of."""
    counts = {mark: {line.count(mark.encode()) for line in lines} for mark in marks}
    return [mark for mark, seen in counts.items() if len(seen) == 1 and seen != {0}]


def _is_well_quoted(data: pa.Buffer, separator: str) -> bool:
    """Arrow lets a stray quote swallow the rows after it."""
    bare = rf' *(?:[^ "{separator}\r\n][^{separator}\r\n]*)?'
    field = f"(?:{_QUOTED}|{bare})"
    return _matches(data, rf"^{field}(?:[{separator}\r\n]{field})*$")


def _matches(data: pa.Buffer, pattern: str) -> bool:
    """Search the whole file in linear time, without the GIL."""
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, data])
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())


def _skip_blank(row: csv.InvalidRow) -> str:
    return "skip" if row.text.isspace() else "error"


def _unescaped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    # Cutting at the escaped backslashes first keeps them from starting escapes of their own.
    pieces = pc.split_pattern(column.combine_chunks(), "\\\\")
    text = pieces.values
    for letter, char in _ESCAPES.items():
        text = pc.replace_substring(text, "\\" + letter, char)
    pieces = pa.ListArray.from_arrays(pieces.offsets, text, mask=pieces.is_null())
    return pa.chunked_array([pc.binary_join(pieces, pa.scalar("\\", text.type))])


def _explained(cause: str) -> str:
    if ragged := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", cause):
        row, expected, got = ragged.groups()
        return (
            f"row {row} has {got} fields but the first has {expected};"
            " look for a title, a note or a separator that needs quotes"
        )
    if "invalid UTF8" in cause:
        row = re.search(r"Row #(\d+)", cause)
        return f"{f'row {row[1]}' if row else 'it'} is not UTF-8; save the file as UTF-8"
    if "straddl" in cause:
        return f"a row is longer than {_BLOCK_BYTES >> 20} MiB"
    return cause

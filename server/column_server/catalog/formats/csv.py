"""CSV and TSV files: which line is the header, and what each column holds."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from column_codec import Block, DecodeError, Error
from column_codec.columns import concatenate
from column_codec.errors import in_column
from column_codec.types import DataType, parse_type
from column_codec.types.base import column_from_arrow
from column_server.catalog.formats import delimited
from column_server.catalog.formats.base import DataFile, schema_of
from column_server.catalog.formats.options import TableOptions
from column_server.catalog.formats.text_types import (
    TEXT,
    all_match,
    infer_type,
    parse_text,
    wider_type,
)

_DAY_AND_MONTH = r"\d\d?[/.-]\d\d?[/.-]\d{4}(?:[ T].*)?"
_DIGITS_AS_TEXT = rf"[+-]?\d+(?:[.,]\d*)?|{_DAY_AND_MONTH}"
_DECIMAL_COMMA = r"[+-]?\d[\d.]*(?:,\d+)?"


class CsvFile(DataFile):
    """Every row has a say in the types, so making one reads the whole file."""

    _find_dialect = staticmethod(delimited.csv_dialect)
    common_type = staticmethod(wider_type)

    def __init__(self, path: Path, options: TableOptions) -> None:
        super().__init__(path, options)
        data = delimited.load(path)
        self._dialect = self._find_dialect(data)
        columns = self._dialect.parse(data, range(self._dialect.columns))
        titles = [column[0].as_py() or "" for column in columns]
        types = [infer_type(column[1:]) for column in columns]
        self._header_rows = int(_has_header(columns, types))
        self._is_padded = len(titles) > 1 and all(title.startswith(" ") for title in titles[1:])
        if self._header_rows:
            _refuse_line_of_types(columns)
            # A separator at the end of every line does not start a column.
            while not titles[-1].strip() and types[len(titles) - 1] is None:
                titles.pop()
        else:
            titles, types = [""] * len(columns), [infer_type(column) for column in columns]

        names = [title.strip() or f"c{number}" for number, title in enumerate(titles, 1)]
        self.schema = schema_of((name, types[at] or TEXT) for at, name in enumerate(names))
        self.untyped = {name for at, name in enumerate(names) if types[at] is None}
        self.rows = len(columns[0]) - self._header_rows
        for at, name in enumerate(names):
            if types[at] == TEXT:
                self._refuse_ambiguous(name, columns[at][self._header_rows :])

    def read(self, types: Mapping[str, DataType]) -> Iterator[Block]:
        if not types or not self.rows:
            yield Block(types, [data_type.empty() for data_type in types.values()], self.rows)
            return
        positions = {name: position for position, name in enumerate(self.schema)}
        columns = self._dialect.parse(delimited.load(self.path), [positions[n] for n in types])
        values = []
        for name, data_type in types.items():
            text = columns.pop(0)[self._header_rows :]
            with in_column(name):
                text = pc.ascii_trim(text, " ") if self._is_padded else text
                parsed = parse_text(text, data_type, self.schema[name])
            values.append(
                concatenate([column_from_arrow(each, data_type) for each in parsed.chunks])
            )
        yield Block(types, values)

    def _refuse_ambiguous(self, name: str, text: pa.ChunkedArray) -> None:
        if all_match(text, _DAY_AND_MONTH):
            raise Error(
                f"column {name!r} has dates such as {_example(text, '[0-9]')!r}, and nothing says"
                " whether the day or the month comes first; write them as YYYY-MM-DD"
            )
        is_numeric = self._dialect.separator == ";" and all_match(text, _DECIMAL_COMMA)
        if is_numeric and (example := _example(text, ",")):
            raise Error(
                f"column {name!r} has numbers such as {example!r}, whose comma may mark decimals"
                " or thousands; write them with a decimal point alone"
            )


class TsvFile(CsvFile):
    _find_dialect = staticmethod(delimited.tsv_dialect)


def _has_header(columns: Sequence[pa.ChunkedArray], below: Sequence[DataType | None]) -> bool:
    """A first line with a number, a date or a Bool in it is data."""
    first = [infer_type(column[:1]) for column in columns]
    for column, data_type in zip(columns, first, strict=True):
        if data_type and (data_type != TEXT or all_match(column[:1], _DIGITS_AS_TEXT)):
            return False
    lines = list(zip(first, below, strict=True))
    # A DataFrame's index, which comes first, has no name.
    unnamed = [title is None and values is not None for title, values in lines[1:]]
    names_a_typed_column = any(title and values not in (TEXT, None) for title, values in lines)
    if any(unnamed) and not names_a_typed_column:
        raise Error(
            "its first line has empty fields, so it may be a title, a header or a row;"
            " start the file with a line that names each column"
        )
    return any(first)


def _refuse_line_of_types(columns: Sequence[pa.ChunkedArray]) -> None:
    try:
        for column in columns:
            parse_type(column[1].as_py() or "")
    except (DecodeError, IndexError):
        return
    raise Error("a line of types below the header is not supported; remove it")


def _example(text: pa.ChunkedArray, pattern: str) -> str | None:
    matching = text.filter(pc.match_substring_regex(text, pattern))
    return matching[0].as_py() if len(matching) else None

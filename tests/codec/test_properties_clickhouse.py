"""Random tables go from ClickHouse through the codec and back. ClickHouse compares the two."""

import re
from random import Random

import numpy as np
import pytest

from column_codec import Block, revisions
from column_codec.quoting import quote_string
from fixtures import recorder
from harness.blocks import block_of, column_of, decode, encode
from harness.random_types import Types

ROWS = 60
REVISIONS = [revisions.OLDEST, 54468, revisions.REPLICATED, revisions.NEWEST]
NOT_GENERATED = re.compile("QBit|AggregateFunction|Interval")
# Neither Python nor Arrow says which type a dynamic value had.
INEXACT_IN_ARROW = re.compile("Dynamic|JSON")
# A dict also drops a repeated key, and `datetime` and `timedelta` end at microseconds.
INEXACT_IN_PYTHON = re.compile(r"Dynamic|JSON|Map\(|Time64\([789]")


def unchanged(column):
    return column


def through_an_index(column):
    """ClickHouse is not safe with replicated containers in an INSERT, so those are expanded."""
    backwards = np.arange(len(column))[::-1]
    [lazy] = block_of(c=column).take(backwards).expanded().take(backwards).columns
    return lazy.expanded() if column.type.parts or column.type.has_python_objects else lazy


def through_python(column):
    name = column.type.name
    return column if INEXACT_IN_PYTHON.search(name) else column_of(name, column.to_list())


def through_arrow(column):
    if INEXACT_IN_ARROW.search(name := column.type.name):
        return column
    return Block.from_data(block_of(c=column).to_arrow(), {"c": name})["c"].expanded()


def structure_of(seed):
    """ClickHouse's own generator of types, which leaves out several families, and then ours."""
    if seed % 2:
        return f"generateRandomStructure(8, {seed})"
    types = Types(Random(seed))
    names = [types.any(2).name for _ in range(8)]
    columns = [f"c{n} {name}" for n, name in enumerate(names) if not NOT_GENERATED.search(name)]
    return quote_string(", ".join(columns))


@pytest.mark.parametrize("seed", range(16))
def test_a_random_table_comes_back_unchanged(clickhouse, seed):
    table, revision = f"random_table_{seed}", REVISIONS[seed // 2 % len(REVISIONS)]
    clickhouse.http(
        f"""CREATE TABLE {table} ENGINE = Memory
        AS SELECT * FROM generateRandom({structure_of(seed)}, {seed}, 20, 3) LIMIT {ROWS}""",
        allow_suspicious_low_cardinality_types=1,
        allow_suspicious_variant_types=1,
        enable_nullable_tuple_type=1,
    )
    [sent] = [
        each
        for each in recorder.select(clickhouse, f"FROM {table} SELECT *", revision)
        if each.rows
    ]
    [block] = decode(sent.data, revision)
    assert len(block) == ROWS

    dump = f"SELECT * FROM {table} FORMAT "
    original = {form: clickhouse.http(dump + form) for form in ("RowBinary", "TSV")}
    has_json = "JSON" in str(block.types)
    for road in unchanged, through_an_index, through_python, through_arrow:
        # Python may change a NaN's payload, and RowBinary has JSON paths in no fixed order.
        form = "TSV" if road is through_python or has_json else "RowBinary"
        rebuilt = Block(block.names, map(road, block.columns))
        clickhouse.http(f"TRUNCATE TABLE {table}")
        recorder.insert(clickhouse, table, [encode([rebuilt], revision)], revision)
        assert clickhouse.http(dump + form) == original[form], (road.__name__, block.types)
    clickhouse.http(f"DROP TABLE {table}")

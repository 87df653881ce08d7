import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import column_client
from harness import tpch
from harness.node import fork_node


@pytest.fixture(scope="session")
def tpch_files(tmp_path_factory, clickhouse):
    """The same tables are in ClickHouse's database `tpch`."""
    directory = tpch.generate(tmp_path_factory.mktemp("tpch") / "tables", 0.01)
    tpch.load(clickhouse, directory, "tpch")
    return directory


@pytest.fixture(scope="session")
def node(tpch_files, tmp_path_factory):
    """Also serves `few` and `many`, whose rows all have the same key."""
    directory = tmp_path_factory.mktemp("skewed")
    tables = {
        "few": {"k": [1] * 3, "text": [letter * 1000 for letter in "abc"]},
        "many": {"k": pa.repeat(1, 1_500_000), "n": pa.arange(0, 1_500_000)},
    }
    for name, columns in tables.items():
        table = pa.table(columns)
        required = pa.schema(field.with_nullable(False) for field in table.schema)
        pq.write_table(table.cast(required), directory / f"{name}.parquet")
    with fork_node(tpch_files, directory) as started:
        yield started


@pytest.fixture(scope="session")
def relay():
    with fork_node() as started:
        yield started


@pytest.fixture
def conn(node):
    with column_client.connect(node.url) as connection:
        yield connection


@pytest.fixture(scope="session")
def judge(clickhouse, tpch_files):
    """ClickHouse's rows for a query, sorted, as read by someone else's client."""
    from clickhouse_driver import Client

    with Client("127.0.0.1", clickhouse.port, "tpch") as client:
        yield lambda sql: sorted(client.execute(sql))

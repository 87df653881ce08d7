import pytest

import column_client


@pytest.fixture
def conn(clickhouse):
    with column_client.connect(clickhouse.url) as connection:
        yield connection

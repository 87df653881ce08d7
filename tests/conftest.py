import pytest

from harness.clickhouse import start_clickhouse


@pytest.fixture(scope="session")
def clickhouse():
    with start_clickhouse() as server:
        yield server

import gc

import pytest

from harness.clickhouse import start_clickhouse


def pytest_collection_finish():
    gc.freeze()  # Each full collection would walk the thousands of cases.


@pytest.fixture(scope="session")
def clickhouse():
    with start_clickhouse() as server:
        yield server

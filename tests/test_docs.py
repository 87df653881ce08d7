"""The manual's examples run, and its bytes are ClickHouse's."""

import re
from pathlib import Path

import pytest

from fixtures import recorder
from harness.node import start_node

DOCS = Path(__file__).parent.parent / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def addresses(clickhouse):
    with start_node("--demo") as first, start_node("--demo") as second:
        servers = {"9000": clickhouse, "9001": first, "9002": second}
        yield {f"127.0.0.1:{port}": server.address for port, server in servers.items()}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if fenced(page, "python")], ids=lambda page: page.name
)
def test_examples_run(page, addresses, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for example in fenced(page, "python"):
        source = re.sub(r"127\.0\.0\.1:900\d", lambda match: addresses[match[0]], example)
        exec(compile(source, page.name, "exec"), scope)


def test_the_annotated_block_is_what_clickhouse_sends(clickhouse):
    page = DOCS / "wire-format.md"
    [sql], [annotated] = fenced(page, "sql"), fenced(page, "hex")
    shown = bytes.fromhex("".join(line[:30] for line in annotated.splitlines()))
    assert [each.data for each in recorder.select(clickhouse, sql, 54492) if each.rows] == [shown]

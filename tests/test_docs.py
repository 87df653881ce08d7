"""The manual's examples run, and its bytes are ClickHouse's."""

import re
from pathlib import Path

import pytest

from fixtures import recorder

DOCS = Path(__file__).parent.parent / "docs"


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(DOCS.glob("*.md")) if fenced(page, "python")],
    ids=lambda p: p.name,
)
def test_examples_run(page, clickhouse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for example in fenced(page, "python"):
        source = example.replace("127.0.0.1:9000", clickhouse.address)
        exec(compile(source, page.name, "exec"), scope)


def test_the_annotated_block_is_what_clickhouse_sends(clickhouse):
    page = DOCS / "wire-format.md"
    [sql], [annotated] = fenced(page, "sql"), fenced(page, "hex")
    shown = bytes.fromhex("".join(line[:30] for line in annotated.splitlines()))
    assert [each.data for each in recorder.select(clickhouse, sql, 54492) if each.rows] == [shown]

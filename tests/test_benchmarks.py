"""The benchmarks write their figures into the performance page, and nowhere else in it."""

import pytest

from benchmarks import page
from benchmarks.__main__ import SUITES
from benchmarks.report import Report, share, speed_up

TEXT = """Before.
<!-- begin one -->
old
<!-- end one -->
Between.
<!-- begin two -->
kept
<!-- end two -->
"""


@pytest.fixture
def copy(tmp_path):
    path = tmp_path / "page.md"
    path.write_text(TEXT)
    return path


def test_only_the_named_section_is_rewritten(copy):
    page.write_section(copy, "one", "earlier")
    page.write_section(copy, "one", r"new \1")
    assert copy.read_text() == TEXT.replace("old", "\nnew \\1\n")


@pytest.mark.parametrize(
    "text",
    ["", "<!-- begin one -->", "<!-- end one --><!-- begin one -->", TEXT + TEXT],
    ids=["none", "no end", "reversed", "twice"],
)
def test_broken_markers_are_refused(copy, text):
    copy.write_text(text)
    with pytest.raises(SystemExit, match="needs one <!-- begin one -->"):
        page.write_section(copy, "one", "new")
    assert copy.read_text() == text


def test_a_miss_is_written_under_its_table():
    report = Report()
    report.table("First", ["A", "B"])
    report.at_least("The gain", 1.5, 2)
    report.row(1, 2)
    report.table("Second", ["C"])
    report.at_most("The cost", 3, 3)
    assert report.missed == ["The gain is 1.50, under 2"]
    assert report.markdown() == (
        "### First\n\n| A | B |\n|---|---|\n| 1 | 2 |\n\n"
        "- **Missed:** The gain is 1.50, under 2.\n\n"
        "### Second\n\n| C |\n|---|"
    )


def test_a_report_brings_its_chart_and_its_machine(copy):
    report = Report()
    report.chart("bars.svg", "Bars", "<svg/>")
    page.write_report(copy, "two", report)
    assert copy.with_name("bars.svg").read_text() == "<svg/>"
    assert "<!-- begin two -->\n\n![Bars](bars.svg)\n" in copy.read_text()
    assert " cores, " in copy.read_text()


def test_losses_are_bold():
    assert [speed_up(1, 12), speed_up(2, 1)] == ["12.0x", "**0.50x**"]
    assert [share(1, 2), share(2, 1)] == ["0.50", "**2.00**"]


@pytest.mark.parametrize("section", [*SUITES, "soak", "versions"])
def test_the_page_has_a_place_for(section, copy):
    copy.write_bytes(page.PAGE.read_bytes())
    page.write_section(copy, section, "new figures")
    assert f"<!-- begin {section} -->\n\nnew figures\n" in copy.read_text()

"""What is released must work for ever, so nothing becomes public without a place in the manual."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MANUAL = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
CODE_IN_THE_MANUAL = " ".join(code for _, code in re.findall(r"(`+)(.+?)\1", MANUAL, re.DOTALL))
DOCUMENTED = set(re.findall(r"\w+", CODE_IN_THE_MANUAL))


def offered_by(exported):
    """The attributes that our own classes declare."""
    for base in exported.__mro__ if inspect.isclass(exported) else ():
        if base.__module__.startswith("column_"):
            names = [*vars(base), *inspect.get_annotations(base)]
            yield from (name for name in names if not name.startswith("_"))


@pytest.mark.parametrize(
    "module", ["column_client", "column_client.dask", "column_client.dbapi", "column_codec"]
)
def test_exported_names_are_in_the_manual(module):
    module = importlib.import_module(module)
    offered = {name for each in module.__all__ for name in offered_by(getattr(module, each))}
    assert {*module.__all__, *offered} - DOCUMENTED == set()

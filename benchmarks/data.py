"""The TPC-H files of one scale, which are kept in build/ between runs."""

from pathlib import Path
from typing import NamedTuple

from harness import tpch


class Data(NamedTuple):
    scale: float
    folder: Path


def at_scale(scale: float) -> Data:
    folder = Path(__file__).parent.parent / "build" / f"tpch-{scale:g}"
    for path in tpch.generate(folder, scale).iterdir():
        path.read_bytes()  # So that whoever reads first does not wait for the disk.
    return Data(scale, folder)

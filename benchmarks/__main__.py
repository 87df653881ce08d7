"""Runs the benchmarks, and fails if answers differ or a target is missed."""

import argparse
import importlib
from pathlib import Path

from benchmarks.report import Report
from harness import tpch

SUITES = ["fetch", "codec", "client", "joins", "nodes"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=SUITES, action="append", help="default: every suite")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale; targets are for 1")
    arguments = parser.parse_args()
    directory = Path(__file__).parent.parent / "build" / f"tpch-{arguments.scale:g}"
    tables = tpch.generate(directory, arguments.scale)
    report = Report()
    for suite in arguments.only or SUITES:
        importlib.import_module(f"benchmarks.{suite}").run(report, tables)
    if report.missed:
        raise SystemExit("\nMissed:\n" + "\n".join(report.missed))
    print("\nEvery target is met.")


if __name__ == "__main__":
    main()

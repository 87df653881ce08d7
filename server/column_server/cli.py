"""The `column-server` command."""

import argparse
import logging
from importlib.metadata import version
from pathlib import Path

import uvloop

from column_codec import Error
from column_server.catalog import Catalog, demo_tables, find_tables
from column_server.net.listener import listen


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        tables = (demo_tables() if arguments.demo else {}) | {**find_tables(arguments.paths)}
        uvloop.run(listen(Catalog(tables), arguments.host, arguments.port))
    except Error as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    except OSError as error:
        address = f"{arguments.host}:{arguments.port}"
        parser.exit(1, f"{parser.prog}: cannot listen on {address}: {error.strerror}\n")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="column-server",
        description="Serve files as tables, and their joins as lazy columns, "
        "over ClickHouse's native protocol.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a Parquet, CSV, TSV, Arrow or Native file, or a folder of them",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument(
        "--port", type=_port, default=9000, help="0 lets the system choose; default: %(default)s"
    )
    parser.add_argument("--demo", action="store_true", help="also serve built-in sample tables")
    parser.add_argument("--version", action="version", version=version("column-server"))
    return parser


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)

"""A column-server daemon, started as a user would start it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.processes import Server, running


@dataclass(frozen=True)
class Node(Server):
    process: subprocess.Popen[str]
    log_path: Path

    @property
    def log(self) -> str:
        return self.log_path.read_text()


@contextmanager
def start_node(*arguments: object, config: str = "", **environment: str) -> Iterator[Node]:
    """`config` is the text of a config file."""
    command = [sys.executable, "-m", "column_server", "--port", "0", *map(str, arguments)]
    with tempfile.TemporaryDirectory(prefix="node-") as name:
        log_path, config_path = Path(name, "log"), Path(name, "config.toml")
        if config:
            config_path.write_text(config)
            command += ["--config", str(config_path)]
        with (
            log_path.open("w") as log,
            running(
                command, stdout=subprocess.PIPE, stderr=log, env=os.environ | environment
            ) as process,
        ):
            line = process.stdout.readline()
            if not line.startswith("listening on "):
                raise RuntimeError(f"column-server did not start: {log_path.read_text()}")
            yield Node(int(line.rpartition(":")[2]), process.pid, process, log_path)

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_demo_shows_lazy_beside_eager():
    command = [sys.executable, ROOT / "examples/demo.py"]
    printed = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert "Customer#" in printed and "INFO" not in printed
    lazy = float(re.search(r"lazy +True +([\d.]+) MB", printed)[1])
    eager = float(re.search(r"eager +False +([\d.]+) MB", printed)[1])
    assert 3 * lazy < eager

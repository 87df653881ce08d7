"""libFuzzer, guided by the coverage of our Python. Takes a target, then libFuzzer's arguments."""

import importlib
import sys
from random import Random

import atheris

from fuzz import TARGETS

_NAME = sys.argv.pop(1)
_GUIDE = "column_server" if _NAME == "sql" else "column_codec"

with atheris.instrument_imports(include=[_GUIDE], enable_loader_override=False):
    import column_codec.convert.numpy
    import column_codec.convert.pandas
    import column_codec.convert.polars  # noqa: F401
    from column_codec.native import frames
    from fuzz import buffers

    target = importlib.import_module(TARGETS[_NAME])


class _AnyChecksum(bytes):
    """No mutation keeps a checksum right, and the code behind the check needs fuzzing too."""

    def __ne__(self, other: object) -> bool:
        return False


def _mutate_tokens(data: bytes, longest: int, seed: int) -> bytes:
    return target.mutated(data, Random(seed))[:longest]


if __name__ == "__main__":
    if _NAME == "sql":
        atheris.Setup(sys.argv, target.check, custom_mutator=_mutate_tokens)
    else:
        checksum = frames._checksum
        frames._checksum = lambda data: _AnyChecksum(checksum(data))
        buffers.expose()
        atheris.Setup(sys.argv, target.check)
    atheris.Fuzz()

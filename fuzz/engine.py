"""libFuzzer, guided by the coverage of the codec's Python. Takes libFuzzer's arguments."""

import sys

import atheris

with atheris.instrument_imports(include=["column_codec"], enable_loader_override=False):
    import column_codec.convert.numpy
    import column_codec.convert.pandas
    import column_codec.convert.polars  # noqa: F401
    from column_codec.native import frames

from fuzz import buffers, targets


class _AnyChecksum(bytes):
    """No mutation keeps a checksum right, and the code behind the check needs fuzzing too."""

    def __ne__(self, other: object) -> bool:
        return False


if __name__ == "__main__":
    checksum = frames._checksum
    frames._checksum = lambda data: _AnyChecksum(checksum(data))
    buffers.expose()
    atheris.Setup(sys.argv, targets.check)
    atheris.Fuzz()

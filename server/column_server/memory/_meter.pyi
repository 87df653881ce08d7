from collections.abc import Callable

import pyarrow as pa

class Meter:
    lend: Callable[[int], pa.Buffer]
    @property
    def used(self) -> int: ...
    @property
    def peak(self) -> int: ...
    def install(self) -> None: ...

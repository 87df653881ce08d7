"""Work on long columns goes in steps, which give the same answer and can be interrupted."""

from contextvars import copy_context

import numpy as np
import pytest

from column_codec import Block
from column_codec.columns import sorting
from column_codec.columns.runs import Runs, offsets_of
from column_codec.memory import interruption, joined

ROWS = 3000
VALUES = {
    "Nullable(Float64)": [None, float("nan"), -0.0, 0.0, 1.5, -2.0],
    "String": ["", "a", "ab", "b" * 50],
    "LowCardinality(Nullable(String))": [None, "x", "y"],
    "Array(String)": [[], ["a"], ["a", ""], ["b"]],
    "UInt8": [7],
    "UInt64": list(range(ROWS)),
}


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("data_type", VALUES)
def test_sorting_in_parts_gives_the_same_stable_order(monkeypatch, data_type, is_lazy, descending):
    values = Block.from_data({"v": VALUES[data_type]}, {"v": data_type})
    block = values.take(np.random.default_rng(1).integers(0, len(values), ROWS))
    columns = [(block if is_lazy else block.expanded())["v"]]
    at_once = sorting.order_of(columns, [descending])
    monkeypatch.setattr(sorting, "_ROWS_AT_ONCE", 100)
    assert np.array_equal(sorting.order_of(columns, [descending]), at_once)


def test_steps_meet_without_a_seam():
    lengths = np.arange(5_000_000) % 19
    offsets = offsets_of(lengths)
    assert np.array_equal(offsets[1:], lengths.cumsum())
    assert np.array_equal(joined([lengths[:7], lengths[7:]]), lengths)
    picked = Runs(np.zeros_like(lengths), offsets).pick(np.arange(19, dtype=np.uint8))
    cycle = np.concatenate([np.arange(length, dtype=np.uint8) for length in range(19)])
    assert np.array_equal(picked, np.resize(cycle, offsets[-1]))


def test_a_long_sort_can_be_interrupted():
    def stop():
        raise InterruptedError

    block, context = Block.from_data({"n": np.arange(300_000)}), copy_context()
    context.run(interruption.set, stop)
    with pytest.raises(InterruptedError):
        context.run(block.sort, "n")

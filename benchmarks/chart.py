"""The chart of the fetch suite. It has no background, and its colours suit light and dark pages."""

import io
from collections.abc import Mapping

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.measure import Measurement

_INK, _OURS, _PEER = "#767e88", "#2f81f7", "#a0a7b0"
_BAR = 0.36
_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 11,
    "text.color": _INK,
    "ytick.labelcolor": _INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "fetch",  # Or else the ids are random.
}


def draw(workloads: Mapping[str, tuple[Measurement, Measurement]]) -> str:
    """SVG, from our measurement and the fastest peer's for each workload."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(8.6, 3.2))
        figure.subplots_adjust(left=0.18, right=0.98, top=0.89, bottom=0.13, wspace=0.06)
        time, memory = figure.subplots(1, 2, sharey=True)
        pairs = workloads.values()
        seconds = [(ours.seconds, peer.seconds) for ours, peer in pairs]
        mebibytes = [(ours.peak_mib, peer.peak_mib) for ours, peer in pairs]
        _panel(time, "Time from SQL text to Arrow", seconds, "{:.2f} s", "faster")
        _panel(memory, "Client memory", mebibytes, "{:,.0f} MiB", "less")
        time.set_yticks(range(len(workloads)), list(workloads))
        time.invert_yaxis()
        names = ["column-server and its client", "ClickHouse and its fastest other Python client"]
        figure.legend(time.containers, names, loc="lower center", ncols=2, frameon=False)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", transparent=True, metadata={"Date": None, "Creator": None}
        )
    return svg.getvalue()


def _panel(
    axes: Axes, title: str, pairs: list[tuple[float, float]], form: str, better: str
) -> None:
    ours, peers = zip(*pairs, strict=True)
    our_labels = [
        form.format(mine) + (f", {theirs / mine:.1f}x {better}" if 0 < mine < theirs else "")
        for mine, theirs in pairs
    ]
    rows = range(len(pairs))
    bars = axes.barh([row - _BAR / 2 for row in rows], ours, _BAR * 0.9, color=_OURS)
    axes.bar_label(bars, our_labels, padding=4, color=_OURS, fontweight="bold")
    bars = axes.barh([row + _BAR / 2 for row in rows], peers, _BAR * 0.9, color=_PEER)
    axes.bar_label(bars, list(map(form.format, peers)), padding=4)
    axes.set_title(title, loc="left", fontsize=12, fontweight="bold")
    axes.set_xlim(0, max(1.3 * max(peers), 2 * max(ours)))  # Room for the labels.
    axes.set_xticks([])
    axes.tick_params(length=0, pad=8)
    axes.spines[:].set_visible(False)

"""A run's workloads as small bar charts, one for each."""

import math
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .goals import Results
from .library import KERNWAY, UNCHECKED
from .report import limit_ms, machine_of, number

COLUMNS = 4
OURS, THEIRS, LIMIT, TEXT = "#1f66c1", "#a9b0b8", "#c2410c", "#24292f"


def draw(results: Results, path: Path) -> None:
    rows = results["workloads"]
    columns = min(len(rows), COLUMNS)
    lines = math.ceil(len(rows) / columns)
    # The salt keeps an unchanged chart's file unchanged.
    with rc_context({"font.size": 9, "text.color": TEXT, "svg.hashsalt": "kernway"}):
        figure = Figure(figsize=(11, 0.8 + 1.6 * lines), layout="constrained")
        figure.get_layout_engine().set(hspace=0.08, wspace=0.05)
        for place, (name, row) in enumerate(rows.items(), 1):
            axes = figure.add_subplot(lines, columns, place)
            times = {side: ms for side, ms in row["ms"].items() if side != UNCHECKED}
            # Bars show speed, so that a peer that is 30 times slower does not flatten the others.
            speeds = [min(times.values()) / ms for ms in times.values()]
            bars = axes.barh(
                list(times), speeds, 0.72, color=[OURS if side == KERNWAY else THEIRS for side in times]
            )
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
            axes.bar_label(bars, [f"{number(ms)} ms" for ms in times.values()], padding=3, bbox=backing)
            if results.get("limits") and (limit := min(times.values()) / limit_ms(results, row)) < 1.4:
                axes.axvline(limit, color=LIMIT, linestyle="--", linewidth=1)
            axes.set(xlim=(0, 1.42), ylim=(len(results["peers"]) + 0.5, -0.6), xticks=[])
            axes.set_title(name, loc="left", fontweight="bold")
            axes.tick_params(length=0, labelcolor=TEXT)
            axes.spines[:].set_visible(False)
        legend = "Speed on each workload: a longer bar is faster."
        if results.get("limits"):
            legend += " A dashed line marks the machine's limit, where it is near."
        figure.suptitle(f"{legend}\n{machine_of(results)}\n", x=0.005, ha="left", fontsize=11)
        figure.savefig(path, metadata={"Date": None})

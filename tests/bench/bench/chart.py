"""The chart of CPU per call."""

from pathlib import Path

from matplotlib.figure import Figure


def draw(microseconds: dict[str, float], file: Path) -> None:
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f6feb" if "cms-bridge" in name else "#9aa4af" for name in microseconds]
    bars = axes.barh(list(microseconds), list(microseconds.values()), color=colours)
    axes.bar_label(bars, fmt="{:,.0f} µs", padding=4)
    axes.set_title("CPU per get_content call (less is better)", loc="left")
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.xaxis.set_visible(False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(file, dpi=110)
    print(f"The chart is in {file}")

"""Draws the figures that rtl_bench wrote: plot.py FIGURES.csv OUT.svg."""

import csv
import sys
from collections import defaultdict

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

Series = dict[str, dict[str, float]]

# The talk's gains: the first and last width, and the least and greatest gain.
TALK_32 = [(1, 7, 6.3, 7.4), (8, 15, 2.9, 3.4), (16, 32, 1.2, 1.4)]
TALK_64 = (9.4, 13.4)


def draw_bars(axes: Axes, series: Series, title: str) -> None:
    width = 0.8 / max(len(series), 1)
    for place, (name, points) in enumerate(series.items()):
        centres = [i - 0.4 + (place + 0.5) * width for i in range(len(points))]
        axes.bar_label(axes.bar(centres, list(points.values()), width, label=name), fmt="%.1f")
        axes.set_xticks(range(len(points)), list(points))
    axes.margins(y=0.25)
    axes.set_title(title)
    if len(series) > 1:
        axes.legend(ncols=2, loc="upper left")


def draw_widths(axes: Axes, series: Series, container: int) -> None:
    for name, points in series.items():
        gains = {int(w): gain * container / 32 for w, gain in points.items() if int(w) <= container}
        axes.plot(list(gains), list(gains.values()), ".-", label=name)
    for first, last, least, most in TALK_32 if container == 32 else [(1, 64, *TALK_64)]:
        label = "the talk" if first == 1 else None
        axes.fill_between([first, last], least, most, color="grey", alpha=0.4, label=label)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title=f"Goodput gain over {container}-bit containers", xlabel="bits a value")
    axes.legend()


def main() -> None:
    figures: dict[str, Series] = defaultdict(lambda: defaultdict(dict))
    with open(sys.argv[1], newline="") as file:
        for row in csv.DictReader(file):
            figures[row["experiment"]][row["series"]][row["x"]] = float(row["y"])

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "narrowcast", "font.size": 9})
    figure, axes = plt.subplot_mosaic(
        "aaaaabbbbb;ccccddddee", figsize=(11, 7), layout="constrained"
    )
    draw_widths(axes["a"], figures["widths"], 32)
    draw_widths(axes["b"], figures["widths"], 64)
    draw_bars(axes["c"], figures["native"], "Native types, % of a raw copy")
    draw_bars(axes["d"], figures["table"], "A table's gain over fixed structs")
    draw_bars(axes["e"], figures["fifo"], "II = 2 and the FIFO,\nbytes a cycle")
    figure.suptitle("Simulated: a bus of 1024 bits, a latency of 100 cycles")
    figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()

"""The book's one style of plot."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"  # safe for colour blindness
_CONTROLS = {"symbolic": (GREEN, "^"), "lookup": (GREY, "v")}
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "figure.dpi": 120,
    "figure.facecolor": "white",  # legible on a dark page too
    "legend.frameon": False,
    "text.parse_math": False,  # a learner's name may hold a dollar sign
}


def panels(count: int, xlabel: str, ylabel: str, height: float = 3.3) -> list[Axes]:
    """Axes side by side. Four make a square, to stay legible on a phone."""
    plt.rcParams.update(_STYLE)
    rows, size = (2, (7.2, 1.6 * height)) if count == 4 else (1, (7.2, height))
    figure, axes = plt.subplots(
        rows, count // rows, figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    figure.supxlabel(xlabel, fontsize=10)
    for leftmost in axes[:, 0]:
        leftmost.set_ylabel(ylabel)
    return list(axes.flat)


def points(axes: Axes, estimates: pd.DataFrame, label: str, **style: Any) -> None:
    """Percentages with their intervals, from `accuracy_by`."""
    colour, marker = _CONTROLS.get(label, (BLUE, "o"))
    errors = np.abs(estimates[["low", "high"]].T - estimates["estimate"])
    control = label in _CONTROLS
    look: dict[str, Any] = {
        "color": colour,
        "marker": marker,
        "markersize": 4,
        "linewidth": 0.8 if control else 1.8,
    }
    axes.errorbar(
        estimates.index,
        estimates["estimate"],
        errors,
        label=label if len(label) < 25 else f"...{label[-22:]}",
        zorder=2 if control else 3,
        **look | style,
    )
    axes.set_ylim(-4, 104)


def other_runs() -> Iterator[dict[str, Any]]:
    """Styles for `points` that set further training runs behind the learner."""
    for colour, marker in cycle([("#56b4e9", "s"), ("#cc79a7", "D"), ("#e69f00", "P")]):
        yield {"color": colour, "marker": marker, "markersize": 3, "linewidth": 1.0}


def finish(axes: Axes) -> None:
    """Shows the figure, with the legend of these axes above it."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        axes.figure.legend(handles, labels, loc="outside upper center", ncols=3)
    plt.show()

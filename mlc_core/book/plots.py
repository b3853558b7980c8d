"""The book's one style of plot: axes for seaborn to draw on, and its colours and intervals."""

from itertools import chain, cycle
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from mlc_core.intervals import accuracy

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"  # safe for colour blindness
CONTROLS = {"symbolic": (GREEN, "^"), "lookup": (GREY, "v")}
OTHER_RUNS = ("#56b4e9", "s"), ("#cc79a7", "D"), ("#e69f00", "P")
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
    for panel in axes.flat:  # seaborn would fill an empty label with a column's name
        panel.set(xlabel=" ", ylabel=ylabel if panel in axes[:, 0] else " ")
        if ylabel.startswith("%"):
            panel.set_ylim(-4, 104)
    return list(axes.flat)


def as_accuracy(trials: pd.DataFrame) -> dict[str, Any]:
    """Arguments that make seaborn draw `correct` in percent, with the intervals of the tables.

    Its own would resample queries, as if those of one episode were independent.
    """
    outcomes = trials[["episode", "correct"]]

    def percent(correct: pd.Series) -> float:
        return 100 * correct.mean()

    def interval(correct: pd.Series) -> tuple[float, float]:
        found = accuracy(outcomes.loc[correct.index])
        return min(found["low"], percent(correct)), max(found["high"], percent(correct))

    palette = {name: colour for name, (colour, _) in _looks(trials).items()}
    return {"estimator": percent, "errorbar": interval, "palette": palette}


def as_curves(trials: pd.DataFrame) -> dict[str, Any]:
    """`as_accuracy` for a lineplot, with a marker for each learner and the first line thick."""
    looks = _looks(trials)
    return as_accuracy(trials) | {
        "err_style": "bars",
        "style": "learner",
        "markers": {name: marker for name, (_, marker) in looks.items()},
        "dashes": False,
        "size": "learner",
        "sizes": {name: 1.0 if number else 2.2 for number, name in enumerate(looks)},
        "markersize": 5,
        "markeredgewidth": 0,
    }


def _looks(trials: pd.DataFrame) -> dict[str, tuple[str, str]]:
    networks = chain([(BLUE, "o")], cycle(OTHER_RUNS))
    return {name: CONTROLS.get(name) or next(networks) for name in trials["learner"].unique()}


def finish(axes: Axes) -> None:
    """Shows the figure, with the legend of these axes above it."""
    handles, labels = axes.get_legend_handles_labels()
    if not handles and (own := axes.get_legend()):
        handles = list(filter(None, own.legend_handles))
        labels = [text.get_text() for text in own.texts]
    for panel in axes.figure.axes:
        panel.legend_ = None
    if handles:
        short = [label if len(label) < 30 else f"...{label[-27:]}" for label in labels]
        axes.figure.legend(handles, short, loc="outside upper center", ncols=3)
    plt.show()

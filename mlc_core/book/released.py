"""What only the first release needs: its notebooks' plots, and the claims in its results."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mlc_core.book.claims import Claim, Finding
from mlc_core.book.plots import BLUE, CONTROLS, OTHER_RUNS

# Format 1 kept a claim's effect among the results. By chapter: wording, figure and key.
_CLAIMS: dict[str, list[tuple[str, float | str, str]]] = {
    "level-1": [
        ("Many gold strings fail (% wrong)", 34.3, "errors"),
        ("Strings of a familiar length fail too (% wrong)", 21.8, "errors within"),
        ("Some strings are never right (of 100)", 25, "never right"),
        ("One changed word breaks Table 2's string (drop)", 53.9, "pair gap"),
        ("The order of study examples matters on it (gap)", 18.3, "order gap"),
    ],
    "level-2": [
        ("Relabelling changes answers (% changed)", 3.1, "changes"),
        ("The held-out colour matters on Table 2's string (gap)", 46.0, "colour gap"),
        ("Yellow does worst on that string (gap)", 36.0, "yellow gap"),
    ],
    "level-3": [
        ("Repeating once is not learned (drop)", "a plot", "once"),
        ("Repeating over 8 times is not learned (drop)", "a plot", "over eight"),
        ("Accuracy falls from 2 to 8 repeats (drop)", "a plot", "decline"),
        ("Even copying fails for one repeat (drop)", "a plot", "copy once"),
        ("Even copying fails for over 8 repeats (drop)", "a plot", "copy over eight"),
        ("A rule length left out of training is not learned (drop)", "a plot", "no-four"),
        ("A uniform prior harms even short rules (drop)", "a plot", "uniform"),
    ],
    "maml": [
        ("MLC can't take new symbols (drop)", "argued", "new symbols"),
        ("MAML can (its lead over MLC)", "argued", "maml's lead"),
    ],
}


def findings_in_format_1(chapter: str, results: Mapping[str, Any]) -> list[Finding]:
    if chapter == "ledger":
        source = "an older rerun, which did not record its sources"
        return [
            Finding(wording, **row, source=source) for wording, row in results["claims"].items()
        ]
    findings = []
    for wording, theirs, key in _CLAIMS.get(chapter, []):
        effects = {"": results[key]} if key in results else {}
        claim = Claim(wording, theirs, effects, lower_bound=key == "changes")
        if key in ("no-four", "uniform"):
            claim = replace(
                claim, network=f"its {key} network", why_untested="no network for that prior"
            )
        if key in ("colour gap", "yellow gap") and not results["paper's string"]:
            claim = replace(claim, effects={}, why_untested="run on another string")
        if key == "colour gap" and not results["colour matters"]:
            claim = replace(claim, rule=lambda *_: "not replicated")
        findings.append(claim.judged())
    return findings


def points(axes: Axes, estimates: pd.DataFrame, label: str, **style: Any) -> None:
    """Percentages with their intervals, from `accuracy_by`."""
    colour, marker = CONTROLS.get(label, (BLUE, "o"))
    errors = np.abs(estimates[["low", "high"]].T - estimates["estimate"])
    control = label in CONTROLS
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
    for colour, marker in cycle(OTHER_RUNS):
        yield {"color": colour, "marker": marker, "markersize": 3, "linewidth": 1.0}

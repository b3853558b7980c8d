"""The scores of one learner or of several, as text, as a picture and as files."""

import json
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlc_core.files import replacing, write_text
from mlc_core.reporting.suite import Suite

REFERENCES = {"mlc": ("#d55e00", "s"), "symbolic": ("#009e73", "^"), "lookup": ("#777777", "v")}
COLOURS = ("#9ecae1", "#e69f00", "#cc79a7", "#0072b2", "#f0e442", "#882255", "#bbbbbb", "#332288")
Scores = dict[str, pd.DataFrame]  # by learner, with a row for each measure


class Display:
    name: str
    suite: Suite
    trials: pd.DataFrame
    learners: Scores
    references: Scores
    warnings: list[str]
    notes: list[str]  # which go under the table, and not on the picture

    def __str__(self) -> str:
        table = {name: _cells(scores) for name, scores in self.learners.items()}
        if len(table) == 1:
            [scores] = self.learners.values()
            table["unread"] = scores["unread"].map("{:.0f}%".format, na_action="ignore").fillna("")
        table |= {name: _cells(scores) for name, scores in self.references.items()}
        suite = self.suite
        language = f", language {suite.language_code}" if suite.language else ""
        lines = [
            f"Report card for {self.name}",
            f"Percent, with 95% intervals. Seed {suite.seed}, size {suite.size}{language}.",
            *(f"\n{textwrap.fill(warning, 96)}" for warning in self.warnings),
            f"\n{pd.DataFrame(table).to_string()}\n",
            *(textwrap.fill(note, 96) for note in self.notes),
        ]
        return "\n".join(lines)

    def figure(self) -> Any:
        from matplotlib.figure import Figure  # slow to import

        measures, step = next(iter(self.learners.values())).index, 0.8 / len(self.learners)
        height = 1.3 + len(measures) * (0.35 + 0.06 / step) + 0.6 * len(self.warnings)
        figure = Figure(figsize=(5, height), dpi=160, facecolor="white", layout="constrained")
        axes, rows = figure.subplots(), np.arange(len(measures))
        for number, (name, scores) in enumerate(self.learners.items()):
            right, at = scores["estimate"], rows - 0.4 + step * (number + 0.5)
            errors, label = np.abs(scores[["low", "high"]].T - right), name[-40:].lstrip("_")
            axes.barh(at, right, step, xerr=errors, color=COLOURS[number], label=label)
            axes.plot(right, at, "o", color=COLOURS[number], mec="black", ms=4)  # shows a 0 too
            if (unread := scores["unread"] * (measures.get_level_values(0) != "Level 2")).any():
                label = "" if "unread" in axes.get_legend_handles_labels()[1] else "unread"
                axes.barh(at, unread, step, right, fc="0.92", ec="0.7", hatch="//", label=label)
        first = -(len(self.references) // 2)
        for number, (name, scores) in enumerate(self.references.items(), first):
            colour, marker = REFERENCES[name]
            axes.plot(scores["estimate"], rows + 0.2 * number, marker, c=colour, ms=5, label=name)
        axes.set_yticks(rows, [textwrap.fill(": ".join(name), 24) for name in measures])
        axes.set(xlim=(-2, 102), ylim=(len(rows) - 0.5, -0.5), xlabel="Percent, with 95% intervals")
        axes.spines[["top", "right"]].set_visible(False)
        title = [textwrap.fill(t, 64) for t in (f"Report card for {self.name}", *self.warnings)]
        figure.suptitle("\n".join(title), fontsize=10, parse_math=False)
        for text in figure.legend(loc="outside lower center", ncols=2, frameon=False).get_texts():
            text.set_parse_math(False)
        return figure

    def save(self, folder: str | Path) -> None:
        """Writes card.txt, trials.csv and card.png."""
        write_text(Path(folder, "card.txt"), f"{self}\n")
        write_trials(self.trials, Path(folder, "trials.csv"))
        with replacing(Path(folder, "card.png")) as scratch:
            self.figure().savefig(scratch)


def write_trials(trials: pd.DataFrame, path: Path) -> None:
    """A user's own symbols can stand in the text, so no cell may begin like a formula."""
    safe = trials.assign(reply=trials["reply"].map(json.dumps))
    for column in safe.columns.intersection(["learner", "input", "target", "prediction"]):
        safe[column] = safe[column].replace(r"^(?=[-+=@\t\r])", "'", regex=True)
    write_text(path, safe.to_csv(index=False))


def _cells(scores: pd.DataFrame) -> pd.Series:
    text = scores.apply(lambda row: "{estimate:.1f} ({low:.0f}-{high:.0f})".format(**row), axis=1)
    return text.mask(scores["estimate"].isna(), scores.attrs.get("blank", "n/a"))

"""The report card, as text, as a picture and as files."""

import json
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mlc_core.files import replacing, write_text
from mlc_core.interface import FAILURES
from mlc_core.learners.registry import load_learner
from mlc_core.reporting.asking import answer_all
from mlc_core.reporting.competence import COMPETENT, is_competent
from mlc_core.reporting.exchange import Answers
from mlc_core.reporting.folder import heading
from mlc_core.reporting.measures import COMPETENCE, measures, trial_table
from mlc_core.reporting.suite import Suite

REFERENCES = {"mlc": ("#d55e00", "s"), "symbolic": ("#009e73", "^"), "lookup": ("#777777", "v")}
UNREAD = 5  # percent of answers, past which the scores say more about format than about rules


@dataclass(frozen=True, eq=False)
class Card:
    name: str
    suite: Suite
    trials: pd.DataFrame
    scores: pd.DataFrame  # a row for each measure: estimate, low, high, unread
    references: dict[str, pd.DataFrame]  # the same for mlc, symbolic and lookup

    @classmethod
    def of(cls, name: str, suite: Suite, answers: Answers, is_reference: bool = False) -> "Card":
        trials = trial_table(suite, answers)
        scores = measures(trials)
        beside = {
            r: scores if is_reference and r == name else _reference(r, suite) for r in REFERENCES
        }
        return cls(name, suite, trials, scores, beside)

    @property
    def warnings(self) -> list[str]:
        found, unread = [], 100 * self.trials["status"].isin(FAILURES).mean()
        if unread > UNREAD:
            found.append(
                f"{unread:.0f}% of the answers could not be judged, and count as not correct. Mend"
                " the prompt or the format first: this is no failure of systematicity."
            )
        if 100 * (self.trials["status"] == "truncated").mean() > UNREAD:
            found.append("Many replies were cut off. A language model may need more new tokens.")
        if not is_competent(score := self.scores.loc[COMPETENCE]):
            found.append(
                f"Too weak to judge: with {score['estimate']:.1f}% of validation queries right,"
                f" under {COMPETENT}%, its failures on Levels 1 to 3 say nothing about"
                " systematicity."
            )
        return found

    def __str__(self) -> str:
        def cell(row: pd.Series) -> str:
            return (
                "n/a"
                if pd.isna(row["estimate"])
                else "{estimate:.1f} ({low:.0f}-{high:.0f})".format(**row)
            )

        table = {"this learner": self.scores.apply(cell, axis=1)}
        table["unread"] = self.scores["unread"].map("{:.0f}%".format)
        table |= {name: scores.apply(cell, axis=1) for name, scores in self.references.items()}
        statuses = self.trials["status"]
        counts = statuses.mask((statuses == "wrong") & (self.trials["prediction"] == ""), "blank")
        lines = [
            heading(self.name, self.suite),
            *(f"\n{textwrap.fill(warning, 96)}" for warning in self.warnings),
            f"\n{pd.DataFrame(table).to_string()}\n",
            "Answers: "
            + ", ".join(f"{n:,} {status}" for status, n in counts.value_counts().items()),
        ]
        for failure in FAILURES:
            examples = self.trials.loc[statuses == failure, "reply"].value_counts().index[:3]
            lines += [f"  {failure}: {_excerpt(reply)}" for reply in examples if reply]
        return "\n".join(lines)

    def figure(self) -> Figure:
        figure = Figure(figsize=(7.2, 6), dpi=120, facecolor="white", layout="constrained")
        axes, rows = figure.subplots(), np.arange(len(self.scores))
        right, unread = self.scores["estimate"], self.scores["unread"]
        errors = np.abs(self.scores[["low", "high"]].T - right)
        axes.barh(rows, right, 0.7, xerr=errors, color="#9ecae1", label="this learner")
        accuracies = self.scores.index.get_level_values(0) != "Level 2"
        if unread.any():
            widths, starts = unread * accuracies, right.fillna(0)
            axes.barh(rows, widths, 0.7, starts, fc="0.92", ec="0.7", hatch="//", label="unread")
        for offset, (name, (colour, marker)) in enumerate(REFERENCES.items()):
            values = self.references[name]["estimate"]
            axes.plot(
                values, rows + 0.2 * (offset - 1), marker, color=colour, markersize=5, label=name
            )
        axes.set_yticks(rows, [": ".join(name) for name in self.scores.index])
        axes.set(xlim=(-2, 102), ylim=(len(rows) - 0.5, -0.5), xlabel="Percent, with 95% intervals")
        axes.spines[["top", "right"]].set_visible(False)
        title = [f"Report card for {self.name}", *self.warnings]
        figure.suptitle(
            "\n".join(textwrap.fill(t, 90) for t in title), fontsize=10, parse_math=False
        )
        figure.legend(loc="outside lower center", ncols=5, frameon=False)
        return figure

    def save(self, folder: str | Path) -> None:
        """Writes trials.csv, card.txt and card.png."""
        write_text(Path(folder, "card.txt"), f"{self}\n")  # first, since it says whose they are
        # Quoted, so that a spreadsheet takes no reply for a formula.
        quoted = self.trials.assign(reply=self.trials["reply"].map(json.dumps))
        write_text(Path(folder, "trials.csv"), quoted.to_csv(index=False))
        with replacing(Path(folder, "card.png")) as scratch:
            self.figure().savefig(scratch)


def _excerpt(reply: str) -> str:
    """Both ends, since the answer is expected at one of them."""
    return json.dumps(reply if len(reply) <= 130 else f"{reply[:50]} [...] {reply[-70:]}")


@cache
def _reference(name: str, suite: Suite) -> pd.DataFrame:
    return measures(trial_table(suite, answer_all(load_learner(name), suite)))

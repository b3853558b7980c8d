"""The report card's rows: which experiment's measure each is. More is better in all."""

import pandas as pd

from mlc_core import far
from mlc_core.evaluation import score
from mlc_core.experiments import level_1, level_2, level_3
from mlc_core.experiments.competence import is_unread
from mlc_core.intervals import accuracy
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.labels import too_many
from mlc_core.language.prior import Prior
from mlc_core.reporting.exchange import Answers
from mlc_core.reporting.suite import Suite

COMPETENCE = ("Competence", "validation queries")
REPEATS = {
    "1 repeat": ("generalize", [1]),
    "2 to 8 repeats": ("generalize", level_3.TRAINED),
    "9 to 12 repeats": ("generalize", level_3.BEYOND),
    "copy, 2 to 8 repeats": ("copy", level_3.TRAINED),
    "copy, other repeats": ("copy", [1, *level_3.BEYOND]),
}
MEASURES = {"Level 1": level_1.score, "Level 2": level_1.score, "Level 3": level_3.score}


def trial_table(suite: Suite, answers: Answers) -> pd.DataFrame:
    answered = ((case, answers[name]) for name, case in suite.cases.items() if name in answers)
    table = pd.DataFrame(t for n, (case, row) in enumerate(answered) for t in score(n, case, row))
    for column in "n", "draw":  # a language with no Level 3 has neither
        table[column] = pd.Series(table.get(column), table.index, "Int64")
    table["reply"] = table.pop("reply")  # last, since it may be long
    return table


def measures(trials: pd.DataFrame, prior: Prior, language: Language) -> pd.DataFrame:
    """`estimate`, `low` and `high`, and `unread`: the share of answers that could not be judged."""
    parts = dict(iter(trials.assign(unread=is_unread(trials)).groupby("part")))
    rows = {
        COMPETENCE: parts["validation"],
        ("Competence", "gold queries" if language == GOLD else "its own queries"): parts["gold"],
    }
    if (strings := parts.get("strings")) is not None:
        familiar, longer = level_1.by_length(strings, language, prior)
        rows |= {
            ("Level 1", "strings of training length"): familiar,
            ("Level 1", "longer strings"): longer,
            **({("Level 1", "Table 2's string"): parts["table2"]} if "table2" in parts else {}),
            ("Level 2", "same answer, relabelled"): level_2.relabelled(strings),
            ("Level 2", "same answer, reordered"): level_2.same_answer(strings, parts["shuffled"]),
        }
    if "repetition" in parts:
        rows |= {("Level 3", k): level_3.select(parts["repetition"], *REPEATS[k]) for k in REPEATS}
    in_language = list(rows)[1:]
    if "far" in parts:
        rows |= {("Far test", k): parts["far"][parts["far"]["test"] == k] for k in far.TESTS}
    scores = pd.DataFrame({name: _measure(*name, chosen) for name, chosen in rows.items()}).T
    refused = parts.get("strings", parts["gold"])["status"] == "unknown-symbol"
    if refused.any() and too_many(language.grammar):
        scores.loc[in_language] = float("nan")
        scores.attrs["blank"] = "can't take it"
    return scores


def _measure(section: str, name: str, trials: pd.DataFrame) -> pd.Series:
    # Table 2 is about one string, and not about strings in general.
    measure = accuracy if name == "Table 2's string" else MEASURES.get(section, accuracy)
    found = measure(trials) if trials["correct"].count() else pd.Series(dtype=float)
    found["unread"] = 100 * trials["unread"].mean()
    return found.reindex(["estimate", "low", "high", "unread"])

"""The report card's rows, each a function of the trials. All are percentages; more is better."""

import pandas as pd

from mlc_core.evaluation import score
from mlc_core.interface import FAILURES
from mlc_core.intervals import accuracy
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.prior import Prior
from mlc_core.probes import longer_than_training
from mlc_core.reporting.exchange import Answers
from mlc_core.reporting.suite import Suite

COMPETENCE = ("Competence", "validation queries")


def trial_table(suite: Suite, answers: Answers) -> pd.DataFrame:
    cases = enumerate(suite.cases.items())
    table = pd.DataFrame(t for n, (name, case) in cases for t in score(n, case, answers[name]))
    for column in "n", "draw":  # a language with no Level 3 has neither
        table[column] = pd.Series(table.get(column), table.index, "Int64")
    table["reply"] = table.pop("reply")  # last, since it may be long
    return table


def measures(
    trials: pd.DataFrame, prior: Prior | str = "geometric", language: Language = GOLD
) -> pd.DataFrame:
    """`estimate`, `low` and `high`, and `unread`: the share of answers that could not be judged."""
    trials = trials.assign(unread=trials["status"].isin(FAILURES))
    parts = dict(iter(trials.groupby("part")))
    strings = parts["strings"]
    longer = {s: longer_than_training(s, language, prior) for s in strings["input"].unique()}
    long = strings["input"].map(longer)
    number = strings["episode"] - strings["episode"].min()
    rows = {
        COMPETENCE: parts["validation"],
        ("Competence", "gold queries" if language == GOLD else "its own queries"): parts["gold"],
        ("Level 1", "strings of training length"): strings[~long],
        ("Level 1", "longer strings"): strings[long],
        **({("Level 1", "Table 2's string"): parts["table2"]} if "table2" in parts else {}),
        ("Level 2", "same answer, relabelled"): _same(
            strings[number % 2 == 0], strings[number % 2 == 1]
        ),
        ("Level 2", "same answer, reordered"): _same(strings, parts["shuffled"]),
        **(_level_3(parts["repetition"]) if "repetition" in parts else {}),
    }
    return pd.DataFrame({name: _measure(chosen) for name, chosen in rows.items()}).T


def _level_3(repeats: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    generalize, copy = (repeats[repeats["task"] == task] for task in ("generalize", "copy"))
    return {
        ("Level 3", "1 repeat"): generalize[generalize["n"] == 1],
        ("Level 3", "2 to 8 repeats"): generalize[generalize["n"].between(2, 8)],
        ("Level 3", "9 to 12 repeats"): generalize[generalize["n"] > 8],
        ("Level 3", "copy, 2 to 8 repeats"): copy[copy["n"].between(2, 8)],
        ("Level 3", "copy, other repeats"): copy[~copy["n"].between(2, 8)],
    }


def _same(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Pairs the rows in order. A pair in which an answer is blank or unread shows nothing."""
    size = min(len(first), len(second))
    a, b = (half.iloc[:size].reset_index(drop=True) for half in (first, second))
    unread = a["unread"] | b["unread"]
    void = unread | (a["prediction"] == "") | (b["prediction"] == "")
    return a.assign(
        correct=(a["prediction"] == b["prediction"]).astype(float).mask(void), unread=unread
    )


def _measure(chosen: pd.DataFrame) -> pd.Series:
    judged = chosen.dropna(subset="correct")
    # Level 3 uses each draw of labels for every n, so there the draws are what is independent.
    unit = "draw" if chosen["draw"].notna().all() else "episode"
    estimate = (
        accuracy(judged, unit)
        if len(judged)
        else pd.Series(index=["estimate", "low", "high"], dtype=float)
    )
    return pd.Series({**estimate, "unread": 100 * chosen["unread"].mean()})

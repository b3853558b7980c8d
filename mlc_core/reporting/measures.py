"""The report card's rows, each a function of the trials. All are percentages; more is better."""

import pandas as pd

from mlc_core.evaluation import score
from mlc_core.interface import FAILURES
from mlc_core.intervals import accuracy
from mlc_core.language.prior import Prior
from mlc_core.probes import longer_than_training
from mlc_core.reporting.exchange import Answers
from mlc_core.reporting.suite import Suite

COMPETENCE = ("Competence", "validation queries")


def trial_table(suite: Suite, answers: Answers) -> pd.DataFrame:
    cases = enumerate(suite.cases.items())
    table = pd.DataFrame(t for n, (name, case) in cases for t in score(n, case, answers[name]))
    table["reply"] = table.pop("reply")  # last, since it may be long
    return table.astype({"n": "Int64", "draw": "Int64"})


def measures(trials: pd.DataFrame, prior: Prior | str = "geometric") -> pd.DataFrame:
    """`estimate`, `low` and `high`, and `unread`: the share of answers that could not be judged."""
    trials = trials.assign(unread=trials["status"].isin(FAILURES))
    parts = dict(iter(trials.groupby("part")))
    strings, table_2, repeats = parts["strings"], parts["table2"], parts["repetition"]
    longer = {s: longer_than_training(s, prior=prior) for s in strings["input"].unique()}
    long = strings["input"].map(longer)
    number = strings["episode"] - strings["episode"].min()
    generalize, copy = (repeats[repeats["task"] == task] for task in ("generalize", "copy"))
    rows = {
        COMPETENCE: parts["validation"],
        ("Competence", "gold queries"): parts["gold"],
        ("Level 1", "strings of training length"): strings[~long],
        ("Level 1", "longer strings"): strings[long],
        ("Level 1", "Table 2's string"): table_2,
        ("Level 2", "same answer, relabelled"): _same(
            strings[number % 2 == 0], strings[number % 2 == 1]
        ),
        ("Level 2", "same answer, reordered"): _same(strings, parts["shuffled"]),
        ("Level 3", "1 repeat"): generalize[generalize["n"] == 1],
        ("Level 3", "2 to 8 repeats"): generalize[generalize["n"].between(2, 8)],
        ("Level 3", "9 to 12 repeats"): generalize[generalize["n"] > 8],
        ("Level 3", "copy, 2 to 8 repeats"): copy[copy["n"].between(2, 8)],
        ("Level 3", "copy, other repeats"): copy[~copy["n"].between(2, 8)],
    }
    return pd.DataFrame({name: _measure(chosen) for name, chosen in rows.items()}).T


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

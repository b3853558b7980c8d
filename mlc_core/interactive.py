"""`evaluate` for use at a prompt or in a notebook: learners by name, progress, and advice.

The asking and the scoring are in `evaluation`, which knows no learner by name.
"""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from mlc_core.errors import InputError, number_of
from mlc_core.evaluation import QUERIES_PER_CALL, trials
from mlc_core.interface import Learner, Prompted
from mlc_core.language.grammar import COLOURS, WORDS
from mlc_core.language.labels import stock_labels, too_many
from mlc_core.learners.registry import load_learner
from mlc_core.probes import Case, Probe, as_cases

PROMPTS_PER_CALL = 200  # a language model is slow, so it reports its progress more often
MOST_NAMED = 6  # unknown symbols in a warning

Named = Learner | str | Path


def evaluate(
    learner: Named | Iterable[str | Path] | Mapping[str, Named],
    probe: Probe,
    *,
    rename: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Ask a learner every query of a probe, and score its answers.

    Parameters
    ----------
    learner : str, Learner, list of str, or dict
        A name that `load_learner` takes, such as "mlc", or any object with a `predict` method.
        For several learners, give a list of names, or a dict from names to learners.
    probe : Episode, Case, or a list of them
        What to ask. The functions of `mlc_core.probes` make such lists.
    rename : bool
        Whether to replace your own words and colours with those that an MLC network knows. The
        answers are translated back. The book's own probes, such as `gold_probe`, don't need
        this.
    progress : bool
        Whether to show a progress bar on a long probe.

    Returns
    -------
    pandas.DataFrame
        One row, called a trial, for each query. A probe may add columns of its own, such as
        `dax_colour`. The standard columns are:

        - `learner`: the learner's name, if there are several.
        - `episode`: the episode's position in the probe, counting from 0.
        - `input`, `target` and `prediction`: the query, the right answer and the learner's
          answer. For the gold language, they are written in schema
          names, such as `DAX thrice`, whatever labels the learner saw.
        - `status`: "correct", "wrong", "unscored" if no right answer is known, or the
          learner's reason for failing, such as "truncated".
        - `correct`: whether the status is "correct".
        - `reply`: what the learner said, unchanged.

    Warns
    -----
    UserWarning
        If the learner doesn't know some of the symbols. The warning says what to do.

    Examples
    --------
    >>> from mlc_core import GOLD
    >>> table = evaluate(["symbolic", "lookup"], GOLD.episode("DAX thrice"))
    >>> table[["learner", "input", "target", "status"]]
        learner       input       target   status
    0  symbolic  DAX thrice  DAX DAX DAX  correct
    1    lookup  DAX thrice  DAX DAX DAX    wrong
    """
    cases = list(as_cases(probe))
    if rename:
        cases = [_renamed(case) for case in cases]
    if isinstance(learner, str | Path) or hasattr(learner, "predict"):
        return _evaluate_one(_loaded(learner), cases, progress)
    tables = []
    for name, one in _by_name(learner).items():
        table = _evaluate_one(one, cases, progress, name)
        table.insert(0, "learner", name)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _by_name(learners: object) -> dict[str, Learner]:
    """Load them all before any is asked, so that a misspelt name costs no time."""
    if isinstance(learners, Mapping) and learners:
        return {str(name): _loaded(learner) for name, learner in learners.items()}
    names = list(learners) if isinstance(learners, Iterable) else []
    if not names or not all(isinstance(name, str | Path) for name in names):
        raise InputError(
            "give a learner's name, an object with a predict method, a list of names,"
            f" or a dict from names to learners, and not {learners!r:.60}"
        )
    return {str(name): load_learner(name) for name in names}


def _loaded(learner: object) -> Learner:
    if isinstance(learner, str | Path):
        return load_learner(learner)
    if isinstance(learner, type) or not hasattr(learner, "predict"):
        raise InputError(f"a learner is an object with a predict method, not {learner!r:.60}")
    return learner


def _renamed(case: Case) -> Case:
    if case.labels:
        return case
    # The grammar may have words that no example uses, and those get no labels.
    episode = replace(case.episode, grammar=None)
    return replace(case, episode=episode, labels=stock_labels(episode))


def _evaluate_one(
    learner: Learner, cases: list[Case], progress: bool, name: str | None = None
) -> pd.DataFrame:
    per_call = PROMPTS_PER_CALL if isinstance(learner, Prompted) else QUERIES_PER_CALL
    queries = sum(len(case.episode.queries) for case in cases)
    rows = trials(learner, cases, per_call)
    if progress and queries > per_call:
        # Rows come a batch at a time, so only the overall rate says how long the rest will take.
        rows = tqdm(rows, name, queries, leave=False, unit=" queries", miniters=1, smoothing=0)
    table = list(rows)
    refused = [row["episode"] for row in table if row["status"] == "unknown-symbol"]
    if refused:
        first = cases[refused[0]]
        count = number_of(len(refused), "query", "queries")
        problem = f"{name or 'the learner'} could not answer {count}, because of unknown symbols"
        warnings.warn(problem + _renaming_advice(first), stacklevel=3)
    return pd.DataFrame(table)


def _renaming_advice(case: Case) -> str:
    labels = stock_labels(case.shown())
    if cause := too_many(labels):
        return f". Renaming can't help, since {cause}. The learner 'phrases' takes any symbols."
    unknown = [word for word in labels.words if word not in WORDS]
    unknown += [colour for colour in labels.colours if colour not in COLOURS]
    if not unknown:  # a learner with a vocabulary of its own
        return "."
    return (
        f" such as {', '.join(map(repr, unknown[:MOST_NAMED]))}. Pass rename=True to ask it in"
        " MLC's own words and colours, and have its answers translated back."
    )

"""The comparison of ways to pass: one probe, and one row of scores, for any learner.

Its samples are those of the report card at the same size, so that the two agree.
"""

from dataclasses import replace

import pandas as pd

from mlc_core.experiments import level_1, level_2, level_3
from mlc_core.far import far_probe
from mlc_core.interface import Learner, ignores_names
from mlc_core.intervals import accuracy, interval_or_counts
from mlc_core.probes import Case, repetition_probe, validation_probe

VALIDATION = "Validation"
FAMILIAR = "Level 1, familiar"
LONGER = "Level 1, longer"
RELABELLED = "Level 2"
ONCE = "Level 3, one repeat"
INSIDE = "Level 3, inside"
BEYOND = "Level 3, beyond"
FURTHER = "Level 3, further"
LONG_QUERIES = "Long queries"

REPEATS = {
    ONCE: range(1, 2),
    INSIDE: level_3.TRAINED,
    BEYOND: level_3.BEYOND,
    FURTHER: range(13, 17),  # past even the training of `mlc-wider`
}
LONG = "9 to 12 words"  # the part of the far test that is asked
SAME_PROBLEM_DRAWS = 2  # labellings for a learner that sees no names: one pair, for Level 2


def probe(learner: Learner, size: int, seed: int = 0) -> list[Case]:
    """Return the episodes that `scores` needs, each with the column `part`.

    `size` is the number of label assignments for Level 1. The other samples are in proportion.
    """
    labellings = SAME_PROBLEM_DRAWS if ignores_names(learner) else max(2, size)
    by_repeats = {part: _new_queries(n, labellings // 2, seed) for part, n in REPEATS.items()}
    parts = {
        VALIDATION: validation_probe(5 * size, seed),
        FAMILIAR: level_1.sample(labellings, seed),
        **by_repeats,
        LONG_QUERIES: [case for case in far_probe(size, seed) if case.columns["test"] == LONG],
    }
    return [
        replace(case, columns={**case.columns, "part": part})
        for part, cases in parts.items()
        for case in cases
    ]


def scores(learner: Learner, trials: pd.DataFrame) -> dict[str, pd.Series]:
    """Return each percentage, with its interval or counts, from the learner's trials on `probe`."""
    part = dict(list(trials.groupby("part")))
    blind = ignores_names(learner)

    def over_languages(some: pd.DataFrame) -> pd.Series:
        return interval_or_counts(accuracy(some), some)

    def over_repeats(some: pd.DataFrame) -> pd.Series:
        return interval_or_counts(level_3.score(some), some, "draw", same_problem=blind)

    return {
        VALIDATION: over_languages(part[VALIDATION]),
        **string_scores(learner, part[FAMILIAR]),
        **{test: over_repeats(part[test]) for test in REPEATS},
        LONG_QUERIES: over_languages(part[LONG_QUERIES]),
    }


def string_scores(learner: Learner, trials: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the scores of Levels 1 and 2, from the learner's trials on `level_1.sample`."""
    familiar, longer = level_1.by_length(trials)
    parts = {FAMILIAR: familiar, LONGER: longer, RELABELLED: level_2.relabelled(trials)}
    blind = ignores_names(learner)
    return {
        test: interval_or_counts(level_1.score(some), some, same_problem=blind)
        for test, some in parts.items()
    }


def _new_queries(repeats: range, draws: int, seed: int) -> list[Case]:
    cases = repetition_probe(repeats, draws, seed)
    return [case for case in cases if case.columns["task"] == "generalize"]

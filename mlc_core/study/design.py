"""What each participant is asked. Scoring rebuilds it, so a change to that is a new format."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import pandas as pd

from mlc_core.errors import InputError
from mlc_core.evaluation import evaluate
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.labels import random_labels, too_many
from mlc_core.learners.cache import load_cached
from mlc_core.probes import Case, gold_probe, level_strings, longer_than_training

# Three lists of strings and four numbers of repeats: any twelve links in a row are balanced.
LISTS, PAIRS, SINGLES = 3, 9, 6
REPEATS = ((2, "inside"), (1, "outside"), (5, "inside"), (9, "outside"))
QUIZZES, CATCHES = (10, 3, 3), 2  # in each part
TOO_FEW = "a study needs 21 strings of up to 8 words and 4 to 8 discs, 9 with a twin one word apart"


@dataclass(frozen=True)
class Design:
    language: Language
    seed: int
    strings: dict[str, list[str]]  # of Levels 1 and 2, by kind

    def questions(self, participant: int) -> Iterator[Case]:
        """A case for each, in order. Each part has labels of its own, a quiz, and then a test."""
        rng, language = Random(f"study {self.seed} {participant}"), self.language
        turn = slice(participant % LISTS, None, LISTS)
        own = [(string, kind) for kind in self.strings for string in self.strings[kind][turn]]
        parts = [(language, own, 0)] * 2
        if language.repeater:
            n, kind = REPEATS[participant % len(REPEATS)]
            new = [q for q in language.queries if q not in language.study]
            asked = [(q, kind) for q in new if language.repeater in q.split()]
            parts.append((language.repeating(n), asked[:5], n))
        studied = [string for string in language.study if " " in string]
        # No catch trial may be harder with more repeats, or exclusions would follow the condition.
        plain = [s for s in studied if language.repeater not in s.split()] or language.study[:1]
        for part, (spoken, asked, n) in enumerate(parts, 1):
            labels = random_labels(rng, spoken)
            quiz = [(s, "quiz") for s in rng.sample(studied, len(studied))[: QUIZZES[part - 1]]]
            test = asked + [(s, "catch") for s in rng.sample(plain, len(plain))[:CATCHES]]
            for number, (string, kind) in enumerate(quiz + rng.sample(test, len(test)), 1):
                place = {"participant": participant, "part": part, "screen": f"q{part}.{number}"}
                yield Case(spoken.episode([string]), place | {"kind": kind, "n": n or None}, labels)


def find_design(language: Language = GOLD, seed: int = 0) -> Design:
    """Searches for strings, and for twins one word apart, that two networks pass and fail."""

    def ranked(strings: list[str]) -> pd.Series:
        if not strings:
            raise InputError(TOO_FEW)
        probe = gold_probe(sorted(set(strings)), 3, seed, "static", language)
        trials = pd.concat(evaluate(load_cached(name), probe) for name in ("mlc", "mlc-biases"))
        shares = trials.groupby("input")["correct"].mean()
        # Of the strings that always pass, the longest are most like those that fail.
        return shares[sorted(shares.index, key=lambda s: (shares[s], len(s.split())))]

    if why := too_many(language.grammar):
        raise InputError(f"a study needs a language that MLC can take too: {why}")
    pool = [s for s in level_strings(language, seed) if not longer_than_training(s, language)]
    singles = ranked([string for string in pool if string not in language.study])
    found = [(twin, hard) for hard in singles.index[:18] for twin in _twins(hard, language)]
    pairs = pd.DataFrame(found, columns=["easy", "hard"]).query("easy not in @pool")
    pairs["gap"] = pairs["hard"].map(singles) - pairs["easy"].map(ranked(list(pairs["easy"])))
    pairs = pairs.sort_values("gap", kind="stable").drop_duplicates("hard").drop_duplicates("easy")
    rest = list(singles.index.drop(pairs["hard"][:PAIRS]))
    if len(pairs) < PAIRS or len(rest) < 2 * SINGLES:
        raise InputError(TOO_FEW)
    twins = {f"{side} twin": list(pairs[side][:PAIRS]) for side in ("easy", "hard")}
    return Design(language, seed, {"easy": rest[-SINGLES:], "hard": rest[:SINGLES], **twins})


def _twins(string: str, language: Language) -> Iterator[str]:
    """Its unstudied neighbours that have as many discs."""
    size = len(language.grammar.interpret(words := tuple(string.split())))
    for twin in language.neighbours(words):
        if (
            " ".join(twin) not in language.study
            and len(language.grammar.meaning(twin) or ()) == size
        ):
            yield " ".join(twin)

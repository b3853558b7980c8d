"""Level 1: many strings of one language, each under many label assignments."""

from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from mlc_core.intervals import across_strings
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.grammar import Grammar, Symbols
from mlc_core.language.prior import Prior
from mlc_core.probes import (
    Case,
    gold_probe,
    label_pairs_probe,
    level_strings,
    longer_than_training,
    paper_strings,
)

Pair = tuple[str, str]
LABEL_TRIPLES = 9 * 8 * 6  # a word for thrice, another for DAX, and a colour for DAX
FIGURE_2_DRAWS = 3  # how often the paper's Figure 2 uses each triple


def sample(
    assignments: int, seed: int = 0, language: Language = GOLD, order: str = "static"
) -> list[Case]:
    """Return episodes that ask all the level's strings. Both orders get the same labels."""
    return gold_probe(level_strings(language, seed), assignments, seed, order, language)


def paper_sample(seed: int = 0, language: Language = GOLD) -> list[Case]:
    """Return the 1,296 episodes of the paper's Figure 2."""
    strings = level_strings(language, seed)
    return label_pairs_probe(strings, FIGURE_2_DRAWS, seed, "static", language)


def percent_by_string(trials: pd.DataFrame) -> pd.Series:
    """Return the percentage of episodes in which one learner gets each string right."""
    return 100 * outcomes(trials).mean()


def published() -> pd.DataFrame:
    """Return the paper's percent correct for each string. A repeated one keeps its first."""
    strings = pd.DataFrame(paper_strings(), columns=["input", "percent"])
    return strings.drop_duplicates("input")


def by_length(
    trials: pd.DataFrame, language: Language = GOLD, prior: Prior | str = "geometric"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split trials into those of a familiar length, and those longer than any in training."""
    strings = trials["input"].unique()
    longer = [string for string in strings if longer_than_training(string, language, prior)]
    is_longer = trials["input"].isin(longer)
    return trials[~is_longer], trials[is_longer]


def outcomes(trials: pd.DataFrame) -> pd.DataFrame:
    """Return one learner's 1s and 0s, with a row for each episode and a column for each string."""
    table = trials.pivot(index="episode", columns="input", values="correct")
    return table[trials["input"].unique()].astype(float)


def score(trials: pd.DataFrame) -> pd.Series:
    """Return the percent correct, with an interval that allows for other labels and strings."""
    return across_strings(outcomes(trials))


def shortfall(trials: pd.DataFrame) -> pd.Series:
    """Return the percent wrong, with the same kind of interval as `score`."""
    return across_strings(1 - outcomes(trials))


def minimal_pairs(strings: Iterable[str], language: Language = GOLD) -> list[Pair]:
    """Pair each string with every string of a familiar length that differs in one content word."""
    return _pairs(strings, language.neighbours, language)


def swapped_pairs(strings: Iterable[str], language: Language = GOLD) -> list[Pair]:
    """Pair each string with every string of a familiar length that `swaps` makes of it."""
    return _pairs(strings, lambda words: swaps(words, language.grammar), language)


def swaps(words: Symbols, grammar: Grammar) -> Iterator[Symbols]:
    """Yield each way to exchange the two arguments of one function word, keeping both whole."""
    rule, spans = grammar.split(words, 0, len(words))
    arguments = [words[start:end] for start, end in spans]
    if rule and len(arguments) == 2:
        left, right = arguments
        between = words[len(left) : -len(right)]
        swapped = right + between + left
        # The grammar might cut the new string elsewhere, through one of the arguments.
        same_arguments = [(0, len(right)), (len(words) - len(left), len(words))]
        if grammar.split(swapped, 0, len(words)) == (rule, same_arguments):
            yield swapped
    for start, end in spans:
        if end - start < len(words):
            for argument in swaps(words[start:end], grammar):
                yield words[:start] + argument + words[end:]


def _pairs(
    strings: Iterable[str], variants: Callable[[Symbols], Iterable[Symbols]], language: Language
) -> list[Pair]:
    pairs = []
    for string in strings:
        for words in variants(tuple(string.split())):
            twin = " ".join(words)
            is_usable = twin != string and language.grammar.meaning(words)
            if is_usable and not longer_than_training(twin, language):
                pairs.append((min(string, twin), max(string, twin)))
    return list(dict.fromkeys(pairs))

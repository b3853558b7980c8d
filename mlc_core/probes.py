"""Probes: episodes to put to a learner, each with the columns that describe it."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice, permutations, product
from pathlib import Path
from random import Random

from mlc_core.errors import InputError, counted
from mlc_core.language.episodes import Episode
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.grammar import COLOURS, WORDS
from mlc_core.language.labels import Labels, random_labels
from mlc_core.language.prior import Prior, as_prior, sample_examples, validation_episodes

ORDERS = ("static", "shuffled")
FIGURE_2 = Path(__file__).parent / "published" / "figure2.csv"
MOST_DRAWS = 100_000  # of distinct strings, in the search for fresh ones
FEWEST_STRINGS = 10
_WANTED = (
    "strings of up to 10 words and 4 to 10 discs that hold the held-out word and use studied words"
    " alone. If the grammar has other words, give each a study example or take it out"
)
NO_STRINGS = f"Levels 1 and 2 don't apply: they need {FEWEST_STRINGS} {_WANTED}"


@dataclass(frozen=True)
class Case:
    """One episode of a probe. With `labels`, it is in schema names until a learner sees it."""

    episode: Episode
    columns: Mapping[str, object] = field(default_factory=dict)
    labels: Labels | None = None

    def shown(self) -> Episode:
        if self.labels is None:
            return self.episode
        return self.episode.relabel(self.labels.words, self.labels.colours)


def validation_probe(
    episodes: int = 1000, seed: int = 0, prior: Prior | str = "geometric"
) -> list[Case]:
    """The ten new queries of episodes that no training run has drawn."""
    return [Case(e) for e in validation_episodes(counted(episodes, "episodes"), prior, seed)]


def gold_probe(
    strings: Iterable[str] | None = None,
    assignments: int = 200,
    seed: int = 0,
    order: str = "shuffled",
    language: Language = GOLD,
) -> list[Case]:
    """The language's strings, by default its queries, under labels drawn at random."""
    rng = Random(f"gold {seed}")
    labels = [random_labels(rng, language) for _ in range(counted(assignments, "assignments"))]
    return _labelled(language, strings, labels, order, rng)


def label_pairs_probe(
    strings: Iterable[str],
    draws: int,
    seed: int = 0,
    order: str = "static",
    language: Language = GOLD,
) -> list[Case]:
    """The language's strings under the paper's 432 label triples, each drawn `draws` times.

    For one seed, both orders get the same labels.
    """
    rng = Random(f"label pairs {seed}")
    varied, held_out, its_colour = language.varied_word, language.held_out, language.held_out_colour
    triples = product(range(counted(draws, "draws")), permutations(WORDS, 2), COLOURS)
    labels = [
        random_labels(rng, language, {varied: one, held_out: other}, {its_colour: colour})
        for _, (one, other), colour in triples
    ]
    return _labelled(language, strings, labels, order, rng)


def repetition_probe(
    repeats: Iterable[int] = range(1, 13),
    draws: int = 100,
    seed: int = 0,
    language: Language = GOLD,
) -> list[Case]:
    """Level 3: `thrice` repeats n times. Each `draw` has the same labels and order for every n.

    `generalize` asks the five gold queries that contain the word, `copy` the four study examples.
    """
    cases, tasks = [], {"generalize": language.queries, "copy": language.study}
    for n, (task, strings) in product(repeats, tasks.items()):
        rng = Random(f"repetition {seed}")
        labels = [random_labels(rng, language) for _ in range(counted(draws, "draws"))]
        asked = [string for string in strings if language.repeater in string.split()]
        drawn = _labelled(language.repeating(n), asked, labels, "shuffled", rng)
        for draw, case in enumerate(drawn):
            cases.append(replace(case, columns={"n": n, "task": task, "draw": draw}))
    return cases


def paper_strings() -> list[tuple[str, float]]:
    """Goodale and Mascarenhas's 100 strings (4 are repeats), with the % correct that they found."""
    with FIGURE_2.open(encoding="utf-8") as file:
        return [(row["input"], float(row["percent_correct"])) for row in csv.DictReader(file)]


def longer_than_training(
    string: str, language: Language = GOLD, prior: Prior | str = "geometric"
) -> bool:
    """Whether a string has more words, or more discs, than the prior allows."""
    words, limits = tuple(string.split()), as_prior(prior)
    discs = language.grammar.interpret(words)
    return len(words) > limits.longest_input or len(discs) > limits.longest_output


def fresh_strings(count: int, seed: int = 0, language: Language = GOLD) -> list[str]:
    """Distinct strings that meet the paper's conditions and are not among its own."""
    strings = _like_the_papers(counted(count, "count"), seed, language)
    if len(strings) < count:
        raise InputError(f"we found only {len(strings)}, not {count}, {_WANTED}")
    return list(strings)


def level_strings(language: Language = GOLD, seed: int = 0) -> list[str]:
    """The distinct strings of Levels 1 and 2: the paper's, or up to 100 like them."""
    if language == GOLD:
        return list(dict.fromkeys(string for string, _ in paper_strings()))
    if len(strings := _like_the_papers(100, seed, language)) < FEWEST_STRINGS:
        raise InputError(NO_STRINGS)
    return list(strings)


@lru_cache(maxsize=8)
def _like_the_papers(count: int, seed: int, language: Language) -> Sequence[str]:
    taken = {string for string, _ in paper_strings()} if language == GOLD else set()
    studied = {word for string in language.study for word in string.split()}
    examples = sample_examples(Random(f"strings {seed}"), language.grammar, longest=10)
    fitting = (
        " ".join(e.input)
        for e in islice(examples, MOST_DRAWS)
        if language.held_out in e.input and len(e.output) > 3 and studied.issuperset(e.input)
    )
    strings: list[str] = []
    with suppress(InputError):  # the language has no more
        strings += islice((string for string in fitting if string not in taken), count)
    return strings


def _labelled(
    language: Language,
    strings: Iterable[str] | None,
    assignments: Sequence[Labels],
    order: str,
    rng: Random,
) -> list[Case]:
    if order not in ORDERS:
        raise InputError(f"the order is {' or '.join(ORDERS)}, not {order!r}")
    episode, cases = language.episode(strings), []
    for labels in assignments:
        study = list(episode.study)
        if order == "shuffled":
            rng.shuffle(study)
        columns = {
            "order": order,
            "dax_colour": labels.colours[language.held_out_colour],
            "dax_word": labels.words[language.held_out],
            "thrice_word": labels.words[language.varied_word],
        }
        cases.append(Case(replace(episode, study=tuple(study)), columns, labels))
    return cases

"""Probes: lists of episodes to put to a learner, each with the columns that describe it.

A probe is only data. `evaluate` asks it, and copies each case's columns into the table of trials,
where they can be grouped and plotted.
"""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice, permutations, product
from pathlib import Path
from random import Random

from mlc_core.errors import InputError, counted
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.grammar import COLOURS, WORDS, Grammar
from mlc_core.language.labels import Labels, random_labels
from mlc_core.language.prior import Prior, as_prior, sample_examples, validation_episodes
from mlc_core.language.rows import Row, as_symbols

ORDERS = ("static", "shuffled")
FIGURE_2 = Path(__file__).parent / "published" / "figure2.csv"

# The paper's conditions on the strings of Levels 1 and 2.
LEVEL_STRINGS = 100
LONGEST = 10  # in words, and in discs
FEWEST_DISCS = 4
FEWEST_STRINGS = 10  # with fewer, the two levels don't apply to a language
_WANTED = (
    f"new strings of up to {LONGEST} words and {FEWEST_DISCS} to {LONGEST} discs that contain the"
    " held-out word and use only studied words. If the grammar has other words, give each a study"
    " example or take it out"
)
NO_STRINGS = f"Levels 1 and 2 don't apply: they need {FEWEST_STRINGS} {_WANTED}"

# Bounds on the search for such strings, which a language need not have.
MOST_EXAMPLES = 100_000  # that it looks through
DRAWS_PER_STRING = 2_000  # that the sampler may make, for each string wanted
SMALL_GRAMMAR = 50  # symbols in its rules. A larger one is slower to apply, so it gets fewer draws


@dataclass(frozen=True)
class Case:
    """One episode of a probe, with extra columns to add to its trials.

    Parameters
    ----------
    episode : Episode
        The episode, in the language's own names.
    columns : dict
        Facts to record with the trials. `{"repeats": 2}` gives them a 2 in the column `repeats`.
    labels : Labels, optional
        The words and colours that the learner sees in place of the language's own.

    Examples
    --------
    >>> probe = [Case(GOLD.repeating(n).episode("DAX thrice"), {"repeats": n}) for n in (2, 9)]
    >>> probe[0].columns
    {'repeats': 2}
    """

    episode: Episode
    columns: Mapping[str, object] = field(default_factory=dict)
    labels: Labels | None = field(default=None, repr=False)

    def shown(self) -> Episode:
        """Return the episode in the words and colours that the learner sees."""
        if self.labels is None:
            return self.episode
        return self.episode.relabel(self.labels.words, self.labels.colours)

    def _repr_html_(self) -> str:
        return self.shown()._repr_html_()


Probe = Case | Episode | Iterable[Case | Episode]


def as_cases(probe: Probe) -> Iterator[Case]:
    """Yield a probe's cases. It may be a single case or episode, or any number of either."""
    is_several = isinstance(probe, Iterable) and not isinstance(probe, str)
    for item in probe if is_several else [probe]:  # type: ignore[union-attr]
        if not isinstance(item, (Case, Episode)):
            raise InputError(f"a probe is an Episode, a Case or a list of them, not {item!r:.60}")
        yield item if isinstance(item, Case) else Case(item)


def validation_probe(
    episodes: int = 1000, seed: int = 0, prior: Prior | str = "geometric"
) -> list[Case]:
    """Draw new languages like those of training, to test whether a learner is competent.

    Parameters
    ----------
    episodes : int
        The number of languages. Each has one episode.
    seed : int
        Chooses the languages. You get new episodes even if you reuse the seed of a training run.
    prior : Prior or str
        The distribution to draw from, or its name.

    Returns
    -------
    list of Case
    """
    drawn = validation_episodes(counted(episodes, "episodes"), prior, seed)
    return [Case(episode) for episode in drawn]


def gold_probe(
    strings: str | Iterable[Row] | None = None,
    assignments: int = 200,
    seed: int = 0,
    order: str = "shuffled",
    language: Language = GOLD,
) -> list[Case]:
    """Ask the same strings of one language under many random label assignments.

    Parameters
    ----------
    strings : str or list of str, optional
        One string or several, in the language's own names. By default, the language's queries.
    assignments : int
        The number of label assignments. Each makes one episode.
    seed : int
        Chooses the labels, and how the examples are shuffled.
    order : {"shuffled", "static"}
        Whether each episode shuffles the study examples, or keeps the language's own order. The
        labels are the same either way.
    language : Language
        The language to probe.

    Returns
    -------
    list of Case
        The episodes. They add four columns to the trials: `order`, `dax_word` and `dax_colour`
        (the labels of the held-out word and its colour), and `thrice_word` (the repeater's label).

    Examples
    --------
    >>> [case] = gold_probe("DAX thrice", assignments=1)
    >>> print(case.episode.queries[0])
    DAX thrice -> DAX DAX DAX
    >>> print(case.shown().queries[0])
    blicket tufa -> BLUE BLUE BLUE
    """
    rng = Random(f"gold {seed}")
    labels = _random_assignments(rng, language, counted(assignments, "assignments"))
    return _labelled(language.episode(strings), language, labels, order, rng)


def label_pairs_probe(
    strings: str | Iterable[Row],
    draws: int,
    seed: int = 0,
    order: str = "static",
    language: Language = GOLD,
) -> list[Case]:
    """Ask strings under each of the paper's 432 combinations of three labels.

    There are 9 words for *thrice*, 8 that remain for DAX, and 6 colours for DAX. The other labels
    are random.

    Parameters
    ----------
    strings : str or list of str
        One string or several, in the language's own names.
    draws : int
        How often each of the 432 combinations is used.
    seed, language
        As for `gold_probe`.
    order : str
        As for `gold_probe`, except that it is static by default.

    Returns
    -------
    list of Case
        The episodes, which add the same columns as those of `gold_probe`.
    """
    rng = Random(f"label pairs {seed}")
    combinations = list(product(permutations(WORDS, 2), COLOURS))
    varied_word = language.varied_word
    held_out_colour = language.held_out_colour
    labels = []
    for (thrice_word, dax_word), dax_colour in combinations * counted(draws, "draws"):
        words = {varied_word: thrice_word, language.held_out: dax_word}
        labels.append(random_labels(rng, language, words, {held_out_colour: dax_colour}))
    return _labelled(language.episode(strings), language, labels, order, rng)


def repetition_probe(
    repeats: int | Iterable[int] = range(1, 13),
    draws: int = 100,
    seed: int = 0,
    language: Language = GOLD,
) -> list[Case]:
    """Make the probe of Level 3, in which *thrice* repeats its argument n times.

    Parameters
    ----------
    repeats : int or list of int
        The values of n.
    draws : int
        The number of episodes for each n. They differ in their labels and the order of their
        examples. Every n gets the same labels and orders.
    seed, language
        As for `gold_probe`.

    Returns
    -------
    list of Case
        The episodes, which add the columns `n`, `draw` and `task` to the trials. The column `task`
        is "generalize" if the episode asks new queries with *thrice*. It is "copy" if the episode
        asks the study examples with *thrice*.
    """
    repeats = [repeats] if isinstance(repeats, int) else repeats
    tasks = {"generalize": language.queries, "copy": language.study}
    rng = Random(f"repetition {seed}")
    labels = _random_assignments(rng, language, counted(draws, "draws"))
    before_shuffling = rng.getstate()
    cases = []
    for n, (task, strings) in product(repeats, tasks.items()):
        rng.setstate(before_shuffling)  # so that every n gets the same orders, too
        repeating = language.repeating(n)
        asked = [string for string in strings if language.repeater in string.split()]
        drawn = _labelled(repeating.episode(asked), repeating, labels, "shuffled", rng)
        for draw, case in enumerate(drawn):
            cases.append(replace(case, columns={"n": n, "task": task, "draw": draw}))
    return cases


def _random_assignments(rng: Random, language: Language, count: int) -> list[Labels]:
    return [random_labels(rng, language) for _ in range(count)]


def _labelled(
    episode: Episode, language: Language, assignments: Sequence[Labels], order: str, rng: Random
) -> list[Case]:
    """Make a case of one episode for each label assignment."""
    if order not in ORDERS:
        raise InputError(f"the order is {' or '.join(ORDERS)}, not {order!r}")
    varied_word = language.varied_word
    held_out_colour = language.held_out_colour
    cases = []
    for labels in assignments:
        study = list(episode.study)
        if order == "shuffled":
            rng.shuffle(study)
        columns = {
            "order": order,
            "dax_colour": labels.colours[held_out_colour],
            "dax_word": labels.words[language.held_out],
            "thrice_word": labels.words[varied_word],
        }
        cases.append(Case(Episode(study, episode.queries, episode.grammar), columns, labels))
    return cases


def paper_strings() -> list[tuple[str, float]]:
    """Return the strings of Goodale and Mascarenhas's Figure 2.

    Returns
    -------
    list of (str, float)
        100 pairs. Each holds a string, and the percentage of right answers that the paper reports
        for it. Only 96 of the strings are distinct.
    """
    with FIGURE_2.open(encoding="utf-8") as file:
        return [(row["input"], float(row["percent_correct"])) for row in csv.DictReader(file)]


def longer_than_training(
    string: Row, language: Language = GOLD, prior: Prior | str = "geometric"
) -> bool:
    """Say whether a string has more words, or means more discs, than any example in training.

    Parameters
    ----------
    string : str, tuple or list
        The string, in the language's own names.
    language : Language
        The language that gives its meaning.
    prior : Prior or str
        The prior that the learner was trained on. The default allows 8 words and 8 discs.

    Returns
    -------
    bool
    """
    words = as_symbols(string)
    discs = language.grammar.interpret(words)
    limits = as_prior(prior)
    return len(words) > limits.longest_input or len(discs) > limits.longest_output


def fresh_strings(count: int, seed: int = 0, language: Language = GOLD) -> list[str]:
    """Draw new strings, of the same kind as the paper's 100.

    Such a string has up to 10 words and means 4 to 10 discs. It contains the held-out word, uses
    only studied words, and is not itself a study example.

    Parameters
    ----------
    count : int
        The number of distinct strings. If the search finds fewer, it raises `InputError`.
    seed : int
        Chooses the strings.
    language : Language
        The language to draw from.

    Returns
    -------
    list of str
    """
    strings = _like_the_papers(counted(count, "count"), seed, language)
    if len(strings) < count:
        raise InputError(f"we found only {len(strings)}, not {count}, {_WANTED}")
    return list(strings)


def level_strings(
    language: Language = GOLD, seed: int = 0, include_studied: bool = False
) -> list[str]:
    """Return the distinct strings that Levels 1 and 2 ask.

    Parameters
    ----------
    language : Language
        The gold language gets the paper's strings. Any other language gets up to 100 strings, which
        meet the conditions of `fresh_strings`. If there are fewer than 10, the levels don't apply,
        and this raises `InputError`.
    seed : int
        Chooses the strings, in a language other than the gold one.
    include_studied : bool
        Whether the strings may include study examples, as they did in earlier releases. We use
        this option to read old task files. It can make the function take minutes.

    Returns
    -------
    list of str
    """
    if language == GOLD:
        return list(dict.fromkeys(string for string, _ in paper_strings()))
    strings = _like_the_papers(LEVEL_STRINGS, seed, language, include_studied)
    if len(strings) < FEWEST_STRINGS:
        raise InputError(NO_STRINGS)
    return list(strings)


@lru_cache(maxsize=8)
def _like_the_papers(
    count: int, seed: int, language: Language, include_studied: bool = False
) -> Sequence[str]:
    """Search for `count` strings that meet the paper's conditions, and return those found."""
    excluded = set() if include_studied else set(language.study)
    if language == GOLD:
        excluded.update(string for string, _ in paper_strings())
    studied_words = language.studied_words

    def is_wanted(example: Example) -> bool:
        return (
            language.held_out in example.input
            and len(example.output) >= FEWEST_DISCS
            and studied_words.issuperset(example.input)
            and " ".join(example.input) not in excluded
        )

    rng = Random(f"strings {seed}")
    max_draws = None if include_studied else _most_draws(count, language.grammar)
    examples = sample_examples(rng, language.grammar, longest=LONGEST, max_draws=max_draws)
    wanted = filter(is_wanted, islice(examples, MOST_EXAMPLES))
    strings = []
    with suppress(InputError):  # the language has no more
        for example in islice(wanted, count):
            strings.append(" ".join(example.input))
    return strings


def _most_draws(count: int, grammar: Grammar) -> int:
    """Bound the search by its work and not by a clock, so that all machines find the same."""
    draws = DRAWS_PER_STRING * max(count, LEVEL_STRINGS)
    size = sum(len(rule.left) + len(rule.template) for rule in grammar.rules)
    return draws * SMALL_GRAMMAR // max(size, SMALL_GRAMMAR)

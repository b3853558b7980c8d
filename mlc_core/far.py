"""The far test: many languages from the prior, each asked for something that training never shows.

Three of its six tests ask long queries after ordinary study examples. The other three have a word
that repeats its argument 1, 9 or 12 times, where training has only 2 to 8.

Stored task files name these episodes by their seed, so the order of the random draws must stay.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from random import Random
from typing import NamedTuple

from mlc_core.errors import counted
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import Grammar, Rule, Symbols
from mlc_core.language.prior import Prior, sample_episode, sample_examples, sample_grammar
from mlc_core.probes import Case


class Limits(NamedTuple):
    """The fewest and the most words of a query, and the most discs of its answer."""

    shortest: int
    longest: int
    discs: int


LENGTHS = {
    "6 to 8 words": Limits(6, 8, discs=8),
    "9 to 12 words": Limits(9, 12, discs=20),
    "13 to 16 words": Limits(13, 16, discs=30),
}
REPEATS = {"1 repeat": 1, "9 repeats": 9, "12 repeats": 12}
TESTS = (*LENGTHS, *REPEATS)
QUERIES = 5  # in an episode, at most
TRIES = 100  # at a usable language, and at a language's long queries
TRIES_PER_WEIGHT = 12  # after each such run of tries, concatenation gets one more unit of weight
# In the tests of repeats:
SHOWN = 2  # study examples that use the repeating word
MOST_WORDS = 6  # in an example
OTHER_DISCS = 7  # in an answer, beyond the repeats
CANDIDATES = 60  # examples drawn, from which the study examples and queries are picked


def far_probe(episodes: int = 100, seed: int = 0) -> list[Case]:
    """Make the far test, which asks long queries and new numbers of repeats in many languages.

    Parameters
    ----------
    episodes : int
        The number of languages in each of the six tests. If you raise this number, you get the
        same languages as before, and some new ones.
    seed : int
        Chooses the languages.

    Returns
    -------
    list of Case
        The episodes, which add the column `test` to the trials. It is "6 to 8 words",
        "9 to 12 words", "13 to 16 words", "1 repeat", "9 repeats" or "12 repeats".
    """
    numbers = range(counted(episodes, "episodes"))
    return [Case(_episode(test, seed, n), {"test": test}) for test in TESTS for n in numbers]


@lru_cache(maxsize=2**11, typed=True)  # they are slow to draw, and every card asks for them
def _episode(test: str, seed: int, number: int) -> Episode:
    rng = Random(f"far {test} {seed} {number}")
    for _ in range(TRIES):
        if test in LENGTHS:
            episode = _with_long_queries(rng, LENGTHS[test])
        else:
            episode = _with_repeats(rng, REPEATS[test])
        if episode.queries and len(episode.study) == Prior.study_size:
            return episode
    raise RuntimeError(f"none of {TRIES} languages has a query for {test!r}")


def _with_long_queries(rng: Random, limits: Limits) -> Episode:
    """Draw an ordinary episode, and replace its queries with distinct long ones."""
    episode = sample_episode(rng)
    assert episode.grammar
    queries: list[Example] = []
    for query in long_queries(rng, episode.grammar, *limits):
        if query not in episode.study and query not in queries:
            queries.append(query)
        if len(queries) == QUERIES:
            break
    return replace(episode, queries=tuple(queries))


def long_queries(
    rng: Random, grammar: Grammar, shortest: int, longest: int, discs: int, tries: int = TRIES
) -> Iterator[Example]:
    """Yield examples within the limits that use a function word, from so many tries in all."""
    for tried in range(tries):
        # Where the rules keep making answers too long, concatenation is drawn ever more often.
        concatenation_weight = 1 + tried // TRIES_PER_WEIGHT
        length = rng.randint(shortest, longest)
        words = _string_of_length(rng, grammar, length, concatenation_weight)
        colours = grammar.meaning(words)
        has_function_word = any(word not in grammar.colour_of for word in words)
        if colours and len(colours) <= discs and has_function_word:
            yield Example(words, colours)


def _string_of_length(
    rng: Random, grammar: Grammar, length: int, concatenation_weight: int
) -> Symbols:
    """Draw a string of exactly this length: choose a rule that fits, and draw its arguments."""
    if length == 1:
        word, _ = rng.choice(grammar.content)
        return (word,)
    # Each option is a function word, or none for concatenation, and its arguments' lengths.
    options: list[tuple[Symbols, list[int]]] = [((), [1, length - 1])] * concatenation_weight
    for rule in grammar.rules:
        sizes = _argument_lengths(rng, rule.kinds, room=length - 1)
        if sum(sizes) == length - 1 and min(sizes) > 0:
            options.append(((rule.word,), sizes))
    function_word, sizes = rng.choice(options)
    first, *others = [_string_of_length(rng, grammar, n, concatenation_weight) for n in sizes]
    return first + function_word + sum(others, ())


def _argument_lengths(rng: Random, kinds: str, room: int) -> list[int]:
    """Give each u one word, and the x's the rest of the room. The result may not fill it."""
    cut = rng.randint(1, max(1, room - 1))
    lengths = {
        "u": [1],
        "x": [room],
        "uu": [1, 1],
        "ux": [1, room - 1],
        "xu": [room - 1, 1],
        "xx": [cut, room - cut],
    }
    return lengths[kinds]


def _with_repeats(rng: Random, repeats: int) -> Episode:
    """Draw a language with a repeating word, which two study examples show and every query uses."""
    grammar = sample_grammar(rng)
    word = rng.choice(grammar.rules).word
    repeating = Rule(word, rng.choice("ux"), (0,) * repeats)
    rules = tuple(repeating if rule.word == word else rule for rule in grammar.rules)
    grammar = replace(grammar, rules=rules)

    study = [Example([name, word], [colour] * repeats) for name, colour in grammar.content[:SHOWN]]
    queries: list[Example] = []
    examples = sample_examples(rng, grammar, longest=MOST_WORDS, discs=repeats + OTHER_DISCS)
    for example in islice(examples, CANDIDATES):
        if word in example.input and example not in study:
            queries.append(example)
        elif word not in example.input and len(example.output) <= Prior.longest_output:
            study.append(example)
        if len(study) >= Prior.study_size and len(queries) >= QUERIES:
            break
    study = study[: Prior.study_size]
    rng.shuffle(study)
    return Episode(study, queries[:QUERIES], grammar)

"""The far test: many languages from the prior, each asked for what the prior never shows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from random import Random

from mlc_core.errors import counted
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import Grammar, Rule, Symbols
from mlc_core.language.prior import Prior, sample_episode, sample_examples, sample_grammar
from mlc_core.probes import Case

# The fewest words of a query, the most, and the most discs of its answer.
LENGTHS = {"6 to 8 words": (6, 8, 8), "9 to 12 words": (9, 12, 20), "13 to 16 words": (13, 16, 30)}
REPEATS = {"1 repeat": 1, "9 repeats": 9, "12 repeats": 12}
TESTS = (*LENGTHS, *REPEATS)
QUERIES, TRIES = 5, 100


def far_probe(episodes: int = 100, seed: int = 0) -> list[Case]:
    """`episodes` languages for each `test`. A smaller number gives the first of the same ones."""
    numbers = range(counted(episodes, "episodes"))
    return [Case(_episode(test, seed, n), {"test": test}) for test in TESTS for n in numbers]


@lru_cache(maxsize=2**11, typed=True)  # they are slow to draw, and every card asks for them
def _episode(test: str, seed: int, number: int) -> Episode:
    rng = Random(f"far {test} {seed} {number}")
    for _ in range(TRIES):
        episode = _long(rng, *LENGTHS[test]) if test in LENGTHS else _repeating(rng, REPEATS[test])
        if episode.queries and len(episode.study) == Prior.study_size:
            return episode
    raise RuntimeError(f"none of {TRIES} languages has a query for {test!r}")


def _long(rng: Random, shortest: int, longest: int, discs: int) -> Episode:
    """Ordinary study examples, and long queries that all differ."""
    episode = sample_episode(rng)
    assert episode.grammar
    queries: list[Example] = []
    for query in long_queries(rng, episode.grammar, shortest, longest, discs):
        if query not in (*episode.study, *queries):
            queries.append(query)
        if len(queries) == QUERIES:
            break
    return replace(episode, queries=tuple(queries))


def long_queries(
    rng: Random, grammar: Grammar, shortest: int, longest: int, discs: int, tries: int = TRIES
) -> Iterator[Example]:
    """Each has a function word, and an answer of at most so many discs."""
    for tried in range(tries):
        # Where rules keep making answers too long, concatenation is drawn ever more often.
        words = string_of(rng, grammar, rng.randint(shortest, longest), 1 + tried // 12)
        colours = grammar.meaning(words)
        if colours and len(colours) <= discs and set(words) - set(grammar.colour_of):
            yield Example(words, colours)


def string_of(rng: Random, grammar: Grammar, length: int, plain: int) -> Symbols:
    """So many words, by productions that have room. Concatenation counts `plain` times."""
    if length == 1:
        return (rng.choice(grammar.content)[0],)
    options: list[tuple[Symbols, list[int]]] = [((), [1, length - 1])] * plain
    for rule in grammar.rules:
        room = length - 1
        left = {"u": 1, "x": room, "xu": room - 1, "xx": rng.randint(1, max(1, room - 1))}
        sizes = [first := left.get(rule.kinds, 1), room - first][: len(rule.kinds)]
        if sum(sizes) == room and min(sizes) > 0 and (rule.kinds != "uu" or room == 2):
            options.append(((rule.word,), sizes))
    word, sizes = rng.choice(options)
    before, *after = (string_of(rng, grammar, size, plain) for size in sizes)
    return before + word + sum(after, ())


def _repeating(rng: Random, repeats: int) -> Episode:
    """One word repeats its argument. Just two study examples show it, and every query uses it."""
    grammar = sample_grammar(rng)
    word = rng.choice(grammar.rules).word
    new = Rule(word, rng.choice("ux"), (0,) * repeats)
    grammar = replace(grammar, rules=tuple(new if r.word == word else r for r in grammar.rules))
    study = [Example((name, word), (colour,) * repeats) for name, colour in grammar.content[:2]]
    queries: list[Example] = []
    for example in islice(sample_examples(rng, grammar, 1, 6, repeats + 7), 60):
        if word in example.input and example not in study:
            queries.append(example)
        elif word not in example.input and len(example.output) <= Prior.longest_output:
            study.append(example)
        if len(study) >= Prior.study_size and len(queries) >= QUERIES:
            break
    study = study[: Prior.study_size]
    rng.shuffle(study)
    return Episode(tuple(study), tuple(queries[:QUERIES]), grammar)

"""The targets of Lake and Baroni's headline model: mostly right, with people's kinds of error."""

from contextlib import suppress
from dataclasses import replace
from random import Random

from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import COLOURS, Symbols, TooLong

BIASED = 0.2  # of the new queries
NOISE = 0.01  # of their discs


def with_biases(rng: Random, query: Example, episode: Episode, longest: int) -> Example:
    """The query with its training target. A copy of a study example stays right."""
    if query in episode.study:
        return query
    output = query.output
    if rng.random() < BIASED:
        if rng.random() < 0.5:
            output = _one_to_one(rng, query, episode)
        else:
            output = _with_arguments_exchanged(rng, query, episode, longest)
    return with_noise(rng, replace(query, output=output))


def with_noise(rng: Random, query: Example) -> Example:
    noisy = (rng.choice(COLOURS) if rng.random() < NOISE else colour for colour in query.output)
    return replace(query, output=tuple(noisy))


def _one_to_one(rng: Random, query: Example, episode: Episode) -> Symbols:
    alone = {e.input[0]: e.output[0] for e in episode.study if len(e.input) == 1}
    return tuple(alone.get(word) or rng.choice(COLOURS) for word in query.input)


def _with_arguments_exchanged(
    rng: Random, query: Example, episode: Episode, longest: int
) -> Symbols:
    assert episode.grammar
    rules = tuple(
        replace(rule, template=tuple(1 - int(argument) for argument in rule.template))
        if len(rule.kinds) == 2 and rng.random() < 0.5
        else rule
        for rule in episode.grammar.rules
    )
    with suppress(TooLong):
        if len(output := replace(episode.grammar, rules=rules).interpret(query.input)) <= longest:
            return output
    return query.output

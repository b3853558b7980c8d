"""The ceiling and the floor: learners that show what a probe's scores mean."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp, log

from mlc_core.language.episodes import Example, Task
from mlc_core.language.grammar import Grammar, Symbols
from mlc_core.learners.induction import fitting_grammars, input_chance, log_prior, meaning

_TINY = 1e-300  # for a string that a grammar reads but would never say


class Lookup:
    """Repeats what it has studied, and says nothing otherwise."""

    def predict(self, tasks: Sequence[Task]) -> list[list[Symbols]]:
        return [[_studied(task.study, query) for query in task.queries] for task in tasks]


class Symbolic:
    """Lets every grammar that fits the study examples vote. Where none has an answer, looks up."""

    def predict(self, tasks: Sequence[Task]) -> list[list[Symbols]]:
        outputs = []
        for task in tasks:
            weights = posterior(task.study)
            ballots = [(query, votes(weights, query)) for query in task.queries]
            outputs.append(
                [max(v, key=v.__getitem__) if v else _studied(task.study, q) for q, v in ballots]
            )
        return outputs


def posterior(study: Sequence[Example]) -> list[tuple[Grammar, float]]:
    """Each fitting grammar, weighed by the prior and by its chance of generating the inputs."""
    grammars = fitting_grammars(study)
    likelihoods: dict[object, float] = {}
    scores = []
    for grammar in grammars:
        outline = grammar.content, frozenset((rule.word, rule.kinds) for rule in grammar.rules)
        if outline not in likelihoods:
            likelihoods[outline] = sum(log(input_chance(grammar, e.input) + _TINY) for e in study)
        scores.append(likelihoods[outline] + sum(map(log_prior, grammar.rules)))
    best = max(scores, default=0.0)
    return [(grammar, exp(score - best)) for grammar, score in zip(grammars, scores, strict=True)]


def votes(weights: Sequence[tuple[Grammar, float]], query: Symbols) -> dict[Symbols, float]:
    """Each answer's share of the vote. That the query was asked at all is evidence too."""
    tally: dict[Symbols, float] = defaultdict(float)
    for grammar, weight in weights:
        if answer := meaning(grammar, query):
            tally[answer] += weight * input_chance(grammar, query) + _TINY
    total = sum(tally.values())
    return {answer: weight / total for answer, weight in tally.items()}


def _studied(study: Sequence[Example], query: Symbols) -> Symbols:
    return next((example.output for example in study if example.input == query), ())

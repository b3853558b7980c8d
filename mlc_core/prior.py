"""The prior over grammars and strings, from which every training episode is drawn."""

from collections.abc import Iterator
from itertools import islice
from random import Random

from mlc_core.episodes import Episode, Example
from mlc_core.errors import InputError
from mlc_core.gold import gold_grammar
from mlc_core.grammar import COLOURS, WORDS, Grammar, Rule, TooLong

MAX_LENGTH = 8
STUDY_SIZE = 14
QUERY_COUNT = 10

_GEOMETRIC = {length: 0.4 ** (length - 2) * 0.6 for length in range(2, 8)} | {8: 0.4**6}
# Weights of the length of a rule's right-hand side: all that the priors differ in.
PRIORS = {
    "geometric": _GEOMETRIC,
    "uniform": dict.fromkeys(_GEOMETRIC, 1.0),
    "no-four": _GEOMETRIC | {4: 0.0},
    "few-four": _GEOMETRIC | {4: _GEOMETRIC[4] / 10},
}
_GOLD_RULES = {(rule.kinds, rule.template) for rule in gold_grammar().rules}


def rule_length_chances(prior: str) -> dict[int, float]:
    if prior not in PRIORS:
        raise InputError(f"unknown prior {prior!r}: choose from {', '.join(PRIORS)}")
    total = sum(PRIORS[prior].values())
    return {length: weight / total for length, weight in PRIORS[prior].items()}


def sample_grammar(rng: Random, prior: str = "geometric") -> Grammar:
    chances = rule_length_chances(prior)
    words = rng.sample(WORDS, 7)
    content = tuple(zip(words[:4], rng.sample(COLOURS, 4), strict=True))
    while True:
        lengths = rng.choices(list(chances), list(chances.values()), k=3)
        rules = tuple(_sample_rule(rng, *pair) for pair in zip(words[4:], lengths, strict=True))
        if {(rule.kinds, rule.template) for rule in rules} != _GOLD_RULES:
            return Grammar(content, rules)


def _sample_rule(rng: Random, word: str, length: int) -> Rule:
    arity = rng.choice((1, 2))
    template = [*range(arity), *rng.choices(range(arity), k=length - arity)]
    rng.shuffle(template)
    return Rule(word, "".join(rng.choices("ux", k=arity)), tuple(template))


def sample_examples(
    rng: Random, grammar: Grammar, shortest: int = 1, longest: int = MAX_LENGTH
) -> Iterator[Example]:
    """Distinct examples without end: at least `shortest` words, at most `longest` on each side."""
    content, colour_of, random = (
        [word for word, _ in grammar.content],
        grammar.colour_of,
        rng.random,
    )
    # What X can become, reversed for the stack. None stands for X, and "" for a content word.
    slot = {"u": "", "x": None}
    sides = [[slot[r.kinds[0]], r.word, *(slot[k] for k in r.kinds[1:])] for r in grammar.rules]
    expansions = [side[::-1] for side in [[slot["u"]], *sides, ["", None]]]
    # The fewest discs that a word adds. With long rules, this spares most strings their parse.
    least = dict.fromkeys(content, 1) | {
        rule.word: len(rule.template) - len(rule.kinds) for rule in grammar.rules
    }
    seen = set()
    while True:
        stack: list[str | None] = [None]
        drawn: list[str] = []
        while stack:
            symbol = stack.pop()
            if symbol is not None:
                drawn.append(symbol or content[int(random() * len(content))])
                continue
            stack += expansions[int(random() * len(expansions))]
            if len(stack) + len(drawn) > longest:
                break
        if stack or len(drawn) < shortest or sum(map(least.__getitem__, drawn)) > longest:
            continue
        if (words := tuple(drawn)) in seen:
            continue
        seen.add(words)
        try:
            sources = grammar.sources(words)
        except TooLong:
            continue
        if 0 < len(sources) <= longest:
            yield Example(words, tuple([colour_of[words[at]] for at in sources]))


def sample_strings(rng: Random, grammar: Grammar) -> list[Example]:
    """An episode's examples, before they are split into study examples and queries."""
    examples = list(islice(sample_examples(rng, grammar), STUDY_SIZE + QUERY_COUNT))
    rng.shuffle(examples)  # short strings tend to be drawn first
    return examples


def sample_episode(rng: Random, prior: str = "geometric") -> Episode:
    grammar = sample_grammar(rng, prior)
    examples = sample_strings(rng, grammar)
    return Episode(tuple(examples[:STUDY_SIZE]), tuple(examples[STUDY_SIZE:]), grammar)


def validation_episodes(count: int, prior: str = "geometric", seed: int = 0) -> list[Episode]:
    """Episodes from a stream of their own, which no training run draws from."""
    rng = Random(f"validation {seed}")
    return [sample_episode(rng, prior) for _ in range(count)]

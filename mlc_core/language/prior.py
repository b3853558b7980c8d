"""The prior over grammars and strings, from which every training episode is drawn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from math import floor, inf
from random import Random

from mlc_core.errors import InputError
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.gold import GOLD
from mlc_core.language.grammar import COLOURS, CONCATENATION, WORDS, Grammar, Rule, Symbols

MAX_MISSES = 200_000  # draws in a row that a sampler may reject


def _geometric(longest: int) -> dict[int, float]:
    shorter = {length: 0.4 ** (length - 2) * 0.6 for length in range(2, longest)}
    return shorter | {longest: 0.4 ** (longest - 2)}


_GEOMETRIC = _geometric(8)
_GOLD_RULES = {(rule.kinds, rule.template) for rule in GOLD.grammar.rules}


@dataclass(frozen=True)
class Prior:
    """By default, Lake and Baroni's. Wherever one is taken, so is a name from PRIORS."""

    rule_lengths: Mapping[int, float] = field(default_factory=_GEOMETRIC.copy)  # weights
    longest_input: int = 8
    longest_output: int = 8
    study_size: int = 14
    query_count: int = 10

    def __post_init__(self) -> None:
        if self.rule_lengths == _GEOMETRIC and self.longest_output < max(_GEOMETRIC):
            object.__setattr__(self, "rule_lengths", _geometric(self.longest_output))
        weights = self.rule_lengths
        if not 0 < sum(weights.values()) < inf or min(weights.values()) < 0:
            raise InputError("the weights of rule lengths are from 0 up, and not all 0")
        if not all(1 <= length <= self.longest_output for length in weights if weights[length]):
            raise InputError(f"a rule's length is from 1 to longest_output, {self.longest_output}")
        # Any grammar has these: the rows of content words, and four strings for each rule.
        longest = min(self.longest_input, self.longest_output)
        strings = sum(4**words for words in range(1, longest + 1)) + 12 * (self.longest_input > 2)
        if not 0 < self.study_size < self.study_size + self.query_count <= strings:
            raise InputError(
                f"study_size and query_count are from 1 up, and {strings} together at most:"
                " a grammar may have no more strings within longest_input and longest_output"
            )


PRIORS = {
    "geometric": Prior(),
    "uniform": Prior(dict.fromkeys(_GEOMETRIC, 1.0)),
    "no-four": Prior(_GEOMETRIC | {4: 0.0}),
    "few-four": Prior(_GEOMETRIC | {4: _GEOMETRIC[4] / 180}),  # the paper's rate
    "few-four-tenth": Prior(_GEOMETRIC | {4: _GEOMETRIC[4] / 10}),
}


def as_prior(prior: Prior | str) -> Prior:
    if isinstance(prior, Prior):
        return prior
    if prior not in PRIORS:
        raise InputError(f"unknown prior {prior!r}: choose from {', '.join(PRIORS)}")
    return PRIORS[prior]


def rule_length_chances(prior: Prior | str) -> dict[int, float]:
    weights = as_prior(prior).rule_lengths
    total = sum(weights.values())
    return {length: weight / total for length, weight in weights.items()}


def sample_grammar(rng: Random, prior: Prior | str = "geometric") -> Grammar:
    chances = rule_length_chances(prior)
    words = rng.sample(WORDS, 7)
    content = tuple(zip(words[:4], rng.sample(COLOURS, 4), strict=True))
    for _ in range(MAX_MISSES):
        lengths = rng.choices(list(chances), list(chances.values()), k=3)
        rules = tuple(sample_rule(rng, *pair) for pair in zip(words[4:], lengths, strict=True))
        if {(rule.kinds, rule.template) for rule in rules} != _GOLD_RULES:
            return Grammar(content, rules)
    raise InputError("the prior yields only the gold grammar, which is held out")


def sample_rule(rng: Random, word: str, length: int) -> Rule:
    arity = rng.choice((1, 2)) if length > 1 else 1
    template = [*range(arity), *rng.choices(range(arity), k=length - arity)]
    rng.shuffle(template)
    return Rule(word, "".join(rng.choices("ux", k=arity)), tuple(template))


def sample_examples(
    rng: Random,
    grammar: Grammar,
    shortest: int = 1,
    longest: int = Prior.longest_input,
    discs: int | None = None,
) -> Iterator[Example]:
    """Distinct examples, while any can be found. `discs` limits the output, or `longest` does."""
    discs = discs or longest
    lexicon, random, least = grammar.lexicon or grammar.words, rng.random, _fewest_discs(grammar)
    # What X can become, reversed for the stack. None stands for X, and "" for a lone word.
    slot = {"u": "", "x": None}
    rules = (*grammar.rules, CONCATENATION) if grammar.concatenates else grammar.rules
    sides = [[s if isinstance(s, str) else slot[r.kinds[s]] for s in r.left] for r in rules]
    expansions = [[slot["u"]], *(side[::-1] for side in sides if len(side) > 1)]
    seen: set[Symbols] = set()
    misses, ways, choices = 0, float(len(expansions)), float(len(lexicon))  # floats are quicker
    while (misses := misses + 1) < MAX_MISSES:
        stack: list[str | None] = [None]
        drawn: list[str] = []
        size = 1
        while stack:
            if (symbol := stack.pop()) is not None:
                drawn.append(symbol or lexicon[floor(random() * choices)])
                continue
            stack += (side := expansions[floor(random() * ways)])
            if (size := size + len(side) - 1) > longest:
                break
        if stack or size < shortest or (words := tuple(drawn)) in seen:
            continue
        if sum(map(least.__getitem__, words)) > discs:
            continue
        seen.add(words)
        if (colours := grammar.meaning(words)) and len(colours) <= discs:
            misses = 0
            yield Example(words, colours)
    raise InputError(f"too few strings have {shortest} to {longest} words and up to {discs} discs")


def _fewest_discs(grammar: Grammar) -> dict[str, int]:
    """The fewest that each word adds, if none is dropped. It spares most strings their parse."""
    least = dict.fromkeys(grammar.colour_of, 1)
    for rule in grammar.rules:
        for word in (words := rule.words):
            share = (len(rule.template) - len(rule.kinds)) // len(words)
            least[word] = min(share, least.get(word, share))
    return least


def sample_strings(rng: Random, grammar: Grammar, prior: Prior) -> list[Example]:
    """An episode's examples, before they are split into study examples and queries."""
    drawn = sample_examples(rng, grammar, 1, prior.longest_input, prior.longest_output)
    examples = list(islice(drawn, prior.study_size + prior.query_count))
    rng.shuffle(examples)  # short strings tend to be drawn first
    return examples


def sample_episode(rng: Random, prior: Prior | str = "geometric") -> Episode:
    prior = as_prior(prior)
    grammar = sample_grammar(rng, prior)
    examples = tuple(sample_strings(rng, grammar, prior))
    return Episode(examples[: prior.study_size], examples[prior.study_size :], grammar)


def validation_episodes(
    count: int, prior: Prior | str = "geometric", seed: int = 0
) -> list[Episode]:
    """Episodes from a stream of their own, which no training run draws from."""
    rng = Random(f"validation {seed}")
    return [sample_episode(rng, prior) for _ in range(count)]

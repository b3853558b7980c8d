"""The prior: the distribution from which every training episode is drawn.

An episode is a small language to learn. It has study examples, which each pair a string of words
with a row of coloured discs, and queries, whose discs the learner must give. `sample_episode` draws
one in three steps.

1. `sample_grammar` draws the language. Four content words each mean one disc, as in `dax -> RED`.
   Three function words each have a rule, such as `x1 fep u1 -> [u1] [x1] [u1]`. The rule's
   left side shows where its arguments stand: a `u` is one word, and an `x` is one or more. Its
   output, or template, says in which order to write the arguments' discs. So if lug is BLUE,
   `dax fep lug` means BLUE RED BLUE. Every grammar also has the rule `u1 x1 -> [u1] [x1]`, or
   concatenation: parts that stand side by side are written in order.
2. `sample_examples` builds random strings from the rules' left sides, and asks the grammar what
   they mean. It rejects a string that it has already drawn, or that has too many words or discs.
   The grammar reads a string by the first of its rules that fits, however the string was built.
3. The first 24 examples are shuffled. Then 14 become the study examples, and 10 the queries.

The trained networks are tested on one fixed grammar, the gold grammar. No grammar with its three
rules is ever drawn, whatever the words.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from itertools import islice
from math import floor, inf
from random import Random

from mlc_core.errors import InputError
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.gold import GOLD
from mlc_core.language.grammar import COLOURS, CONCATENATION, WORDS, Grammar, Rule, Symbols

CONTENT_WORDS = 4
FUNCTION_WORDS = 3
STOPPING = 0.6  # the probability that a rule's output ends, at each length from 2 up
MAX_MISSES = 200_000  # draws in a row that a sampler may reject before it reports a failure


def _geometric(longest: int) -> dict[int, float]:
    """Return the probability of each length of a rule's output, from 2 to `longest`."""
    probabilities = {}
    for length in range(2, longest):
        reaches_it = (1 - STOPPING) ** (length - 2)
        probabilities[length] = reaches_it * STOPPING
    probabilities[longest] = (1 - STOPPING) ** (longest - 2)  # all that get this far stop here
    return probabilities


_GEOMETRIC = _geometric(8)


@dataclass(frozen=True)
class Prior:
    """A distribution over episodes. The defaults are Lake and Baroni's.

    Wherever a function takes a prior, you can give one of these names instead:

    - "geometric": the default.
    - "uniform": rules of length 2 to 8 are equally likely.
    - "no-four": no rule has length 4.
    - "few-four": rules of length 4 are 180 times rarer than usual.
    - "few-four-tenth": rules of length 4 are 10 times rarer than usual.

    Parameters
    ----------
    rule_lengths : dict of int to float
        How common each length of rule is. A rule's length is the number of items on its right
        side. By default, 60% of rules have length 2, and 24% have length 3. Longer rules get
        steadily rarer, down to 0.4% at length 8, which is the longest.
    longest_input : int
        The most words in an example.
    longest_output : int
        The most discs in an example.
    study_size : int
        The number of study examples in an episode.
    query_count : int
        The number of queries in an episode.

    Examples
    --------
    >>> short = Prior(rule_lengths={2: 1, 3: 1}, study_size=8)
    >>> len(sample_episode(Random(0), short).study)
    8
    """

    rule_lengths: Mapping[int, float] = field(default_factory=_GEOMETRIC.copy)
    longest_input: int = 8
    longest_output: int = 8
    study_size: int = 14
    query_count: int = 10

    def __post_init__(self) -> None:
        # If only `longest_output` was lowered, the default rules are shortened to fit it.
        if self.rule_lengths == _GEOMETRIC and self.longest_output < max(_GEOMETRIC):
            object.__setattr__(self, "rule_lengths", _geometric(self.longest_output))
        weights = self.rule_lengths.values()
        if not 0 < sum(weights) < inf or min(weights) < 0:
            raise InputError("the weights of rule lengths are from 0 up, and not all 0")
        lengths = [length for length, weight in self.rule_lengths.items() if weight]
        if min(lengths) < 1 or max(lengths) > self.longest_output:
            raise InputError(f"a rule's length is from 1 to longest_output, {self.longest_output}")
        strings = self._strings_in_every_grammar()
        if not 0 < self.study_size < self.study_size + self.query_count <= strings:
            raise InputError(
                f"study_size and query_count are from 1 up, and {strings} together at most:"
                " a grammar may have no more strings within longest_input and longest_output"
            )

    def _strings_in_every_grammar(self) -> int:
        """Count strings that every grammar has: rows of content words, and simple uses of rules."""
        longest = min(self.longest_input, self.longest_output)
        lengths = range(1, longest + 1)
        rows = sum(CONTENT_WORDS**length for length in lengths)
        has_room_for_a_rule = self.longest_input > 2
        return rows + (FUNCTION_WORDS * CONTENT_WORDS if has_room_for_a_rule else 0)


PRIORS = {
    "geometric": Prior(),
    "uniform": Prior(dict.fromkeys(_GEOMETRIC, 1.0)),
    "no-four": Prior(_GEOMETRIC | {4: 0.0}),
    # About as rare as in the "few four" network of Goodale and Mascarenhas's Figure 4.
    "few-four": Prior(_GEOMETRIC | {4: _GEOMETRIC[4] / 180}),
    "few-four-tenth": Prior(_GEOMETRIC | {4: _GEOMETRIC[4] / 10}),
}


def as_prior(prior: Prior | str) -> Prior:
    """Return the prior itself, or the one that has this name."""
    if isinstance(prior, Prior):
        return prior
    if prior not in PRIORS:
        raise InputError(f"unknown prior {prior!r}: choose from {', '.join(PRIORS)}")
    return PRIORS[prior]


def rule_length_chances(prior: Prior | str) -> dict[int, float]:
    """Return the probability of each length of a rule's output."""
    weights = as_prior(prior).rule_lengths
    total = sum(weights.values())
    return {length: weight / total for length, weight in weights.items()}


def sample_episode(rng: Random, prior: Prior | str = "geometric") -> Episode:
    """Draw a language, with study examples and queries in it. It is never the gold language.

    Parameters
    ----------
    rng : random.Random
        The source of randomness.
    prior : Prior or str
        The distribution to draw from, or its name.

    Returns
    -------
    Episode
        An episode in which no query is also a study example.

    Examples
    --------
    >>> sample_episode(Random(0))
    <Episode: 14 study examples, 10 queries, and a grammar>
    """
    prior = as_prior(prior)
    grammar = sample_grammar(rng, prior)
    examples = tuple(sample_strings(rng, grammar, prior))
    return Episode(examples[: prior.study_size], examples[prior.study_size :], grammar)


def validation_episodes(
    count: int, prior: Prior | str = "geometric", seed: int = 0
) -> list[Episode]:
    """Draw episodes from a random stream of their own, which no training run uses."""
    rng = Random(f"validation {seed}")
    return [sample_episode(rng, prior) for _ in range(count)]


def sample_grammar(rng: Random, prior: Prior | str = "geometric") -> Grammar:
    """Draw four content words with their colours, and three function words with their rules."""
    probabilities = rule_length_chances(prior)
    words = rng.sample(WORDS, CONTENT_WORDS + FUNCTION_WORDS)
    colours = rng.sample(COLOURS, CONTENT_WORDS)
    content = tuple(zip(words[:CONTENT_WORDS], colours, strict=True))
    function_words = words[CONTENT_WORDS:]
    for _ in range(MAX_MISSES):
        lengths = rng.choices(list(probabilities), list(probabilities.values()), k=FUNCTION_WORDS)
        pairs = zip(function_words, lengths, strict=True)
        grammar = Grammar(content, tuple(sample_rule(rng, word, length) for word, length in pairs))
        if not is_held_out(grammar):
            return grammar
    raise InputError("the prior yields only the gold grammar, which is held out")


def sample_rule(rng: Random, word: str, length: int) -> Rule:
    """Draw a rule of one or two arguments, whose output has `length` symbols and uses them all.

    The word follows its first argument. The template numbers the arguments from 0, so (1, 0, 1)
    writes the second, the first, and the second again.
    """
    arity = rng.choice((1, 2)) if length > 1 else 1
    arguments = range(arity)
    # Each argument once, and random ones in the places that remain: [0, 1, 1], say.
    template = [*arguments, *rng.choices(arguments, k=length - arity)]
    rng.shuffle(template)
    kinds = "".join(rng.choices("ux", k=arity))  # whether each argument is one word or a phrase
    return Rule(word, kinds, tuple(template))


def is_held_out(grammar: Grammar, any_repeats: bool = False) -> bool:
    """Say whether a grammar must be kept out of training, because the tests use it.

    That is so if it has all three rules of the gold grammar, under any words and in any order,
    whatever else it has. One of those rules writes a word three times. With `any_repeats`, it
    counts as the same rule at any number of repeats, since one test asks for them all.
    """
    shapes = {_shape(rule, any_repeats) for rule in grammar.rules}
    return shapes >= _gold_shapes(any_repeats)


@cache
def _gold_shapes(any_repeats: bool) -> set[tuple[object, ...]]:
    return {_shape(rule, any_repeats) for rule in GOLD.grammar.rules}


def _shape(rule: Rule, any_repeats: bool) -> tuple[object, ...]:
    """Describe a rule without naming its word."""
    only_repeats = any_repeats and rule.kinds == "u" and set(rule.template) == {0}
    return len(rule.words), rule.places, rule.kinds, "repeats" if only_repeats else rule.template


def sample_strings(rng: Random, grammar: Grammar, prior: Prior) -> list[Example]:
    """Draw an episode's examples, before they are split into study examples and queries."""
    drawn = sample_examples(rng, grammar, 1, prior.longest_input, prior.longest_output)
    examples = list(islice(drawn, prior.study_size + prior.query_count))
    rng.shuffle(examples)  # short strings tend to be drawn first
    return examples


def sample_examples(
    rng: Random,
    grammar: Grammar,
    shortest: int = 1,
    longest: int = Prior.longest_input,
    discs: int | None = None,
    max_draws: int | None = None,
) -> Iterator[Example]:
    """Yield distinct examples of a grammar, by rejection sampling.

    A string is drawn at random, and kept if it is new, has `shortest` to `longest` words, and
    means from one to `discs` discs. By default, `discs` is the same as `longest`.

    With `max_draws`, the sampler draws that many strings in all, kept or not, and then ends
    quietly. Without it, the sampler raises InputError once the grammar seems to have no more.
    """
    discs = discs or longest
    fewest_discs_of = _fewest_discs(grammar).__getitem__
    seen: set[Symbols] = set()
    misses = 0
    for words in islice(_random_strings(rng, grammar, longest), max_draws):
        misses += 1
        if words is not None and len(words) >= shortest and words not in seen:
            seen.add(words)
            # This lower bound is far quicker than `meaning`, and rules out most strings.
            might_fit = sum(map(fewest_discs_of, words)) <= discs
            colours = grammar.meaning(words) if might_fit else None
            if colours and len(colours) <= discs:
                misses = 0
                yield Example(words, colours)
        if misses == MAX_MISSES and max_draws is None:
            raise InputError(
                f"too few strings have {shortest} to {longest} words and up to {discs} discs"
            )


class _Blank(Enum):
    """A part of a string that has yet to be chosen: a nonterminal symbol."""

    WORD = "u"  # becomes one content word
    PHRASE = "x"  # becomes one or more words


def _random_strings(rng: Random, grammar: Grammar, longest: int) -> Iterator[Symbols | None]:
    """Yield random strings for ever, and None for each one that grew past `longest` words.

    The rules' left sides are used as a context-free grammar. A string starts as one PHRASE, and
    its leftmost blank is filled until none is left. A PHRASE becomes a WORD or the left side of
    a rule, each equally likely. With the left sides `x1 fep` and `u1 x1` (two parts side by
    side, which every grammar of the prior allows), one draw might be:

        PHRASE  ->  PHRASE fep  ->  WORD PHRASE fep  ->  dax PHRASE fep
                ->  dax WORD fep  ->  dax lug fep
    """
    content_words = grammar.lexicon or grammar.words  # a user's grammar may have none
    # What remains to be written is a stack with its leftmost symbol on top, so these are reversed.
    # Each comes with how much longer it makes the string.
    expansions = [(symbols[::-1], len(symbols) - 1) for symbols in _phrase_expansions(grammar)]
    # Training spends much of its time in this loop, so everything is looked up beforehand, and
    # `floor(random() * n)` stands in for the slower `rng.randrange(n)`.
    random = rng.random
    phrase = _Blank.PHRASE
    word = _Blank.WORD
    expansion_count = float(len(expansions))
    word_count = float(len(content_words))
    while True:
        written: list[str] = []
        remaining: list[str | _Blank] = [phrase]
        length = 1  # of `written` and `remaining` together. It never shrinks
        while remaining:
            symbol = remaining.pop()
            if symbol is phrase:
                expansion, growth = expansions[floor(random() * expansion_count)]
                length += growth
                if length > longest:
                    yield None
                    break
                remaining += expansion
            elif symbol is word:
                written.append(content_words[floor(random() * word_count)])
            else:
                written.append(symbol)  # type: ignore[arg-type]  # neither blank, so a word
        else:  # nothing remains
            yield tuple(written)


def _phrase_expansions(grammar: Grammar) -> list[list[str | _Blank]]:
    """List what a PHRASE can become: one WORD, or a rule's left side with blanks for arguments."""
    rules = (*grammar.rules, CONCATENATION) if grammar.concatenates else grammar.rules
    blank_for = {"u": _Blank.WORD, "x": _Blank.PHRASE}
    expansions: list[list[str | _Blank]] = [[_Blank.WORD]]
    for rule in rules:
        left = rule.left
        if len(left) > 1:  # a rule of one word and no arguments acts as a content word
            expansions.append([s if isinstance(s, str) else blank_for[rule.kinds[s]] for s in left])
    return expansions


def _fewest_discs(grammar: Grammar) -> dict[str, int]:
    """Return the fewest discs that each word adds to an answer, unless a rule drops the word.

    A content word adds one. The rule `u1 fep -> [u1] [u1] [u1]` turns one argument into three
    symbols, so *fep* adds at least two. The prior's rules drop nothing, but a user's may.
    """
    fewest = dict.fromkeys(grammar.colour_of, 1)
    for rule in grammar.rules:
        words = rule.words
        added = len(rule.template) - len(rule.kinds)
        for word in words:
            share = added // len(words)
            fewest[word] = min(share, fewest.get(word, share))
    return fewest

"""Every grammar that fits some study examples, and how likely each one is.

The prior's form is kept, and its restrictions are lifted: any symbols, any number of content and
function words, rules and strings of any length, and the gold grammar too.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from math import comb, log

from mlc_core.language.episodes import Example
from mlc_core.language.grammar import KINDS, Grammar, Rule, Symbols, TooLong

MAX_CANDIDATES = 20_000  # the search keeps no more, so that vague examples can't stall it

_Templates = dict[str, tuple[int, ...]]


def fitting_grammars(study: Sequence[Example]) -> list[Grammar]:
    """With a word for each colour if any such grammar fits, and else with synonyms."""
    for lexicons in _lexicons(study), _lexicons_with_synonyms(study):
        found = (Grammar(c, rules) for c in lexicons for rules in _rule_sets(c, study))
        if grammars := list(islice(found, MAX_CANDIDATES)):
            return grammars
    return []


def rules_used(rules: tuple[Rule, ...], words: Symbols) -> tuple[Rule, ...]:
    return tuple(rule for rule in rules if rule.word in words)


def meaning(grammar: Grammar, words: Symbols) -> Symbols:
    """The interpreter's answer, or nothing. Many candidates share the rules of one string."""
    return _meaning(grammar.content, rules_used(grammar.rules, words), words)


@lru_cache(maxsize=2**16)
def _meaning(
    content: tuple[tuple[str, str], ...], rules: tuple[Rule, ...], words: Symbols
) -> Symbols:
    grammar = Grammar(content, rules)
    try:
        return tuple(grammar.colour_of[words[at]] for at in grammar.sources(words))
    except TooLong:
        return ()


def _lexicons(study: Sequence[Example]) -> Iterator[tuple[tuple[str, str], ...]]:
    """A rule outputs each of its arguments, so a word and its colour occur in the same examples."""
    words = sorted({word for example in study for word in example.input})
    colours = sorted({colour for example in study for colour in example.output})
    candidates = [
        [word for word in words if all((word in e.input) == (colour in e.output) for e in study)]
        for colour in colours
    ]
    first_words = {example.input[0] for example in study}  # a function word never comes first
    for choice in islice(product(*candidates), MAX_CANDIDATES):
        if len(set(choice)) == len(choice) and first_words <= set(choice):
            yield tuple(zip(choice, colours, strict=True))


def _lexicons_with_synonyms(study: Sequence[Example]) -> Iterator[tuple[tuple[str, str], ...]]:
    """A content word's colour is in every example that has the word. "" is a function word's."""
    words = sorted({word for example in study for word in example.input})
    first_words = {example.input[0] for example in study}
    candidates = [
        [""] * (word not in first_words)
        + sorted(set.intersection(*(set(e.output) for e in study if word in e.input)))
        for word in words
    ]
    for choice in islice(product(*candidates), MAX_CANDIDATES):
        content = {word: colour for word, colour in zip(words, choice, strict=True) if colour}
        explained = ({content[w] for w in e.input if w in content} == set(e.output) for e in study)
        if len(set(content.values())) < len(content) and all(explained):
            yield tuple(content.items())


def _rule_sets(
    content: tuple[tuple[str, str], ...], study: Sequence[Example]
) -> list[tuple[Rule, ...]]:
    """Takes the examples in turn, the most telling first, and keeps the rules that still fit."""
    known, waiting = {word for word, _ in content}, list(study)
    candidates: list[tuple[Rule, ...]] = [()]
    while waiting and candidates:
        example = min(
            waiting,
            key=lambda e: (len(set(e.input) - known), -len(set(e.output)) / len(e.input), e.input),
        )
        waiting.remove(example)
        if new := sorted(set(example.input) - known):
            known.update(new)
            longer = (r for rules in candidates for r in _extend(content, rules, new, example))
            candidates = list(islice(longer, MAX_CANDIDATES))
        else:
            candidates = [
                rules
                for rules in candidates
                if _meaning(content, rules_used(rules, example.input), example.input)
                == example.output
            ]
    return candidates


def _extend(
    content: tuple[tuple[str, str], ...], rules: tuple[Rule, ...], new: list[str], example: Example
) -> Iterator[tuple[Rule, ...]]:
    known = {rule.word: rule.template for rule in rules}
    for outline in islice(_outlines(rules, new), MAX_CANDIDATES):
        derivations = _derive(Grammar(content, outline), example, 0, len(example.input), known)
        for output, templates in islice(derivations, MAX_CANDIDATES):
            if output == example.output:
                yield tuple(Rule(r.word, r.kinds, templates[r.word]) for r in outline)


def _outlines(rules: tuple[Rule, ...], new: list[str]) -> Iterator[tuple[Rule, ...]]:
    """Each choice of argument kinds and place in the order for the new words; templates to come."""
    if not new:
        yield rules
        return
    for kinds, at in product(KINDS, range(len(rules) + 1)):
        yield from _outlines((*rules[:at], Rule(new[0], kinds, (0,)), *rules[at:]), new[1:])


def _derive(
    outline: Grammar, example: Example, start: int, end: int, templates: _Templates
) -> Iterator[tuple[Symbols, _Templates]]:
    """What a span of the input may mean, each with the templates that make it so."""
    if end - start == 1:
        if colour := outline.colour_of.get(example.input[start]):
            yield (colour,), templates
        return
    rule, spans = outline.split(example.input, start, end)
    for left, some in _derive(outline, example, *spans[0], templates):
        rights = _derive(outline, example, *spans[1], some) if spans[1:] else [((), some)]
        for right, chosen in rights:
            arguments = (left, right)[: len(spans)]
            if rule and rule.word not in chosen:
                for template, output in _templates(arguments, example.output):
                    yield output, chosen | {rule.word: template}
            else:
                template = chosen[rule.word] if rule else (0, 1)
                output = tuple(colour for at in template for colour in arguments[at])
                if _within(output, example.output):
                    yield output, chosen


def _templates(
    arguments: tuple[Symbols, ...], whole: Symbols
) -> Iterator[tuple[tuple[int, ...], Symbols]]:
    """The right-hand sides that use every argument and give a stretch of the whole output."""
    queue: list[tuple[tuple[int, ...], Symbols]] = [((), ())]
    for template, output in islice(queue, MAX_CANDIDATES):  # it grows as it is read
        if len(set(template)) == len(arguments):
            yield template, output
        for at, argument in enumerate(arguments):
            if _within(output + argument, whole):
                queue.append(((*template, at), output + argument))


def _within(part: Symbols, whole: Symbols) -> bool:
    return any(whole[at : at + len(part)] == part for at in range(len(whole) - len(part) + 1))


def log_prior(rule: Rule) -> float:
    arity, length = len(rule.kinds), len(rule.template)
    # The geometric prior, uncapped. It has no rule of length 1: that is as likely as length 3.
    weight = -arity * log(2) + abs(length - 2) * log(0.4)
    if arity == 2:
        firsts = rule.template.count(0)
        weight += log(comb(length - 2, firsts - 1) / comb(length, firsts)) - (length - 2) * log(2)
    return weight


def input_chance(grammar: Grammar, words: Symbols) -> float:
    """The chance that the grammar generates this string, as `prior.sample_examples` draws them."""
    roles = {word: "" for word, _ in grammar.content} | {r.word: r.kinds for r in grammar.rules}
    if not roles.keys() >= set(words):
        return 0.0
    shape = tuple(roles[word] for word in words)
    return _shape_chance(shape, len(grammar.rules) + 2) / len(grammar.content) ** shape.count("")


@lru_cache(maxsize=2**16)
def _shape_chance(shape: tuple[str, ...], options: int) -> float:
    """Summed over derivations. In a shape, "" is a content word, and kinds a function word."""

    def argument(kind: str, part: tuple[str, ...]) -> float:
        return float(part == ("",)) if kind == "u" or not part else _shape_chance(part, options)

    if shape[0]:
        return 0.0
    total = argument("x", shape[1:]) if shape[1:] else 1.0
    for at, kinds in enumerate(shape):
        left, right = shape[:at], shape[at + 1 :]
        if len(kinds) == 2:
            total += argument(kinds[0], left) * argument(kinds[1], right)
        elif kinds and not right:
            total += argument(kinds, left)
    return total / options

"""Every grammar that fits some study examples, and how likely each one is.

The prior's form is kept, and its restrictions are lifted: any symbols, any number of content and
function words, rules and strings of any length, and the gold grammar too.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, compress, product, repeat
from math import comb, log

from mlc_core.language.episodes import Example
from mlc_core.language.grammar import KINDS, Grammar, Rule, Side, Span, Symbols

MAX_STEPS = 200_000  # of all the search's loops together, so that vague examples can't stall it

_Content = tuple[tuple[str, str], ...]
_Rules = tuple[Rule, ...]
_Templates = dict[str, Side]
_Budget = Iterator[bool]  # `compress` takes a step for each item, and stops when none is left


@lru_cache(maxsize=1)
def fitting_grammars(study: tuple[Example, ...]) -> list[Grammar] | None:
    """With a word for each colour if any such fits, and else with synonyms. None if cut off."""
    budget = repeat(True, MAX_STEPS)
    for synonyms in False, True:
        lexicons = _lexicons(study, synonyms, budget)
        if found := [Grammar(c, r) for c in lexicons for r in _rule_sets(c, study, budget)]:
            break
    return found if any(budget) else None


def outside_family(grammar: Grammar) -> str | None:
    """Names the first rule of a shape that the search leaves out."""
    taken = set(grammar.colour_of)
    for rule in grammar.rules:
        placed = rule.kinds in KINDS and rule.left == (0, rule.word, 1)[: len(rule.kinds) + 1]
        if not placed or set(rule.template) != set(range(len(rule.kinds))) or rule.word in taken:
            return f"the language is outside its family, which has no rule like '{rule}'"
        taken.add(rule.word)
    return None


def meaning(content: _Content, rules: _Rules, words: Symbols) -> Symbols:
    """The interpreter's answer, or nothing. Many candidates share the rules of one string."""
    return _meaning(content, tuple([rule for rule in rules if rule.word in words]), words)


@lru_cache(maxsize=2**16)
def _meaning(content: _Content, rules: _Rules, words: Symbols) -> Symbols:
    return Grammar(content, rules).meaning(words) or ()


def _lexicons(study: Sequence[Example], synonyms: bool, budget: _Budget) -> Iterator[_Content]:
    """A rule outputs each of its arguments, so a colour occurs just where one of its words does."""
    words = sorted({word for example in study for word in example.input})

    def namings(colour: str) -> Iterator[_Content]:
        own = [w for w in words if all(colour in e.output for e in study if w in e.input)]
        for size in range(1, len(own) + 1 if synonyms else 2):
            for group in compress(combinations(own, size), budget):
                if all(set(group) & set(e.input) for e in study if colour in e.output):
                    yield tuple((word, colour) for word in group)

    colours = sorted({colour for example in study for colour in example.output})
    first_words = {example.input[0] for example in study}  # a function word never comes first
    for choice in compress(product(*map(namings, colours)), budget):
        content = sum(choice, ())
        if len(dict(content)) == len(content) and first_words.issubset(dict(content)):
            yield content


def _rule_sets(content: _Content, study: Sequence[Example], budget: _Budget) -> list[_Rules]:
    """Takes the examples in turn, the most telling first, and keeps the rules that still fit."""
    known, waiting = {word for word, _ in content}, list(study)
    candidates: list[_Rules] = [()]
    while waiting and candidates:
        example = min(
            waiting,
            key=lambda e: (len(set(e.input) - known), -len(set(e.output)) / len(e.input), e.input),
        )
        waiting.remove(example)
        if new := sorted(set(example.input) - known):
            known.update(new)
            candidates = [r for c in candidates for r in _extend(content, c, new, example, budget)]
        else:
            kept = compress(candidates, budget)
            candidates = [c for c in kept if meaning(content, c, example.input) == example.output]
    return candidates


def _extend(
    content: _Content, rules: _Rules, new: list[str], example: Example, budget: _Budget
) -> Iterator[_Rules]:
    """Tries each choice of argument kinds, and of place in the order, for the new words."""
    known, outlines = {rule.word: rule.template for rule in rules}, [rules]
    for places, word in enumerate(new, len(rules) + 1):
        choices = compress(product(outlines, KINDS, range(places)), budget)
        outlines = [(*o[:at], Rule(word, k, (0,)), *o[at:]) for o, k, at in choices]
    for outline in outlines:
        grammar = Grammar(content, outline)
        for output, templates in _derive(grammar, example, (0, len(example.input)), known, budget):
            if output == example.output:
                yield tuple(Rule(r.word, r.kinds, templates[r.word]) for r in outline)


def _derive(
    outline: Grammar, example: Example, span: Span, templates: _Templates, budget: _Budget
) -> Iterator[tuple[Symbols, _Templates]]:
    """What a span of the input may mean, each with the templates that make it so."""
    start, end = span
    if end - start == 1:
        if colour := outline.colour_of.get(example.input[start]):
            yield (colour,), templates
        return
    rule, spans = outline.split(example.input, start, end)
    for left, some in _derive(outline, example, spans[0], templates, budget):
        rights = _derive(outline, example, spans[1], some, budget) if spans[1:] else [((), some)]
        for right, chosen in compress(rights, budget):
            arguments = (left, right)[: len(spans)]
            if rule and rule.word not in chosen:
                for template, output in _templates(arguments, example.output, budget):
                    yield output, chosen | {rule.word: template}
            else:
                template = chosen[rule.word] if rule else (0, 1)
                output = tuple(colour for at in template for colour in arguments[int(at)])
                if _within(output, example.output):
                    yield output, chosen


def _templates(
    arguments: tuple[Symbols, ...], whole: Symbols, budget: _Budget
) -> Iterator[tuple[Side, Symbols]]:
    """The right-hand sides that use every argument and give a stretch of the whole output."""
    queue: list[tuple[Side, Symbols]] = [((), ())]
    for template, output in compress(queue, budget):  # it grows as it is read
        if len(set(template)) == len(arguments):
            yield template, output
        for at, argument in enumerate(arguments):
            if _within(output + argument, whole):
                queue.append(((*template, at), output + argument))


def _within(part: Symbols, whole: Symbols) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(whole)} "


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

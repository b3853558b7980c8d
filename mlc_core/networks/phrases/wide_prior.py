"""A prior with more kinds of rule. It was written with the shapes of SCAN's rules in mind."""

from itertools import count, islice
from random import Random

from mlc_core.language.episodes import Episode
from mlc_core.language.grammar import Grammar, Rule
from mlc_core.language.prior import Prior, sample_examples, sample_rule


def wide_grammar(rng: Random, prior: Prior, functions: int) -> Grammar:
    """Each of the prior's words may be changed in several ways, more often in some languages."""
    chance, colours = rng.choice((0.1, 0.25, 0.5)), (f"C{number}" for number in count())
    rules = [Rule(f"w{number}", "", (next(colours),)) for number in range(4)]
    if rng.random() < chance:  # a word of several discs, whose colours may be other words' too
        more = rng.choices([next(colours), f"C{rng.randrange(4)}"], k=rng.randint(1, 2))
        rules[0] = Rule("w0", "", tuple(rng.sample(["C0", *more], 1 + len(more))))
    if rng.random() < chance:
        rules.append(Rule("w4", "", ()))  # one of none
    lengths = prior.rule_lengths
    for number in range(functions):
        rule = sample_rule(rng, f"f{number}", *rng.choices([*lengths], [*lengths.values()]))
        word, kinds, template = rule.word, rule.kinds, [*rule.template]
        if len(kinds) == 2 and rng.random() < chance / 3:  # a dropped argument
            template = [rng.randrange(2)] * (len(template) - 1)
        if rng.random() < chance * (1.2 if len(kinds) == 1 else 0.5):  # a constant
            constant = rng.choice([next(colours)] * 3 + [f"C{rng.randrange(4)}"])
            template = template[: rng.choice((1, None)) if len(kinds) == 1 else None]
            template.insert(rng.randint(0, len(template)), constant)
            if len(kinds) == 1 and rng.random() < 0.5:  # whose argument may be left out
                rules.insert(0, Rule(word, "", (constant,)))
        is_prefix = len(kinds) == 1 and rng.random() < chance
        rules.append(Rule(word, kinds, tuple(template), (0,) if is_prefix else ()))
    joins = any(
        rule.kinds == "xx" and sorted(map(str, rule.template)) == ["0", "1"] for rule in rules
    )
    return Grammar((), tuple(rules), concatenates=not joins or rng.random() < 0.5)


def wide_episode(rng: Random, prior: Prior) -> Episode:
    """With three to six function words, and more study examples for more of them."""
    functions = rng.choice((3, 3, 4, 6))
    size = int(prior.study_size * functions / 3 * rng.choice((1, 1, 1.5)))
    grammar = wide_grammar(rng, prior, functions)
    drawn = sample_examples(rng, grammar, 1, prior.longest_input, prior.longest_output + 2)
    examples = list(islice(drawn, size + prior.query_count))
    rng.shuffle(examples)
    return Episode(tuple(examples[:size]), tuple(examples[size:]), grammar)

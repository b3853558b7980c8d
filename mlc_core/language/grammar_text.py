"""A grammar from its lines, as people type them: `x1 fep u1 -> [u1] RED [x1]`."""

import re
from collections.abc import Collection, Iterable

from mlc_core.errors import InputError, at
from mlc_core.language.grammar import CONCATENATION, VARIABLE, Grammar, Rule
from mlc_core.language.symbols import ARROW, as_word, clean_line, split_symbols


def parse_grammar(text: str) -> Grammar:
    """A rule a line. It concatenates only if it lists `u1 x1 -> [u1] [x1]`."""
    lines = enumerate(map(clean_line, text.splitlines()), 1)
    return grammar_of([(f"line {number}", line) for number, line in lines if line])


def grammar_of(lines: Iterable[tuple[str, str]], colours: Collection[str] = ()) -> Grammar:
    """Each line comes with its place, for messages. `colours` are those of the examples."""
    content: dict[str, str] = {}
    rules: list[Rule] = []
    for place, line in lines:
        with at(place):
            rule = _parse_rule(line, colours)
            is_content = rule.left == (rule.word,) and len(rule.template) == 1
            if not is_content or Grammar((), tuple(rules)).split(rule.words, 0, 1)[0]:
                rules.append(rule)
            elif content.setdefault(rule.word, str(rule.template[0])) != rule.template[0]:
                raise InputError(f"{rule.word!r} already means {content[rule.word]}")
    concatenates = rules[-1:] == [CONCATENATION]
    return Grammar(tuple(content.items()), tuple(rules[: len(rules) - concatenates]), concatenates)


def _parse_rule(line: str, colours: Collection[str]) -> Rule:
    left, *right = ARROW.split(line)
    if len(right) != 1 or not left.strip():
        raise InputError(f"expected a rule, 'left -> right', found {line[:60]!r}")
    outputs = []
    for piece in re.sub("[,;]", " ", right[0]).replace("][", "] [").split():
        (symbol,) = split_symbols(piece)
        outputs.append(symbol.lower() if VARIABLE.fullmatch(symbol.lower()) else symbol.upper())
    return Rule.of([as_word(word, colours) for word in split_symbols(left)], outputs)

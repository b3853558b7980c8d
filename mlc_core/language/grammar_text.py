"""A grammar from its lines, as people type them: `x1 fep u1 -> [u1] RED [x1]`."""

import re
from collections.abc import Collection, Sequence

from mlc_core.errors import InputError, at
from mlc_core.language.grammar import CONCATENATION, VARIABLE, Grammar, Rule
from mlc_core.language.symbols import ARROW, as_word, clean_line, split_symbols


def parse_grammar(text: str) -> Grammar:
    """A rule a line. It concatenates only if it lists `u1 x1 -> [u1] [x1]`."""
    lines = enumerate(map(clean_line, text.splitlines()), 1)
    return grammar_of([(f"line {number}", line) for number, line in lines if line])


def grammar_of(lines: Sequence[tuple[str, str]], colours: Collection[str] = ()) -> Grammar:
    """Each line comes with its place, for messages. `colours` are those of the examples."""
    # A bare u or x may be a word, so it is a variable only in a grammar that puts it in brackets.
    bare = [kind for kind in "ux" if any(f"[{kind}]" in line.lower() for _, line in lines)]
    content: dict[str, str] = {}
    rules: list[Rule] = []
    for place, line in lines:
        with at(place):
            rule = _parse_rule(line, colours, bare)
            is_content = rule.left == (rule.word,) and len(rule.template) == 1
            # Content words are tried first, so one that an earlier rule takes keeps its place.
            if not is_content or any(r.match(rule.words, 0, 1) is not None for r in rules):
                rules.append(rule)
            elif content.setdefault(rule.word, str(rule.template[0])) != rule.template[0]:
                raise InputError(f"{rule.word!r} already means {content[rule.word]}")
    concatenates = rules[-1:] == [CONCATENATION]
    return Grammar(tuple(content.items()), tuple(rules[: len(rules) - concatenates]), concatenates)


def _parse_rule(line: str, colours: Collection[str], bare: Collection[str]) -> Rule:
    left, *right = ARROW.split(re.sub(r"\[ ?(\w+) ?\]", r" [\1] ", line))
    if len(right) != 1 or not left.strip():
        raise InputError(f"expected a rule, 'left -> right', found {line[:60]!r}")

    def word(typed: str) -> str:
        return typed.lower() + "0" if typed.lower() in bare else as_word(typed, colours)

    def output(typed: str) -> str:
        in_brackets, is_colour = f"[{typed}]" in right[0], typed.upper() in colours
        if VARIABLE.fullmatch(word(typed)) and (in_brackets or not is_colour):
            return word(typed)
        if in_brackets and not is_colour and typed != typed.upper():
            raise InputError(f"[{typed}] is no variable: those are named u1, u2, x1, x2 and so on")
        return typed.upper()

    return Rule.of([*map(word, split_symbols(left))], [*map(output, split_symbols(right[0]))])

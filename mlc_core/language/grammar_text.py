"""Reading a grammar from its lines, as people type them: `x1 fep u1 -> [u1] RED [x1]`."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mlc_core.errors import InputError, at
from mlc_core.language.grammar import CONCATENATION, VARIABLE, Grammar, Rule
from mlc_core.language.symbols import (
    ARROW,
    SEPARATOR,
    as_word,
    clean_line,
    split_colours,
    split_words,
)

_IN_BRACKETS = re.compile(rf"\[ ?(\w+) ?\]({SEPARATOR.pattern}?)")  # with the comma after it


class Line(NamedTuple):
    """A line of text, with the place to name in a message about it."""

    place: str
    text: str


def parse_grammar(text: str) -> Grammar:
    """Read a grammar from text that has one rule on each line.

    Parameters
    ----------
    text : str
        The rules, in the order in which they are tried. Include the rule `u1 x1 -> [u1] [x1]` if
        words that merely stand side by side should be translated in order. Without that rule, such
        strings have no meaning.

    Returns
    -------
    Grammar

    Raises
    ------
    InputError
        If a line is not a rule. The message names the line.

    Examples
    --------
    >>> grammar = parse_grammar('''
    ...     dax -> RED
    ...     x1 fep -> [x1] BLUE [x1]
    ... ''')
    >>> grammar.interpret("dax fep")
    ('RED', 'BLUE', 'RED')
    """
    numbered = enumerate(map(clean_line, text.splitlines()), start=1)
    return grammar_of([Line(f"line {number}", line) for number, line in numbered if line])


def grammar_of(lines: Sequence[Line], colours: Collection[str] = ()) -> Grammar:
    """Read a grammar from its lines. `colours` are those of the examples in the same file."""
    # A bare u or x may be a word, so it is a variable only in a grammar that puts it in brackets.
    whole_text = " ".join(line.text for line in lines).lower()
    bare_variables = [kind for kind in "ux" if f"[{kind}]" in whole_text]
    content: dict[str, str] = {}
    rules: list[Rule] = []
    for line in lines:
        with at(line.place):
            rule = _parse_rule(line.text, colours, bare_variables)
            if not _defines_a_content_word(rule, rules):
                rules.append(rule)
                continue
            colour = str(rule.template[0])
            if content.setdefault(rule.word, colour) != colour:
                raise InputError(f"{rule.word!r} already means {content[rule.word]}")
    concatenates = rules[-1:] == [CONCATENATION]
    if concatenates:
        rules.pop()
    return Grammar(tuple(content.items()), tuple(rules), concatenates)


def _defines_a_content_word(rule: Rule, earlier: Sequence[Rule]) -> bool:
    if rule.left != (rule.word,) or len(rule.template) != 1:
        return False
    # Content words are tried first, so a word that an earlier rule matches must stay a rule.
    return all(other.match(rule.words, 0, 1) is None for other in earlier)


def _parse_rule(line: str, colours: Collection[str], bare_variables: Collection[str]) -> Rule:
    spaced = _IN_BRACKETS.sub(r" [\1]\2 ", line)  # people write [u1][u2]
    sides = ARROW.split(spaced)
    if len(sides) != 2 or not sides[0].strip():
        raise InputError(f"expected a rule, 'left -> right', found {line[:60]!r}")
    left, right = sides

    def word_or_variable(typed: str) -> str:
        is_bare = typed.lower() in bare_variables
        return f"{typed.lower()}0" if is_bare else as_word(typed, colours)

    def colour_or_variable(typed: str) -> str:
        name = word_or_variable(typed)
        in_brackets = f"[{typed}]" in right
        is_colour = typed.upper() in colours
        if VARIABLE.fullmatch(name) and (in_brackets or not is_colour):
            return name
        if in_brackets and not is_colour and typed != typed.upper():
            raise InputError(f"[{typed}] is no variable: those are named u1, u2, x1, x2 and so on")
        return typed.upper()

    inputs = [word_or_variable(typed) for typed in split_words(left)]
    outputs = [colour_or_variable(typed) for typed in split_colours(right)]
    return Rule.of(inputs, outputs)

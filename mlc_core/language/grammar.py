"""Grammars and their interpreter, which is the only source of right answers.

A grammar says which row of coloured discs a string of words means. Here is a small one:

    dax -> RED
    lug -> BLUE
    u1 fep -> [u1] [u1]
    x1 kiki x2 -> [x2] [x1]

The variable u1 matches one word, x1 and x2 match one or more, and [x1] is the meaning of what x1
matched. The first rule that matches the whole string applies, and the same is then done to each
argument. So `dax fep kiki lug` means `[lug] [dax fep]`, which is BLUE RED RED.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape

from mlc_core.errors import InputError, number_of
from mlc_core.language.discs import as_block, disc
from mlc_core.language.matching import Pattern, Side, Span, pattern_of
from mlc_core.language.rows import Row, Symbols, as_symbols

# Lake and Baroni's vocabulary, which is all that an MLC network knows.
WORDS = ("dax", "lug", "wif", "zup", "fep", "blicket", "kiki", "tufa", "gazzer")
COLOURS = ("RED", "YELLOW", "GREEN", "BLUE", "PURPLE", "PINK")
KINDS = ("u", "x", "uu", "ux", "xu", "xx")  # the arguments that a rule of the prior can have
VARIABLE = re.compile(r"[ux]\d+")
MAX_WORDS = 200
MAX_EXPANSION = 10_000  # discs

_Disc = str | int  # a colour or, in `Grammar.sources`, the position of the word that gave it


class TooLong(InputError):
    """A string means more discs than MAX_EXPANSION."""


@dataclass(frozen=True)
class Rule:
    """One rule of a grammar. `Rule.of` and `parse_grammar` are often easier ways to write one.

    Parameters
    ----------
    word : str
        The function word. If the rule has several, separate them with spaces, as in "fep kiki".
    kinds : str
        A letter for each argument. A "u" matches one word, and an "x" one or more.
    template : tuple of int or str
        What the rule writes, in order. We number the arguments from 0, so `(1, 0)` writes the
        second argument and then the first. To add a disc, give its colour, such as "RED".
    places : tuple of int
        Leave this out for a usual rule, such as `u1 fep` or `u1 fep u2`. To put the function word
        somewhere else, make the rule with `Rule.of`.

    Examples
    --------
    >>> print(Rule("fep", "uu", (1, "RED", 0)))
    u1 fep u2 -> [u2] RED [u1]
    """

    word: str
    kinds: str
    template: Side
    places: tuple[int, ...] = ()  # for each function word, how many arguments come before it

    def __post_init__(self) -> None:
        if type(self.template) is not tuple:
            parts = self.template.split() if isinstance(self.template, str) else self.template
            object.__setattr__(self, "template", tuple(parts))
        if type(self.places) is not tuple:
            object.__setattr__(self, "places", tuple(self.places))
        if self.kinds.strip("ux") or not (self.kinds or self.word):
            raise InputError(f"a rule has words or arguments of kind u or x, not {self.kinds!r}")
        arity = len(self.kinds)
        for part in self.template:
            if isinstance(part, int) and not 0 <= part < arity:
                raise InputError(f"the rule for {self.word!r} must output its own arguments")
        if not self.word and arity == 1 and 0 in self.template:
            raise InputError(f"'{self}' would loop for ever: its variable is the whole string")

    @staticmethod
    def of(left: Row, right: Row) -> "Rule":
        """Make a rule of any shape from its two sides.

        Parameters
        ----------
        left : str, tuple or list
            Words and variables. Variables are named u1, x1, u2, x2 and so on.
        right : str, tuple or list
            Colours and variables. A variable may stand in square brackets.

        Returns
        -------
        Rule

        Examples
        --------
        >>> print(Rule.of("fep x1", "x1 RED"))
        fep x1 -> [x1] RED
        """
        variables: list[str] = []
        words = []
        places = []
        for symbol in as_symbols(left):
            if symbol in variables:
                raise InputError(f"the variable {symbol} is on the left twice")
            if VARIABLE.fullmatch(symbol):
                variables.append(symbol)
            else:
                words.append(symbol)
                places.append(len(variables))
        template: list[int | str] = []
        for symbol in as_symbols(right):
            name = symbol.strip("[]")
            if VARIABLE.fullmatch(name) and name not in variables:
                raise InputError(f"the variable {name} is only on the right side")
            template.append(variables.index(name) if name in variables else symbol)
        kinds = "".join(name[0] for name in variables)
        by_default = Rule(" ".join(words), kinds, tuple(template))
        placed = replace(by_default, places=tuple(places))
        # Default places are left out, so that equal rules compare equal.
        return by_default if by_default.left == placed.left else placed

    @property
    def words(self) -> Symbols:
        """The words on the left side."""
        return tuple(self.word.split())

    @property
    def pattern(self) -> Pattern:
        """The left side, laid out for matching."""
        return pattern_of(self.word, self.kinds, self.places)

    @property
    def left(self) -> Side:
        """The left side, with a number for each argument: `u1 fep u2` is (0, "fep", 1)."""
        return self.pattern.left

    def match(self, words: Symbols, start: int, end: int) -> list[Span] | None:
        """Return the arguments' spans if the left side matches all of words[start:end]."""
        return self.pattern.match(words, start, end)

    def relabel(self, words: Mapping[str, str], colours: Mapping[str, str]) -> "Rule":
        """Return the same rule with its words and colours renamed."""
        word = " ".join([words[word] for word in self.words])
        template = [colours[part] if isinstance(part, str) else part for part in self.template]
        return Rule(word, self.kinds, tuple(template), self.places)

    def _variable(self, argument: int) -> str:
        """Name an argument. The u's and the x's are each numbered from 1."""
        kind = self.kinds[argument]
        return f"{kind}{self.kinds.count(kind, 0, argument + 1)}"

    def _left_text(self) -> str:
        return " ".join(s if isinstance(s, str) else self._variable(s) for s in self.left)

    def __str__(self) -> str:
        right = [s if isinstance(s, str) else f"[{self._variable(s)}]" for s in self.template]
        return " ".join([self._left_text(), "->", *right])

    def _repr_html_(self) -> str:
        right = [disc(s) if isinstance(s, str) else f"[{self._variable(s)}]" for s in self.template]
        return as_block(f"<b>{escape(self._left_text())}</b> &rarr; {' '.join(right)}")


CONCATENATION = Rule("", "ux", (0, 1))  # u1 x1 -> [u1] [x1]


@dataclass(frozen=True, repr=False)
class Grammar:
    """The rules of a language. `print` writes them as text, which `parse_grammar` reads.

    Parameters
    ----------
    content : dict, or tuple of (str, str)
        Each content word, with the colour that it means.
    rules : tuple or list of Rule
        The other rules, in the order in which they are tried.
    concatenates : bool
        If true, a string that matches no rule is translated in two parts: its first word, and then
        the rest.

    Examples
    --------
    >>> grammar = Grammar({"dax": "RED", "lug": "BLUE"}, [Rule.of("u1 fep", "u1 u1")])
    >>> grammar.interpret("lug dax fep")
    ('BLUE', 'RED', 'RED')
    >>> grammar.meaning("fep dax") is None
    True
    """

    content: tuple[tuple[str, str], ...]
    rules: tuple[Rule, ...]
    concatenates: bool = True

    def __post_init__(self) -> None:
        if type(self.content) is not tuple:
            pairs = self.content.items() if isinstance(self.content, Mapping) else self.content
            object.__setattr__(self, "content", tuple(map(tuple, pairs)))
        if type(self.rules) is not tuple:
            rules = [self.rules] if isinstance(self.rules, Rule) else self.rules
            object.__setattr__(self, "rules", tuple(rules))

    @cached_property
    def colour_of(self) -> dict[str, str]:
        """Each content word's colour. If a word is listed twice, the first entry counts."""
        return dict(reversed(self.content))

    @cached_property
    def words(self) -> Symbols:
        """All of the grammar's words, with the content words first."""
        in_rules = [word for rule in self.rules for word in rule.words]
        return _distinct([*dict(self.content), *in_rules])

    @cached_property
    def colours(self) -> Symbols:
        """All of the grammar's colours, with those of the content words first."""
        constants = [s for rule in self.rules for s in rule.template if isinstance(s, str)]
        return _distinct([*dict(self.content).values(), *constants])

    @cached_property
    def lexicon(self) -> Symbols:
        """The words that mean something alone, whether that is one disc, several or none."""
        alone = [rule.word for rule in self.rules if len(rule.left) == 1 and rule.word]
        return _distinct([*dict(self.content), *alone])

    def interpret(self, words: Row) -> Symbols:
        """Return the colours that a string means.

        Parameters
        ----------
        words : str, tuple or list
            The string.

        Returns
        -------
        tuple of str
            The colours of its discs, in order.

        Raises
        ------
        InputError
            If the string has no meaning, has over 200 words, or means over 10,000 discs.
        """
        words = as_symbols(words)
        if len(words) > MAX_WORDS:
            raise InputError(f"a string has {len(words)} words, and the limit is {MAX_WORDS}")
        word_colours = [*map(self.colour_of.get, words)]
        colours = self._rewrite(words, 0, len(words), word_colours)
        if colours is None:
            raise InputError(f"the grammar can't interpret {' '.join(words)!r}")
        return tuple(colours)  # type: ignore[arg-type]  # colours went in, and no positions

    def meaning(self, words: Row) -> Symbols | None:
        """Return the colours that a string means, or None if `interpret` would refuse it.

        Parameters
        ----------
        words : str, tuple or list
            The string.

        Returns
        -------
        tuple of str, or None
            The colours. The tuple is empty if the string means no discs.
        """
        try:
            return self.interpret(words)
        except InputError:
            return None

    def sources(self, words: Row) -> list[int]:
        """Return, for each disc that comes from a content word, the position of that word."""
        words = as_symbols(words)
        positions = [at if word in self.colour_of else None for at, word in enumerate(words)]
        discs = self._rewrite(words, 0, len(words), positions) or []
        return [source for source in discs if isinstance(source, int)]

    def _rewrite(
        self, words: Symbols, start: int, end: int, word_discs: Sequence[_Disc | None]
    ) -> list[_Disc] | None:
        """Return the discs of words[start:end], or None if it has no meaning.

        `word_discs` has the disc of each content word at its position, and None elsewhere.
        """
        if end - start == 1 and (word_disc := word_discs[start]) is not None:
            return [word_disc]
        rule, spans = self.split(words, start, end)
        if rule is None and not spans:
            return None
        output: list[_Disc] = []
        # Each argument is interpreted once, however often it is used, and a dropped one never.
        meanings: dict[int, list[_Disc]] = {}
        for part in (rule or CONCATENATION).template:
            if isinstance(part, str):
                output.append(part)
                continue
            if part not in meanings:
                first, last = spans[part]
                meaning = self._rewrite(words, first, last, word_discs)
                if meaning is None:
                    return None
                meanings[part] = meaning
            output += meanings[part]
            if len(output) > MAX_EXPANSION:
                raise TooLong(f"a string expands to more than {MAX_EXPANSION:,} colours")
        return output

    def split(self, words: Symbols, start: int, end: int) -> tuple[Rule | None, list[Span]]:
        """Return the first rule that matches words[start:end], and its arguments' spans.

        For concatenation there are two spans and no rule. If nothing matches, there is neither.
        """
        present = words[start:end]
        for rule, first_word, pattern in self._patterns:
            if first_word in present or not first_word:  # a quick test that most rules fail
                spans = pattern.match(words, start, end)
                if spans is not None:
                    return rule, spans
        if self.concatenates and end - start > 1:
            return None, [(start, start + 1), (start + 1, end)]
        return None, []

    @cached_property
    def _patterns(self) -> list[tuple[Rule, str, Pattern]]:
        return [(rule, rule.word.partition(" ")[0], rule.pattern) for rule in self.rules]

    def relabel(self, words: Mapping[str, str], colours: Mapping[str, str]) -> "Grammar":
        """Return the same grammar with its words and colours renamed."""
        content = [(words[word], colours[colour]) for word, colour in self.content]
        rules = [rule.relabel(words, colours) for rule in self.rules]
        return Grammar(tuple(content), tuple(rules), self.concatenates)

    def _all_rules(self) -> list[Rule]:
        content = [Rule(word, "", (colour,)) for word, colour in self.content]
        return [*content, *self.rules, *([CONCATENATION] if self.concatenates else [])]

    def __str__(self) -> str:
        return "\n".join(map(str, self._all_rules()))

    def __repr__(self) -> str:
        content = number_of(len(self.content), "content word")
        rules = number_of(len(self.rules) + self.concatenates, "rule")
        return f"<Grammar: {content}, {rules}>"

    def _repr_html_(self) -> str:
        return as_block("".join(rule._repr_html_() for rule in self._all_rules()), "margin:.5em 0")


def _distinct(symbols: list[str]) -> Symbols:
    return tuple(dict.fromkeys(symbols))

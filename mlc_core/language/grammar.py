"""Grammars and their interpreter: the only source of right answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from mlc_core.errors import InputError

Symbols = tuple[str, ...]
Span = tuple[int, int]
Side = tuple[int | str, ...]  # of a rule: arguments by their number, and words or colours

WORDS = ("dax", "lug", "wif", "zup", "fep", "blicket", "kiki", "tufa", "gazzer")
COLOURS = ("RED", "YELLOW", "GREEN", "BLUE", "PURPLE", "PINK")
KINDS = ("u", "x", "uu", "ux", "xu", "xx")  # those of the prior
VARIABLE = re.compile(r"[ux]\d+")
MAX_WORDS = 200
MAX_EXPANSION = 10_000


class TooLong(InputError):
    """The string's meaning is past the limit on expansion."""


@dataclass(frozen=True)
class Rule:
    """`u1 fep u2 -> [u2] RED [u1]` is Rule("fep", "uu", (1, "RED", 0)). `of` makes any shape."""

    word: str  # or several, with spaces between
    kinds: str  # a letter an argument: u matches one word, x one or more
    template: Side  # the arguments and colours of the output
    places: tuple[int, ...] = ()  # how many arguments stand before each word: 1, 2... by default

    def __post_init__(self) -> None:
        if self.kinds.strip("ux") or not (self.kinds or self.word):
            raise InputError(f"a rule has words or arguments of kind u or x, not {self.kinds!r}")
        if any(type(part) is int and not 0 <= part < len(self.kinds) for part in self.template):
            raise InputError(f"the rule for {self.word!r} must output its own arguments")
        if not self.word and len(self.kinds) == 1 and 0 in self.template:
            raise InputError(f"'{self}' would loop for ever: its variable is the whole string")

    @staticmethod
    def of(left: Sequence[str], right: Sequence[str]) -> "Rule":
        """As in Rule.of(["fep", "x1"], ["x1", "RED"]). Variables are u1, x1, u2 and so on."""
        names = [symbol for symbol in left if VARIABLE.fullmatch(symbol)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"the variable {twice[0]} is on the left twice")
        if unbound := [s for s in right if VARIABLE.fullmatch(s) and s not in names]:
            raise InputError(f"the variable {unbound[0]} is only on the right side")
        words = [(at, symbol) for at, symbol in enumerate(left) if symbol not in names]
        plain = Rule(
            " ".join(word for _, word in words),
            "".join(name[0] for name in names),
            tuple(names.index(symbol) if symbol in names else symbol for symbol in right),
        )
        placed = replace(plain, places=tuple(at - n for n, (at, _) in enumerate(words)))
        return plain if plain.left == placed.left else placed

    @property
    def words(self) -> Symbols:
        return tuple(self.word.split())

    @property
    def left(self) -> Side:
        return _left(self.word, self.kinds, self.places)

    def match(self, words: Symbols, start: int, end: int) -> list[Span] | None:
        """The arguments' spans, if the left side matches all of words[start:end].

        Earlier variables take as much as they can. So from the right, each x takes one word, and
        one more whenever a word to its left doesn't fit. Only the x met last ever needs to.
        """
        left, kinds = _left(self.word, self.kinds, self.places), self.kinds
        spans = [(start, end)] * len(kinds)
        todo, at = len(left), end  # left[:todo] has yet to match words[start:at]
        stretch = None  # the x met last: its number and its place in `left`
        while at - start >= todo:
            if not todo and at == start:
                return spans
            symbol = left[todo - 1] if todo else None
            if type(symbol) is int:
                spans[symbol] = at - 1, at
                if kinds[symbol] == "x":
                    if todo == 1:
                        spans[symbol] = start, at
                        return spans
                    stretch = symbol, todo - 1
            elif symbol != words[at - 1]:
                if not stretch:
                    break
                number, todo = stretch
                at = spans[number][0] - 1
                spans[number] = at, spans[number][1]
                continue
            todo, at = todo - 1, at - 1
        return None

    def relabel(self, words: Mapping[str, str], colours: Mapping[str, str]) -> "Rule":
        template = tuple(colours[s] if isinstance(s, str) else s for s in self.template)
        return Rule(" ".join(words[w] for w in self.words), self.kinds, template, self.places)

    def __str__(self) -> str:
        names = [f"{kind}{self.kinds[: at + 1].count(kind)}" for at, kind in enumerate(self.kinds)]
        left = [s if isinstance(s, str) else names[s] for s in self.left]
        right = [s if isinstance(s, str) else f"[{names[s]}]" for s in self.template]
        return " ".join([*left, "->", *right])


@lru_cache(maxsize=4096)
def _left(word: str, kinds: str, places: tuple[int, ...]) -> Side:
    left: list[int | str] = [*range(len(kinds))]
    for n, one in enumerate(word.split()):
        left.insert(n + (places[n] if places else n + 1), one)
    return tuple(left)


CONCATENATION = Rule("", "ux", (0, 1))


@dataclass(frozen=True)
class Grammar:
    """Content words with their colours, then rules in order, then perhaps concatenation."""

    content: tuple[tuple[str, str], ...]
    rules: tuple[Rule, ...]
    concatenates: bool = True

    @cached_property
    def colour_of(self) -> dict[str, str]:
        return dict(reversed(self.content))  # the first rule for a word wins

    @cached_property
    def words(self) -> Symbols:
        in_rules = [word for rule in self.rules for word in rule.words]
        return tuple(dict.fromkeys([*dict(self.content), *in_rules]))

    @cached_property
    def colours(self) -> Symbols:
        constants = [s for rule in self.rules for s in rule.template if isinstance(s, str)]
        return tuple(dict.fromkeys([*dict(self.content).values(), *constants]))

    @cached_property
    def lexicon(self) -> Symbols:
        """The words that have a rule of their own, whatever its number of discs."""
        alone = [rule.word for rule in self.rules if len(rule.left) == 1 and rule.word]
        return tuple(dict.fromkeys([*dict(self.content), *alone]))

    @cached_property
    def _cues(self) -> list[tuple[Rule, str]]:
        """Each rule with its first word, which spares most of them a match."""
        return [(rule, rule.word.partition(" ")[0]) for rule in self.rules]

    def interpret(self, words: Symbols) -> Symbols:
        """The colours that the words mean. Raises InputError if they have no parse."""
        if len(words) > MAX_WORDS:
            raise InputError(f"a string has {len(words)} words, and the limit is {MAX_WORDS}")
        colours = self._rewrite(words, 0, len(words), [*map(self.colour_of.get, words)])
        if colours is None:
            raise InputError(f"the grammar can't interpret {' '.join(words)!r}")
        return tuple(colours)

    def meaning(self, words: Symbols) -> Symbols | None:
        """None where `interpret` would raise. Some strings mean no discs, which is ()."""
        try:
            return self.interpret(words)
        except InputError:
            return None

    def sources(self, words: Symbols) -> list[int]:
        """For each disc that a content word gives, the position of that word."""
        places = [at if word in self.colour_of else None for at, word in enumerate(words)]
        return [d for d in self._rewrite(words, 0, len(words), places) or () if type(d) is int]

    def _rewrite(self, words: Symbols, start: int, end: int, discs: list[Any]) -> Any:
        """The discs of words[start:end], or None. `discs` has each content word's at its place."""
        if end - start == 1 and discs[start] is not None:
            return [discs[start]]
        rule, spans = self.split(words, start, end)
        if not rule and not spans:
            return None
        output: list[Any] = []
        meant: dict[int, Any] = {}  # each argument is read once, and a dropped one never
        for part in (rule or CONCATENATION).template:
            if isinstance(part, str):
                output.append(part)
                continue
            if part not in meant:
                first, last = spans[part]
                meant[part] = self._rewrite(words, first, last, discs)
                if meant[part] is None:
                    return None
            output += meant[part]
            if len(output) > MAX_EXPANSION:
                raise TooLong(f"a string expands to more than {MAX_EXPANSION:,} colours")
        return output

    def split(self, words: Symbols, start: int, end: int) -> tuple[Rule | None, list[Span]]:
        """The first rule that matches, and its arguments' spans. Concatenation has only spans."""
        present = words[start:end]
        for rule, word in self._cues:
            spans = rule.match(words, start, end) if word in present or not word else None
            if spans is not None:
                return rule, spans
        joins = self.concatenates and end - start > 1
        return None, [(start, start + 1), (start + 1, end)] if joins else []

    def relabel(self, words: Mapping[str, str], colours: Mapping[str, str]) -> "Grammar":
        content = tuple((words[word], colours[colour]) for word, colour in self.content)
        rules = tuple(rule.relabel(words, colours) for rule in self.rules)
        return Grammar(content, rules, self.concatenates)

    def __str__(self) -> str:
        content = [f"{word} -> {colour}" for word, colour in self.content]
        rules = [*self.rules, CONCATENATION] if self.concatenates else self.rules
        return "\n".join([*content, *map(str, rules)])

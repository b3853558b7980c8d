"""A language to probe, and the gold one on which people and models were tested.

That is written in schema names: 1, 2, 3 and DAX are each both a word and its colour.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from mlc_core.errors import InputError, counted
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import Grammar, Rule, Symbols

CONTENT = ("1", "2", "3", "DAX")
FUNCTIONS = ("thrice", "surround", "after")
STUDY = (
    *CONTENT,
    "2 after 3",
    "1 after 2",
    "2 thrice",
    "2 surround 3",
    "1 thrice",
    "3 surround 1",
    "2 thrice after 3",
    "3 after 1 surround 2",
    "2 after 3 thrice",
    "3 surround 1 after 2",
)
QUERIES = (
    "3 after DAX",
    "DAX after 1",
    "DAX thrice",
    "1 surround DAX",
    "DAX surround 2",
    "2 after 3 surround DAX",
    "DAX thrice after 2",
    "3 after DAX thrice",
    "DAX surround DAX after DAX thrice",
    "DAX surround 3 after 1 thrice",
)
NO_REPEATER = (
    "Level 3 doesn't apply: it needs a function word of one argument that is part of no idiom, used"
    " in a study example and in a query, whose examples stay under 40 discs at 12 repeats"
)


@dataclass(frozen=True)
class Language:
    """A grammar to probe, with its study examples and queries as strings of its words."""

    grammar: Grammar
    study: tuple[str, ...]
    queries: tuple[str, ...]
    held_out: str  # the content word whose labels Levels 1 and 2 go through
    repeater: str | None  # the function word whose rule Level 3 varies, if one will do

    def __post_init__(self) -> None:
        if not self.grammar.meaning((self.held_out,)):
            raise InputError(f"the held-out word {self.held_out!r} is not a content word")
        if self.repeater not in (None, *(r.word for r in self.grammar.rules if len(r.kinds) == 1)):
            raise InputError(f"the repeater {self.repeater!r} has no rule of one argument")

    @property
    def held_out_colour(self) -> str:
        return self.grammar.interpret((self.held_out,))[0]

    @property
    def varied_word(self) -> str:
        """The word whose labels Levels 1 and 2 go through, beside the held-out one's."""
        others = [word for word in self.grammar.words if word != self.held_out]
        return self.repeater or min(others, key=lambda word: word in self.grammar.lexicon)

    def neighbours(self, words: Symbols) -> Iterator[Symbols]:
        """The string with one studied content word in the place of another, in every way."""
        content = [word for word in self.grammar.lexicon if word in " ".join(self.study).split()]
        for at, other in product(range(len(words)), content):
            if words[at] in content and words[at] != other:
                yield (*words[:at], other, *words[at + 1 :])

    def repeating(self, n: int) -> "Language":
        """The same, but that the repeater gives its argument n times."""
        if self.repeater is None:
            raise InputError(NO_REPEATER)
        template = (0,) * counted(n, "the number of repeats")
        rules = tuple(
            replace(rule, template=template) if rule.word == self.repeater else rule
            for rule in self.grammar.rules
        )
        return replace(self, grammar=replace(self.grammar, rules=rules))

    def episode(self, queries: Iterable[str] | None = None) -> Episode:
        """The study examples in their static order, and these queries or its own."""

        def examples(strings: Iterable[str]) -> tuple[Example, ...]:
            inputs = [tuple(string.split()) for string in strings]
            return tuple(Example(words, self.grammar.interpret(words)) for words in inputs)

        asked = self.queries if queries is None else queries
        return Episode(examples(self.study), examples(asked), self.grammar)


_RULES = (
    Rule("thrice", "u", (0, 0, 0)),
    Rule("surround", "uu", (0, 1, 0)),
    Rule("after", "xx", (1, 0)),
)
GOLD = Language(
    Grammar(tuple((name, name) for name in CONTENT), _RULES), STUDY, QUERIES, "DAX", "thrice"
)

"""A language to probe, and the gold language, on which both people and networks were tested.

The gold language is written in schema names, which say what part a word plays: 1, 2, 3 and DAX
are each both a content word and its colour. A probe replaces them with a network's own words and
colours before the network sees them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from mlc_core.errors import InputError, counted, number_of
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import Grammar, Rule
from mlc_core.language.rows import Row, Symbols, as_rows, as_strings, as_symbols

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
    "Level 3 doesn't apply to this language. It needs a function word that takes one argument, is"
    " part of no idiom, and appears in both a study example and a query. Those examples must stay"
    " under 40 discs when the word repeats its argument 12 times"
)


@dataclass(frozen=True, repr=False)
class Language:
    """A grammar, with study examples and queries. `GOLD` is the language that the book uses.

    Parameters
    ----------
    grammar : Grammar
        It supplies the answers.
    study : tuple or list of str
        The strings that a learner studies.
    queries : str, or a tuple or list of str
        The strings that it is asked, unless a probe asks others.
    held_out : str
        The content word that plays the part of DAX. Every string of Levels 1 and 2 contains it.
    repeater : str or None
        The function word of one argument that plays the part of *thrice*. Level 3 varies how
        often it repeats its argument.

    Examples
    --------
    >>> GOLD.episode("DAX thrice").queries
    (Example('DAX thrice', 'DAX DAX DAX'),)
    >>> GOLD.repeating(2).grammar.interpret("DAX thrice")
    ('DAX', 'DAX')
    """

    grammar: Grammar
    study: tuple[str, ...]
    queries: tuple[str, ...]
    held_out: str
    repeater: str | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "study", as_strings(self.study))
        object.__setattr__(self, "queries", as_strings(self.queries))
        if not self.grammar.meaning(self.held_out):
            raise InputError(f"the held-out word {self.held_out!r} is not a content word")
        with_one_argument = [rule.word for rule in self.grammar.rules if len(rule.kinds) == 1]
        if self.repeater is not None and self.repeater not in with_one_argument:
            raise InputError(f"the repeater {self.repeater!r} has no rule of one argument")

    @property
    def held_out_colour(self) -> str:
        """The colour of the held-out word's first disc."""
        return self.grammar.interpret(self.held_out)[0]

    @property
    def varied_word(self) -> str:
        """The second word whose labels Levels 1 and 2 go through, beside the held-out word.

        It is the repeater, or else a function word, or else another content word.
        """
        others = [word for word in self.grammar.words if word != self.held_out]
        function_words = [word for word in others if word not in self.grammar.lexicon]
        return self.repeater or (function_words or others)[0]

    @property
    def studied_words(self) -> set[str]:
        """The words that appear in the study examples."""
        return {word for string in self.study for word in string.split()}

    def neighbours(self, words: Row) -> Iterator[Symbols]:
        """Yield each string that has another studied content word in the place of one of these."""
        words = as_symbols(words)
        studied = self.studied_words
        content = [word for word in self.grammar.lexicon if word in studied]
        for at, word in enumerate(words):
            for other in content:
                if word in content and other != word:
                    yield (*words[:at], other, *words[at + 1 :])

    def repeating(self, n: int) -> "Language":
        """Return the same language, except that its repeater writes its argument `n` times.

        Parameters
        ----------
        n : int
            The number of repeats, from 1 up.

        Returns
        -------
        Language
        """
        if self.repeater is None:
            raise InputError(NO_REPEATER)
        template = (0,) * counted(n, "the number of repeats")
        rules = tuple(
            replace(rule, template=template) if rule.word == self.repeater else rule
            for rule in self.grammar.rules
        )
        return replace(self, grammar=replace(self.grammar, rules=rules))

    def episode(self, queries: str | Iterable[Row] | None = None) -> Episode:
        """Return the study examples and some queries, with the answers that the grammar gives.

        Parameters
        ----------
        queries : str, or a tuple or list of strings, optional
            The strings to ask. By default, the language's own queries.

        Returns
        -------
        Episode
            The episode, with no relabelling and no shuffling.
        """
        asked = self.queries if queries is None else queries
        return Episode(self._examples(self.study), self._examples(asked), self.grammar)

    def _examples(self, strings: str | Iterable[Row]) -> list[Example]:
        return [Example(words, self.grammar.interpret(words)) for words in as_rows(strings)]

    def __repr__(self) -> str:
        study = number_of(len(self.study), "study example")
        queries = number_of(len(self.queries), "query", "queries")
        return f"<Language: {study}, {queries}, with {self.held_out!r} held out>"

    def _repr_html_(self) -> str:
        grammar = self.grammar._repr_html_()
        return f"<div><i>Grammar</i>{grammar}{self.episode()._repr_html_()}</div>"


_GOLD_GRAMMAR = Grammar(
    content=tuple((name, name) for name in CONTENT),
    rules=(
        Rule.of("u1 thrice", "[u1] [u1] [u1]"),
        Rule.of("u1 surround u2", "[u1] [u2] [u1]"),
        Rule.of("x1 after x2", "[x2] [x1]"),
    ),
)
GOLD = Language(_GOLD_GRAMMAR, STUDY, QUERIES, held_out="DAX", repeater="thrice")

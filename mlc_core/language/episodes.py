"""Examples, episodes, and the task that a learner sees of an episode."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from mlc_core.errors import InputError, number_of
from mlc_core.language.discs import examples_html
from mlc_core.language.grammar import Grammar
from mlc_core.language.rows import Row, Symbols, as_rows, as_symbols


@dataclass(frozen=True, order=True, slots=True, init=False, repr=False)
class Example:
    """A string of words, with the row of coloured discs that it means.

    Parameters
    ----------
    input : str, tuple or list
        The words. They are kept as a tuple.
    output : str, tuple or list
        The colours, also kept as a tuple. Leave them out for a query whose answer is not known.

    Examples
    --------
    >>> example = Example("dax fep", "RED RED")
    >>> example.output
    ('RED', 'RED')
    >>> print(example)
    dax fep -> RED RED
    """

    input: Symbols
    output: Symbols

    def __init__(self, input: Row, output: Row = ()) -> None:
        object.__setattr__(self, "input", as_symbols(input))
        object.__setattr__(self, "output", as_symbols(output))

    def relabel(self, words: Mapping[str, str], colours: Mapping[str, str]) -> "Example":
        """Return the same example with its words and colours renamed."""
        return Example(map(words.__getitem__, self.input), map(colours.__getitem__, self.output))

    def __str__(self) -> str:
        return f"{' '.join(self.input)} -> {' '.join(self.output) or '?'}"

    def __repr__(self) -> str:
        return f"Example({' '.join(self.input)!r}, {' '.join(self.output)!r})"

    def _repr_html_(self) -> str:
        return examples_html([self])


@dataclass(frozen=True, init=False, repr=False)
class Task:
    """All that a learner is shown. It holds no answer and no grammar, so a learner can't cheat.

    Parameters
    ----------
    study : tuple or list of Example
        The examples from which to infer the language.
    queries : str, or a tuple or list of strings
        The strings to answer. Each is kept as a tuple of words.

    Examples
    --------
    >>> Task([Example("dax", "RED")], "dax dax").queries
    (('dax', 'dax'),)
    """

    study: tuple[Example, ...]
    queries: tuple[Symbols, ...]

    def __init__(self, study: Example | Iterable[Example], queries: str | Iterable[Row]) -> None:
        object.__setattr__(self, "study", _as_examples(study))
        object.__setattr__(self, "queries", as_rows(queries))

    def __str__(self) -> str:
        return _as_text(self.study, map(Example, self.queries))

    def __repr__(self) -> str:
        return f"<Task: {_sizes(self)}>"

    def _repr_html_(self) -> str:
        return _as_html(self.study, map(Example, self.queries))


@dataclass(frozen=True, init=False, repr=False)
class Episode:
    """One test of learning a language: examples to study, and queries with their right answers.

    Parameters
    ----------
    study : tuple or list of Example
        The examples that a learner is shown.
    queries : Example, or a tuple or list of Example
        The strings that it is asked, with the answers by which it is scored.
    grammar : Grammar, optional
        The grammar that they come from.

    Examples
    --------
    >>> study = [Example("dax", "RED"), Example("lug", "BLUE"), Example("dax fep", "RED RED")]
    >>> episode = Episode(study, Example("lug fep", "BLUE BLUE"))
    >>> print(episode.task)
    Study examples
      dax -> RED
      lug -> BLUE
      dax fep -> RED RED
    Queries
      lug fep -> ?
    """

    study: tuple[Example, ...]
    queries: tuple[Example, ...]
    grammar: Grammar | None = None

    def __init__(
        self,
        study: Example | Iterable[Example],
        queries: Example | Iterable[Example],
        grammar: Grammar | None = None,
    ) -> None:
        object.__setattr__(self, "study", _as_examples(study))
        object.__setattr__(self, "queries", _as_examples(queries))
        object.__setattr__(self, "grammar", grammar)

    @cached_property
    def task(self) -> Task:
        """What a learner sees of the episode."""
        return Task(self.study, [query.input for query in self.queries])

    def relabel(self, words: Mapping[str, str], colours: Mapping[str, str]) -> "Episode":
        """Return the same episode with its words and colours renamed.

        Parameters
        ----------
        words : dict of str to str
            The new name for each of the episode's words.
        colours : dict of str to str
            The new name for each of its colours.

        Returns
        -------
        Episode
        """
        return Episode(
            [example.relabel(words, colours) for example in self.study],
            [example.relabel(words, colours) for example in self.queries],
            self.grammar.relabel(words, colours) if self.grammar else None,
        )

    def __str__(self) -> str:
        return _as_text(self.study, self.queries)

    def __repr__(self) -> str:
        return f"<Episode: {_sizes(self)}{', and a grammar' if self.grammar else ''}>"

    def _repr_html_(self) -> str:
        return _as_html(self.study, self.queries)


def _as_examples(given: Example | Iterable[Example]) -> tuple[Example, ...]:
    examples = (given,) if isinstance(given, (Example, str)) else tuple(given)
    if examples and not isinstance(examples[0], Example):
        raise InputError(f"expected an Example('words', 'COLOURS'), not {examples[0]!r:.60}")
    return examples


def _sizes(episode: Episode | Task) -> str:
    study = number_of(len(episode.study), "study example")
    queries = number_of(len(episode.queries), "query", "queries")
    return f"{study}, {queries}"


def _as_text(study: Iterable[Example], queries: Iterable[Example]) -> str:
    study_lines = [f"  {example}" for example in study]
    query_lines = [f"  {example}" for example in queries]
    return "\n".join(["Study examples", *study_lines, "Queries", *query_lines])


def _as_html(study: Iterable[Example], queries: Iterable[Example]) -> str:
    studied = f"<i>Study examples</i>{examples_html(study)}"
    asked = f"<i>Queries</i>{examples_html(queries)}"
    return f"<div>{studied}{asked}</div>"

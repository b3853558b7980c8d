"""What the parser made of a task, in a form that a person can read."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from mlc_core.interface import Output
from mlc_core.language.discs import as_block, disc_row
from mlc_core.language.episodes import Episode, Example, Task
from mlc_core.language.grammar import MAX_WORDS, Grammar, Rule, Symbols
from mlc_core.networks.phrases.chart import LEFT, RIGHT
from mlc_core.networks.phrases.trees import LIMIT, Tree, Word, subtrees

TREES_SHOWN = 10
QUOTED_WORDS = 12  # of an example in a warning


def is_readable(example: Example) -> bool:
    """Say whether rules can be inferred from a study example: neither side is empty or too long."""
    return 0 < len(example.input) <= MAX_WORDS and 0 < len(example.output) <= MAX_WORDS


@dataclass(frozen=True, repr=False)
class Explanation:
    """The rules that a learner inferred from a task, and the trees that it built with them.

    In Jupyter it displays the rules and the queries' trees. `print` gives the same as text.

    Attributes
    ----------
    task : Task
        The task that is explained.
    words : dict
        The inferred rule of each word of the study examples.
    trees, study_trees : dict
        The parse trees of the queries, and of the study examples. Each key is a tuple of words. A
        string has no tree if it is too long, or holds a word that no study example shows.
    """

    task: Task
    words: dict[str, Word] = field(default_factory=dict)
    trees: dict[Symbols, Tree] = field(default_factory=dict)
    study_trees: dict[Symbols, Tree] = field(default_factory=dict)

    def answer(self, query: Symbols) -> Output:
        """Return the answer to one of the task's queries."""
        if tree := self.trees.get(query):
            return Output(tree.discs, "truncated" if len(tree.discs) == LIMIT else None)
        return Output((), "truncated" if len(query) > MAX_WORDS else "unknown-symbol")

    @property
    def outputs(self) -> list[Output]:
        """The answers to the task's queries, as `predict` gives them."""
        return [self.answer(query) for query in self.task.queries]

    @property
    def misfits(self) -> list[Example]:
        """The study examples that the inferred rules don't reproduce."""
        written = {words: tree.discs for words, tree in self.study_trees.items()}
        return [e for e in self.task.study if written.get(e.input) != e.output]

    @property
    def fit(self) -> float:
        """The share of the study examples that the inferred rules reproduce, from 0 to 1."""
        return 1 - len(self.misfits) / max(1, len(self.task.study))

    @property
    def warning(self) -> str | None:
        """A sentence that says why the answers may be wrong. Rules that fit give no warning."""
        misfits = self.misfits
        if not misfits:
            return None
        total = len(self.task.study)
        words = min(misfits, key=lambda example: len(example.input)).input
        quoted = " ".join(words[:QUOTED_WORDS]) + (" ..." if words[QUOTED_WORDS:] else "")
        warning = (
            f"the inferred rules reproduce only {total - len(misfits)} of the {total} study"
            f" examples, so the answers may be wrong. One that they miss is {quoted!r}"
        )
        if too_long := sum(max(len(e.input), len(e.output)) > MAX_WORDS for e in misfits):
            warning += (
                f". Examples of over {MAX_WORDS} words or discs are not read, and there"
                f" {'is' if too_long == 1 else 'are'} {too_long}"
            )
        return warning

    @property
    def rules(self) -> Grammar:
        """The inferred rules, written as a `Grammar`.

        The learner keeps its rules in a form of its own, so this is only a rough translation. On a
        string from outside this task, the grammar and the learner may give different answers.
        """
        phrases = [p for tree in (self.study_trees | self.trees).values() for p in subtrees(tree)]
        # For each word, and whether it has a left and a right side: the sides of several words.
        long_sides: dict[tuple[str, bool, bool], set[int]] = defaultdict(set)
        height: Counter[str | None] = Counter()  # a word higher in the trees gets an earlier rule
        for phrase in phrases:
            for inner in list(subtrees(phrase))[1:]:
                if phrase.word and inner.word and not inner.is_leaf:
                    height[phrase.word] += 1
                    height[inner.word] -= 1
            if phrase.word is not None:
                sides = {LEFT: phrase.left, RIGHT: phrase.right}
                use = (phrase.word, phrase.left is not None, phrase.right is not None)
                long_sides[use] |= {n for n, side in sides.items() if side and not side.is_leaf}

        content = []
        rules = []
        for use in sorted(long_sides, key=lambda use: (-height[use[0]], use)):
            name, has_left, has_right = use
            word = self.words[name]
            if has_left or has_right:
                rules.append(_rule(name, word, has_left, has_right, long_sides[use]))
            elif len(word.discs) == 1:
                content.append((name, word.discs[0]))
            else:
                rules.insert(0, Rule(name, "", word.discs))
        has_gap = any(phrase.word is None for phrase in phrases)
        return Grammar(tuple(content), tuple(rules), concatenates=has_gap)

    def _summary(self) -> str:
        total = len(self.task.study)
        return f"These rules reproduce {total - len(self.misfits)} of the {total} study examples."

    def __repr__(self) -> str:
        return f"<Explanation of {len(self.task.queries)} queries, with fit {self.fit:.2f}>"

    def __str__(self) -> str:
        lines = [str(self.rules), self._summary()]
        for tree in self.trees.values():
            lines.append(f"{_bracketed(tree)} -> {' '.join(tree.discs)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [f"<pre>{escape(str(self.rules))}</pre>", f"<p>{self._summary()}</p>"]
        for query in self.task.queries[:TREES_SHOWN]:
            if query in self.trees:
                parts.append(f'<div style="{_SCROLLING}">{_box(self.trees[query])}</div>')
            else:
                why = self.answer(query).failure
                parts.append(f"<p><b>{escape(' '.join(query))}</b> has no tree: {why}</p>")
        if hidden := len(self.task.queries[TREES_SHOWN:]):
            parts.append(f"<p>The trees of {hidden} more queries are in <code>.trees</code>.</p>")
        return as_block("".join(parts))


class ParserLearner(ABC):
    """A learner that answers with the parser, and so can show its rules and trees."""

    @abstractmethod
    def explain_all(self, tasks: Sequence[Task]) -> list[Explanation]:
        """Explain many tasks, which is quicker than one at a time."""

    def explain(self, task: Task | Episode) -> Explanation:
        """Show the rules that this learner infers from a task, and each query's parse tree.

        Parameters
        ----------
        task : Task or Episode
            If you give an episode, its right answers are ignored.

        Returns
        -------
        Explanation
            An object that displays the rules and the trees in Jupyter. Its `.fit` is the share of
            the study examples that the rules reproduce.

        Examples
        --------
        >>> from mlc_core import GOLD, load_learner
        >>> explanation = load_learner("phrases").explain(GOLD.episode())
        >>> explanation.fit
        1.0
        >>> len(explanation.rules.rules)
        3
        """
        [explanation] = self.explain_all([task.task if isinstance(task, Episode) else task])
        return explanation


def _rule(name: str, word: Word, has_left: bool, has_right: bool, long_sides: set[int]) -> Rule:
    """Write a head's pattern as a rule, whose arguments are the sides that have words."""
    sides = [side for side, is_there in ((LEFT, has_left), (RIGHT, has_right)) if is_there]
    kinds = "".join("x" if side in long_sides else "u" for side in sides)
    template: list[int | str] = []
    for part in word.pattern:
        if isinstance(part, str):
            template.append(part)
        elif part in sides:
            template.append(sides.index(part))
    return Rule(name, kinds, tuple(template), places=() if has_left else (0,))


def _bracketed(tree: Tree | None) -> str:
    if tree is None:
        return ""
    parts = [_bracketed(tree.left), tree.word, _bracketed(tree.right)]
    text = " ".join(filter(None, parts))
    return text if tree.is_leaf else f"({text})"


_SCROLLING = "display:flex;font-size:.9em;overflow-x:auto;margin:.5em 0"
_BOX = "border:1px solid #888;border-radius:.4em;padding:.35em;text-align:center"
_ROW = "display:flex;gap:.3em;align-items:end;justify-content:center"


def _box(tree: Tree | None) -> str:
    """Draw a phrase as a box, with the discs that it writes above its parts."""
    if tree is None:
        return ""
    parts = f"{_box(tree.left)}<b>{escape(tree.word or '')}</b>{_box(tree.right)}"
    return f'<div style="{_BOX}">{disc_row(tree.discs)}<div style="{_ROW}">{parts}</div></div>'

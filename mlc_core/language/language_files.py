"""Making a language to probe from an episode file that has a grammar.

The file doesn't say which of its words play the parts of DAX and *thrice*, so they are chosen here.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from mlc_core.errors import InputError, at
from mlc_core.files import read_text
from mlc_core.language.episode_files import parse_and_check
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.grammar import Grammar, Rule
from mlc_core.language.prior_files import MOST_DISCS
from mlc_core.language.rows import Symbols, as_strings

MOST_REPEATS = 12  # that Level 3 asks for


def read_language(path: str | Path) -> Language:
    """Read an episode file that has a grammar, and return it as a `Language`.

    The held-out word is the content word that the study examples combine least often with other
    words. The repeater is a function word of one argument, or None if no word will do.

    Parameters
    ----------
    path : str or pathlib.Path
        The file.

    Returns
    -------
    Language

    Raises
    ------
    InputError
        If an example doesn't follow from the grammar, or fewer than two content words are studied.
    """
    path = Path(path).expanduser()
    return parse_language(read_text(path), path)


def parse_language(text: str, path: Path) -> Language:
    """Do what `read_language` does, given the file's text. Messages name `path`."""
    episode, problems = parse_and_check(text, path)
    if problems:
        raise InputError(problems[0])
    grammar = episode.grammar
    assert grammar
    study = [example.input for example in episode.study]
    queries = list(dict.fromkeys(example.input for example in episode.queries))
    with at(path):
        held_out = _choose_held_out(grammar, study, queries)
        for words in queries:
            if not grammar.meaning(words):
                raise InputError(f"the query {' '.join(words)!r} means no discs: take it out")
    language = Language(grammar, as_strings(study), as_strings(queries), held_out, repeater=None)
    language = _with_repeater(language)
    return GOLD if _is_gold(language) else language


def _choose_held_out(grammar: Grammar, study: list[Symbols], queries: list[Symbols]) -> str:
    """Choose the content word that is least often studied with others, and then most asked."""
    studied = _word_counts(study)
    content = [word for word in grammar.lexicon if word in studied and grammar.meaning(word)]
    if len(content) < 2:
        raise InputError("the examples must study two content words")
    with_others = _word_counts([words for words in study if len(words) > 1])
    asked = _word_counts(queries)
    return min(content, key=lambda word: (with_others[word], -asked[word]))


def _word_counts(strings: list[Symbols]) -> Counter[str]:
    return Counter(word for words in strings for word in words)


def _with_repeater(language: Language) -> Language:
    """Give the language the best repeater that Level 3 can use, if there is one."""
    grammar = language.grammar
    asked = {word for string in language.queries for word in string.split()}
    in_idioms = {word for rule in grammar.rules if len(rule.words) > 1 for word in rule.words}
    usable = (language.studied_words & asked) - in_idioms - set(grammar.lexicon)
    rules = [rule for rule in grammar.rules if len(rule.kinds) == 1 and rule.word in usable]
    for rule in sorted(rules, key=_unlike_thrice):
        candidate = replace(language, repeater=rule.word)
        if _stays_short(candidate):
            return candidate
    return language


def _unlike_thrice(rule: Rule) -> tuple[bool, bool]:
    """Rank first the rules that only repeat, and among those the ones that take a single word."""
    return set(rule.template) != {0}, rule.kinds != "u"


def _stays_short(language: Language) -> bool:
    """Say whether a network could still write every answer at Level 3's most repeats."""
    try:
        episode = language.repeating(MOST_REPEATS).episode()
    except InputError:
        return False
    examples = episode.study + episode.queries
    repeating = [example for example in examples if language.repeater in example.input]
    return all(0 < len(example.output) <= MOST_DISCS for example in repeating)


def _is_gold(language: Language) -> bool:
    """Say whether this is the gold language, whatever the order of content words and queries."""
    if set(language.queries) != set(GOLD.queries):
        return False
    content = tuple(sorted(language.grammar.content))
    grammar = replace(language.grammar, content=content)
    return replace(language, grammar=grammar, queries=GOLD.queries) == GOLD

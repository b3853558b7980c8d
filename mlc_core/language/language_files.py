"""A language to probe, from an episode file with its grammar."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from mlc_core.errors import InputError
from mlc_core.files import read_text
from mlc_core.language.episode_files import parse_and_check
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.grammar import Grammar, Symbols
from mlc_core.language.prior_files import MOST_DISCS

MOST_REPEATS = 12


def read_language(path: str | Path) -> Language:
    path = Path(path).expanduser()
    return parse_language(read_text(path), path)


def parse_language(text: str, path: Path) -> Language:
    episode, problems = parse_and_check(text, path)
    if problems:
        raise InputError(problems[0])
    assert episode.grammar
    grammar, study = episode.grammar, [example.input for example in episode.study]
    queries = list(dict.fromkeys(example.input for example in episode.queries))
    studied = {word for words in study for word in words}
    content = [word for word in grammar.lexicon if word in studied and grammar.meaning((word,))]
    if len(content) < 2:
        raise InputError(f"{path}: the examples must study two content words")
    if silent := [words for words in queries if not grammar.meaning(words)]:
        raise InputError(f"{path}: the query {' '.join(silent[0])!r} means no discs: take it out")
    # Held out is the content word that is studied least in company, and then asked most.
    combined, asked = (_uses(s) for s in ([w for w in study if len(w) > 1], queries))
    held_out = min(content, key=lambda word: (combined[word], -asked[word]))
    as_text = [tuple(map(" ".join, strings)) for strings in (study, queries)]
    language = Language(grammar, as_text[0], as_text[1], held_out, repeater=None)
    candidates = (replace(language, repeater=w) for w in _repeaters(grammar, studied & set(asked)))
    language = next(filter(_stays_short, candidates), language)
    return GOLD if _is_gold(language) else language


def _uses(strings: list[Symbols]) -> Counter[str]:
    return Counter(word for words in strings for word in words)


def _repeaters(grammar: Grammar, words: set[str]) -> list[str]:
    """Those with a rule of one argument, and with none that needs another word or no argument."""
    words = words - {w for r in grammar.rules if r.words[1:] for w in r.words} - {*grammar.lexicon}
    rules = [rule for rule in grammar.rules if len(rule.kinds) == 1 and rule.word in words]
    return [rule.word for rule in sorted(rules, key=lambda r: (set(r.template) != {0}, r.kinds))]


def _stays_short(language: Language) -> bool:
    try:
        episode = language.repeating(MOST_REPEATS).episode()
    except InputError:
        return False
    repeated = (e for e in episode.study + episode.queries if language.repeater in e.input)
    return all(0 < len(example.output) <= MOST_DISCS for example in repeated)


def _is_gold(language: Language) -> bool:
    """Whatever the order of its content words and its queries."""
    grammar = replace(language.grammar, content=tuple(sorted(language.grammar.content)))
    same_queries = set(language.queries) == set(GOLD.queries)
    return same_queries and replace(language, grammar=grammar, queries=GOLD.queries) == GOLD

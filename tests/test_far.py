import hashlib
from collections import Counter

import pytest

from mlc_core import InputError
from mlc_core.far import TESTS, _episode, far_probe
from mlc_core.language.grammar import COLOURS, WORDS

CASES = far_probe(20, seed=1)


def column(test, cases=CASES):
    return [case.shown() for case in cases if case.columns["test"] == test]


def test_each_column_has_its_own_languages():
    assert list(Counter(case.columns["test"] for case in CASES).items()) == [(t, 20) for t in TESTS]
    assert len({case.episode.grammar for case in CASES}) == len(CASES)


@pytest.mark.parametrize("test", TESTS)
def test_fewer_episodes_are_the_first_ones(test):
    _episode.cache_clear()
    assert column(test, far_probe(3, seed=1)) == column(test)[:3]
    assert column(test, far_probe(3, seed=2)) != column(test)[:3]


def test_queries_are_new_and_fit_every_network():
    for episode in (case.episode for case in CASES):
        examples = (*episode.study, *episode.queries)
        assert len(episode.study) == 14 and 1 <= len(episode.queries) <= 5
        assert len({example.input for example in examples}) == len(examples)
        for example in examples:
            assert example.output == episode.grammar.interpret(example.input)
            assert set(example.input) <= set(WORDS) and set(example.output) <= set(COLOURS)
            assert len(example.output) < 40


@pytest.mark.parametrize("test", TESTS[:3])
def test_long_queries_follow_ordinary_study_examples(test):
    shortest, _, longest, _ = test.split()
    lengths = {len(query.input) for episode in column(test) for query in episode.queries}
    assert lengths == set(range(int(shortest), int(longest) + 1))
    assert max(len(s) for e in column(test) for x in e.study for s in (x.input, x.output)) == 8


@pytest.mark.parametrize("test", TESTS[3:])
def test_the_repeating_word_is_shown_twice_and_asked_every_time(test):
    repeats = int(test.split()[0])
    for episode in column(test):
        (word,) = (rule.word for rule in episode.grammar.rules if rule.template == (0,) * repeats)
        shown = [example for example in episode.study if word in example.input]
        assert [(len(e.input), len(e.output)) for e in shown] == [(2, repeats)] * 2
        assert all(word in query.input for query in episode.queries)


def test_the_episodes_are_those_of_stored_task_files():
    text = repr([(e.input, e.output) for c in CASES for e in c.episode.study + c.episode.queries])
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == "cf545bec7004"


def test_no_episodes_is_refused():
    with pytest.raises(InputError, match="episodes must be a whole number"):
        far_probe(0)

"""The comparison's measures and the partners, on learners whose results are known."""

import pytest

from mlc_core import evaluate, load_learner
from mlc_core.experiments import comparison, query_pairs

EPISODES = query_pairs.familiar_episodes(8)


class Oracle:
    """Knows the grammars, but gives no answer to a query that `fails`."""

    def __init__(self, episodes, fails):
        self.grammars = {episode.study: episode.grammar for episode in episodes}
        self.fails = fails

    def predict(self, tasks):
        return [
            [() if self.fails(q) else self.grammars[task.study].meaning(q) for q in task.queries]
            for task in tasks
        ]


@pytest.mark.parametrize("kind", [query_pairs.MINIMAL_PAIR, query_pairs.SWAP])
def test_partners_differ_as_they_should_and_the_symbolic_learner_gets_both(kind):
    cases = query_pairs.probe(EPISODES, kind)
    queries = [query.input for case in cases for query in case.episode.queries]
    assert len(queries) >= 10
    for one, partner in zip(queries[::2], queries[1::2], strict=True):
        changed = sum(a != b for a, b in zip(one, partner, strict=True))
        assert changed == 1 if kind == query_pairs.MINIMAL_PAIR else sorted(one) == sorted(partner)
        assert one != partner
    assert evaluate(load_learner("symbolic"), cases)["correct"].all()


def test_only_errors_that_split_a_pair_are_unsystematic():
    cases = query_pairs.probe(EPISODES, query_pairs.MINIMAL_PAIR)
    by_length = evaluate(Oracle(EPISODES, lambda words: len(words) > 6), cases)
    assert 0 < by_length["correct"].mean() < 1
    assert query_pairs.one_of_two_right(by_length)["estimate"] == 0
    by_word = evaluate(Oracle(EPISODES, lambda words: words.count("dax") % 2), cases)
    assert query_pairs.one_of_two_right(by_word)["estimate"] > 0


def test_the_symbolic_learners_errors_are_another_grammars_and_blanks_are_not():
    episodes = query_pairs.familiar_episodes(20)
    trials = evaluate(load_learner("symbolic"), episodes)
    explained, wrong = query_pairs.errors_of_another_grammar(
        episodes, trials[trials["prediction"] != ""]
    )
    assert explained == wrong > 0
    blanks = evaluate(Oracle(episodes, lambda _: True), episodes)
    assert query_pairs.errors_of_another_grammar(episodes, blanks) == (0, len(blanks))


@pytest.mark.parametrize("name, percent", [("symbolic", 100), ("lookup", 0)])
def test_the_controls_mark_both_ends_of_levels_1_and_3(name, percent):
    learner = load_learner(name)
    scores = comparison.scores(learner, evaluate(learner, comparison.probe(learner, 2)))
    tests = comparison.FAMILIAR, comparison.LONGER, *comparison.REPEATS
    assert [scores[test]["estimate"] for test in tests] == [percent] * 6


@pytest.mark.parametrize("name", ["mlc", "mlc-wider", "phrases"])
def test_every_learner_is_asked_past_the_widest_training(name):
    cases = comparison.probe(load_learner(name), 2)
    asked = {case.columns["n"] for case in cases if "n" in case.columns}
    assert asked == set(range(1, 17))

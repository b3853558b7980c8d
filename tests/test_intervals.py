import numpy as np
import pandas as pd
import pytest
from mlc_core.book.verdicts import verdict

from mlc_core.intervals import accuracy, bootstrap, permutation_test


def trials(correct, **columns):
    return pd.DataFrame({"episode": range(len(correct)), "correct": correct, **columns})


def test_the_interval_is_the_binomial_one():
    result = accuracy(trials([True] * 300 + [False] * 100))
    margin = 196 * (0.75 * 0.25 / 400) ** 0.5
    assert list(result) == pytest.approx([75, 75 - margin, 75 + margin], abs=0.5)


def test_repeating_an_episodes_queries_does_not_narrow_the_interval():
    once = trials([True] * 30 + [False] * 20)
    assert list(accuracy(pd.concat([once] * 10))) == pytest.approx(list(accuracy(once)))


def test_a_perfect_score_has_the_clopper_pearson_bound():
    assert list(accuracy(trials([True] * 10))) == pytest.approx([100, 69.15, 100], abs=0.01)
    assert list(accuracy(trials([False] * 10))) == pytest.approx([0, 0, 30.85], abs=0.01)


@pytest.mark.parametrize(
    ("planted", "expected"), [(0, "not replicated"), (0.15, "partly"), (0.4, "replicated")]
)
def test_the_verdict_follows_a_planted_drop(planted, expected):
    table = pd.DataFrame(np.random.default_rng(0).random((500, 2)) < [0.8, 0.8 - planted])
    assert verdict(bootstrap(table, lambda means: 100 * (means[0] - means[1]))) == expected


def test_the_permutation_test_finds_a_planted_effect_and_is_quiet_without_one():
    rng, colour = np.random.default_rng(0), np.arange(1200) % 6

    def p_value(planted):
        correct = rng.random(1200) < 0.6 - planted * (colour == 0)
        return permutation_test(trials(correct, colour=colour), "colour", 1999)

    assert p_value(0.25) < 0.01
    assert 0.02 < np.mean([p_value(0) < 0.05 for _ in range(600)]) < 0.09
    assert permutation_test(trials([True] * 1200, colour=colour), "colour") == 1

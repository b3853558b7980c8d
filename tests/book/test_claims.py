from types import SimpleNamespace

import pytest

from mlc_core import Output, evaluate
from mlc_core.book import show
from mlc_core.book.claims import NO_CLAIM, Claim, judge
from mlc_core.probes import gold_probe


def judged(theirs, *intervals, published=True):
    effects = {
        f"run {n}": {"estimate": (low + high) / 2, "low": low, "high": high}
        for n, (low, high) in enumerate(intervals)
    }
    return Claim("It fails", theirs, effects).judged(published=published)


@pytest.mark.parametrize(
    ("theirs", "interval", "expected"),
    [
        (20, (10, 99), "replicated"),
        (20, (9.9, 99), "undecided"),
        (20, (-50, 10), "undecided"),
        (53.9, (1.1, 4.8), "not replicated: smaller"),
        (20, (1, 9.9), "not replicated: absent"),
        (20, (-9, -1), "not replicated: absent"),
        (20, (-9, -1.1), "not replicated: reversed"),
        ("a plot", (25, 30), "replicated"),
        ("a plot", (20, 24), "not replicated: smaller"),
    ],
)
def test_a_claim_is_judged_on_its_whole_interval(theirs, interval, expected):
    assert judged(theirs, interval).verdict == expected


@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        ([(10, 20), (30, 40)], "replicated"),
        ([(10, 20), (5, 20), (30, 40)], "replicated in 2, undecided in 1"),
        ([(2, 4), (10, 20), (30, 40)], "runs disagree: smaller in 1, replicated in 2"),
        ([(2, 4), (-2, 2)], "not replicated: smaller in 1, absent in 1"),
        ([(2, 4), (5, 20)], "smaller in 1, undecided in 1"),
        ([], "not tested"),
    ],
)
def test_runs_disagree_only_if_one_replicates_and_another_does_not(intervals, expected):
    assert judged(20, *intervals).verdict == expected


def test_each_run_is_shown_under_its_name():
    ours = show.verdict_row(judged(20, (2, 4), (10, 20)))[2]
    assert "`run 1`<br>15.0 (10.0 to 20.0)" in " ".join(ours.split())


@pytest.mark.parametrize(
    ("interval", "expected"),
    [((60, 90), "found"), ((2, 4), "found"), ((-9, -2), "not found"), ((0, 60), "undecided")],
)
def test_what_the_paper_does_not_claim_is_never_replicated(interval, expected):
    assert judged(NO_CLAIM, interval).verdict == expected
    assert judged(50, interval, published=False).verdict == expected


@pytest.mark.parametrize(("draws", "unread"), [(19, 0), (20, 5.1)])
def test_there_is_no_verdict_without_evidence(draws, unread):
    effect = {"estimate": 90, "low": 80, "high": 99, "draws": 20}
    assert Claim("", 50, {"run": effect}).judged({"run": 5}).verdict == "replicated"
    weaker = Claim("", 50, {"run": effect | {"draws": draws}})
    assert weaker.judged({"run": unread}).verdict == "too little to say"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Output(("RED",) * 40, "truncated"), "replicated"),
        (Output(("let", "me", "think", "it", "over"), "truncated"), "too little to say"),
        ("no idea", "too little to say"),
    ],
)
def test_answers_that_are_unread_and_not_just_wrong_stop_a_verdict(answer, expected):
    learner = SimpleNamespace(predict=lambda tasks: [[answer] for _ in tasks])
    trials = evaluate(learner, gold_probe(["DAX thrice"], 2)).assign(learner="it")
    claim = Claim("", 50, {"it": {"estimate": 90, "low": 80, "high": 99}})
    assert judge([claim], trials)[0].verdict == expected

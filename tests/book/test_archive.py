"""A chapter's results: held to the book's, or saved as a rerun's and never mixed with another's."""

import sys
from pathlib import Path

import pandas as pd
import pytest

from mlc_core import InputError
from mlc_core.book import show, stored
from mlc_core.book.archive import Archive
from mlc_core.book.chapter import Chapter
from mlc_core.book.claims import Claim
from mlc_core.book.log import Log
from mlc_core.probes import gold_probe

DEFAULTS = {"learner": "mlc", "seed": 0, "draws": 5, "resume": False, "restart": False}
RESULTS = {"score": {"estimate": 50.0}, "word": "some"}
LEARNERS = """
from pathlib import Path

class Opaque:
    def predict(self, tasks):
        return [[Path("weights.txt").read_text()] * len(task.queries) for task in tasks]

class Known(Opaque):
    fingerprint = property(lambda self: Path("weights.txt").read_text())
"""


def archive(name="one", **changes):
    return Archive(Chapter(name, DEFAULTS | changes), Log())


def finding(low):
    return [Claim("It fails", 20, {"run": {"estimate": low, "low": low, "high": low}}).judged()]


@pytest.fixture(autouse=True)
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(stored, "RESULTS", tmp_path / "results")
    Path("rerun_learners.py").write_text(LEARNERS)
    with monkeypatch.context() as patch:
        patch.setenv("MLC_UPDATE_RESULTS", "1")
        archive().record(RESULTS, finding(15))
        archive("ledger").record({})
    return tmp_path / "results" / "one.json"


def test_the_books_parameters_must_give_the_books_results():
    archive().record(RESULTS | {"score": {"estimate": 50.4}}, finding(15))
    for results, low in (
        (RESULTS | {"score": {"estimate": 52.0}}, 15),
        (RESULTS | {"word": "other"}, 15),
        ({"word": "some"}, 15),
        (RESULTS, 5),
    ):
        with pytest.raises(AssertionError, match="differ from the book's"):
            archive().record(results, finding(low))


def test_a_figure_reads_the_same_in_its_chapter_and_in_the_ledger():
    tie = pd.Series({"estimate": 8.55, "low": 7.25 + 1e-12, "high": 9.8})
    archive(seed=1).record({"drop": tie})
    assert show.interval(archive("two", seed=1).run_of("one").results["drop"]) == show.interval(tie)


def test_a_rerun_keeps_its_results_apart(book):
    before = book.read_text()
    assert archive("two", learner="symbolic").run_of("one") is None
    archive(learner="symbolic").record({"score": 100})
    assert archive("two", learner="symbolic").run_of("one").results == {"score": 100}
    assert book.read_text() == before


def test_the_ledger_says_which_run_a_finding_is_from(defined_in):
    def collected(**changes):
        ledger = defined_in(
            "ledger", archive=archive("ledger", **changes), competence={"estimate": 95}
        )
        [found] = ledger.collected("one")
        return found.verdict, found.source

    assert collected(draws=9) == ("replicated", "`mlc`, the book's run")
    archive(draws=1).record({}, finding(5))
    smaller = "`mlc`, **a smaller rerun** with `draws=1`"
    assert collected(draws=9) == ("not replicated: smaller", smaller)
    assert collected() == ("replicated", "`mlc`, the book's run")
    assert collected(seed=1) == ("not tested", "no run")
    archive(seed=1).record({}, finding(0))
    assert collected(seed=1)[1] == "`mlc`, **a rerun** with `seed=1`"


def rerun(name, learner, reply, **choice):
    Path("weights.txt").write_text(reply)
    one = archive(name, learner=f"rerun_learners:{learner}", **choice)
    one.log.ask(f"rerun_learners:{learner}", gold_probe(assignments=1), "all")
    one.record({"reply": reply})
    return one


@pytest.mark.parametrize("learner", ["Opaque", "Known"])
def test_a_changed_learner_never_overwrites_or_joins_the_earlier_results(learner):
    rerun("one", learner, "RED")
    for name in "one", "ledger":
        with pytest.raises(InputError, match="-p restart True"):
            rerun(name, learner, "BLUE")
    assert rerun("ledger", learner, "BLUE", restart=True).run_of("one") is None
    assert "RED" in next(Path("reruns/results").glob("*/earlier-1/one.json")).read_text()
    rerun("one", learner, "BLUE", resume=learner == "Opaque")
    kept = {pd.read_csv(file)["reply"][0] for file in Path("reruns").glob("one-*/trials.csv")}
    assert kept == {'"RED"', '"BLUE"'}


def test_an_unchanged_learner_goes_on_by_its_fingerprint_or_by_the_users_word():
    for learner, choice in ("Known", {}), ("Opaque", {"resume": True}):
        rerun("one", learner, "RED")
        assert rerun("ledger", learner, "RED", **choice).run_of("one").results == {"reply": "RED"}


def test_a_remark_on_the_books_run_is_left_out_of_a_rerun(monkeypatch):
    shown = []
    monkeypatch.setattr(show, "display", lambda output: shown.append(output.data))
    archive().remark("of the book")
    archive(learner="lookup").remark("of another learner")
    archive(seed=1).remark("of another seed")
    assert shown == ["of the book"]

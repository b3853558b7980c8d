import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from mlc_core import evaluate, load_learner, report
from mlc_core.language.prior import validation_episodes
from mlc_core.learners.cache import load_cached
from mlc_core.learners.controls import Lookup
from mlc_core.learners.registry import weights_path
from mlc_core.networks.mlc.learner import MLC

EPISODES = validation_episodes(3, seed=5)
TASKS = [episode.task for episode in EPISODES]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MLC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def asked(monkeypatch):
    counts, predict = [], MLC.predict
    monkeypatch.setattr(MLC, "predict", lambda s, t: counts.append(len(t)) or predict(s, t))
    return counts


def test_a_task_is_asked_once_and_its_answers_are_the_learners(mlc, asked):
    unknown = replace(TASKS[0], queries=(("wug",),))
    load_cached("mlc").predict([*TASKS[:2], unknown])
    again = load_cached("mlc").predict([unknown, *TASKS, TASKS[2]])
    assert asked == [3, 1] and again == mlc.predict([unknown, *TASKS, TASKS[2]])


def test_a_card_is_asked_once(asked, tmp_path):
    first, count = report("mlc", size=2), sum(asked)
    saved = report("mlc", size=2, out=tmp_path / "card")
    assert count and saved.trials.equals(first.trials) and sum(asked) == count


def test_other_weights_at_the_same_path_or_other_code_are_asked_again(tmp_path, asked, monkeypatch):
    for name in "mlc", "mlc", "mlc-uniform":
        shutil.copy(weights_path(name), tmp_path / "w")
        load_cached(str(tmp_path / "w")).predict(TASKS)
    assert asked == [3, 3]
    (tmp_path / "networks").mkdir()
    (tmp_path / "networks/edited.py").write_text("pass")
    monkeypatch.setattr("mlc_core.files.PACKAGE", tmp_path)
    load_cached("mlc").predict(TASKS)
    assert asked == [3, 3, 3]


def test_a_users_own_learner_is_never_cached():
    assert isinstance(load_cached("mlc_core.learners.controls:Lookup"), Lookup)


@pytest.mark.parametrize("fault", ["deleted", "damaged", "not a folder"])
def test_a_lost_cache_costs_only_time(folder, fault, recwarn):
    learner = load_cached("symbolic")
    learner.predict(TASKS)
    if fault == "damaged":
        (learner.folder / "cache.db").write_bytes(b"rubbish" * 1000)
    else:
        shutil.rmtree(folder)
    if fault == "not a folder":
        folder.touch()
    assert evaluate(learner, EPISODES).equals(evaluate(load_learner("symbolic"), EPISODES))
    assert any("can't use the cache" in str(w.message) for w in recwarn) == (fault != "deleted")


@pytest.mark.slow
def test_two_processes_fill_one_cache(monkeypatch):
    program = """if True:
        from mlc_core.language.prior import validation_episodes
        from mlc_core.learners.cache import load_cached
        learner = load_cached("lookup")
        for episode in validation_episodes(200):
            learner.predict([episode.task])
    """
    command = [sys.executable, "-c", program]
    both = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(process.communicate()[1], process.returncode) for process in both] == [(b"", 0)] * 2
    monkeypatch.setattr(Lookup, "predict", None)
    assert len(load_cached("lookup").predict([e.task for e in validation_episodes(200)])) == 200

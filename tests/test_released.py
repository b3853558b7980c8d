"""The first release's programs still run, and what it stored still opens. It comes from git."""

import ast
import hashlib
import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import torch

from mlc_core import load_learner
from mlc_core.book.chapter import RESULTS, Chapter

pytestmark = pytest.mark.slow

RELEASE = "0078d18"
TRAIN = "train --prior few-four --set steps=6 batch=4 compile=false validation_episodes=1 --out"
STORE = f"""
import shutil
from mlc_core.cli import main
from mlc_core.training import fast, run

take_step = fast.FastTrainer.step
def step(trainer, number):
    if number == 3:
        shutil.copytree("unbroken", "stopped")
    return take_step(trainer, number)
fast.FastTrainer.step, run.SECONDS_BETWEEN_SAVES = step, 0

for command in (
    "{TRAIN} unbroken",
    "report --learner lookup --size 2 --out report",
    "export-tasks --size 2 --out tasks.jsonl",
    "score tasks.jsonl report/answers.jsonl --out scored",
):
    assert main(command.split()) == 0
"""


DRAW = """
from mlc_core import evaluate, load_learner, probes
from mlc_core.prior import PRIORS

tenth = "few-four-tenth" if "few-four-tenth" in PRIORS else "few-four"
priors = "geometric", "uniform", "no-four", tenth
cases = [case for prior in priors for case in probes.validation_probe(2, 1, prior)]
cases += probes.gold_probe(probes.fresh_strings(5, 1), 3, 1) + probes.repetition_probe([1, 9], 2, 1)
print(cases, probes.label_pairs_probe(["DAX thrice"], 1, 1, "shuffled"))
for name in "lookup", "mlc_core/weights/mlc.safetensors", "mlc_core/weights/maml.safetensors":
    print(evaluate(load_learner(name), cases).drop(columns="reply", errors="ignore").to_csv())
"""
SMALL = {"learner": "lookup", "seed": 1, "draws": 1}
ONE = {"extra_draws": 2, "networks": "lookup"}
DOWNLOADED = {  # in the order in which their results flow
    "task": SMALL | {"gold_draws": 1},
    "level-1": SMALL | ONE | {"table_draws": 1},
    "level-2": SMALL | ONE,
    "level-3": SMALL | {"networks": "mlc-no-four", "competence_draws": 1},
    "maml": SMALL | {"learner": "mlc", "few_draws": 1},
    "repair": SMALL | {"draws": 2, "voters": 1},
    "report": SMALL | {"draws": 2},
    "training": SMALL | {"learner": "mlc"},
    "ledger": SMALL,
    "index": SMALL,
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("released"), Path(__file__).parent.parent
    command = ["git", "-C", root, "archive", RELEASE, "mlc_core", "notebooks"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks the release, {RELEASE}")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def stored(release):
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", STORE], cwd=release, env=environment, check=True)
    return release


def execute(path, parameters):
    namespace = {"__name__": "__main__"}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
            namespace |= parameters if "parameters" in cell.metadata.tags else {}
    return namespace


def defined_in(path):
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = getattr(node, "targets", None) or [node.target]
            yield from (n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name


def test_every_released_name_imports_from_its_old_path(release):
    paths = [path for path in release.glob("mlc_core/**/*.py") if path.stem != "__main__"]
    assert len(paths) > 50
    for path in paths:
        name = ".".join(path.relative_to(release).with_suffix("").parts).removesuffix(".__init__")
        module = importlib.import_module(name)
        assert [n for n in defined_in(path) if n[0] != "_" and not hasattr(module, n)] == [], name


def test_an_old_path_gives_the_same_object_however_it_is_imported():
    program = """if True:
        import mlc_core, pickle
        assert mlc_core.grammar.Rule is mlc_core.Rule
        from mlc_core.gold import *
        from mlc_core.learners import Output
        from mlc_core import prior
        assert Labels and gold_episode() and Output is mlc_core.Output and prior.STUDY_SIZE == 14
        assert pickle.loads(b"cmlc_core.episodes\\nTask\\n.") is mlc_core.Task
        assert not hasattr(prior, "absent") and not hasattr(mlc_core, "absent")
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_same_seeds_give_the_same_episodes_and_trials(release, capsys, monkeypatch):
    theirs = subprocess.run(
        [sys.executable, "-c", DRAW], cwd=release, capture_output=True, text=True, check=True
    )
    monkeypatch.chdir(release)
    exec(DRAW, {})
    assert ",correct,True," in theirs.stdout and ",wrong,False," in theirs.stdout
    digests = {
        hashlib.sha256(t.encode()).digest() for t in (theirs.stdout, capsys.readouterr().out)
    }
    assert len(digests) == 1


def test_downloaded_notebooks_run_and_their_results_reach_the_ledger(
    release, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: sys.modules["matplotlib.pyplot"].close())
    assert DOWNLOADED.keys() == {path.stem for path in release.glob("notebooks/*.ipynb")}
    for name, parameters in DOWNLOADED.items():
        execute(release / f"notebooks/{name}.ipynb", parameters)
    old = Chapter("ledger", SMALL).results_of("ledger")["claims"]
    findings = Chapter("ledger", SMALL).findings_of("level-3")
    assert [f.verdict for f in findings] == [old[f.wording]["verdict"] for f in findings]
    assert len(findings) == 7 and "a smaller rerun" in findings[0].source


def test_the_results_of_a_released_rerun_give_its_ledger(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(release / "mlc_core/book/results", "reruns/results/mlc-seed0")
    chapter = Chapter("ledger", {"learner": "mlc", "seed": 0, "draws": 1})
    expected = json.loads(Path("reruns/results/mlc-seed0/ledger.json").read_text())["results"][
        "claims"
    ]
    collected = [
        f for name in ("level-1", "level-2", "level-3", "maml") for f in chapter.findings_of(name)
    ]
    for findings, count in (collected, 17), (chapter.run_of("ledger").findings, 18):
        rows = [
            (f.wording, {"theirs": f.theirs, "ours": f.ours, "verdict": f.verdict})
            for f in findings
        ]
        assert rows == list(expected.items())[:count]


@pytest.mark.parametrize("name", DOWNLOADED)
def test_a_downloaded_notebook_records_all_that_the_book_holds_it_to(release, name):
    def keys(value, path=()):
        if not isinstance(value, dict) or path == ("language model",):
            return {path}
        return {key for part, inner in value.items() for key in keys(inner, (*path, part))}

    then, now = (
        json.loads((folder / f"{name}.json").read_text())
        for folder in (release / "mlc_core/book/results", RESULTS)
    )
    # With other parameters than today's book, it runs as a rerun, and is held to nothing.
    assert now["parameters"] != then["parameters"] or keys(now["results"]) <= keys(then["results"])


def test_a_downloaded_ledger_and_front_page_read_todays_book(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    claims = execute(release / "notebooks/ledger.ipynb", {})["claims"]
    assert [row["verdict"] for row in claims.values()].count("not tested") == 1
    assert execute(release / "notebooks/index.ipynb", {})["rows"]


def test_an_unfinished_run_resumes_with_the_command_that_began_it(stored, cli):
    assert cli(*TRAIN.split(), stored / "stopped")[0] == 0
    resumed, unbroken = (
        load_learner(stored / name / "few-four-0/weights.safetensors")
        for name in ("stopped", "unbroken")
    )
    assert [part["from_step"] for part in resumed.record["code"]] == [3]
    assert resumed.record["prior"] == unbroken.record["prior"] == "few-four-tenth"
    assert cli(*TRAIN.split(), stored / "unbroken")[0] == 0
    ours, theirs = ([point["loss"] for point in run.record["curve"]] for run in (resumed, unbroken))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "command",
    [
        "report --learner lookup --size 2 --out report",
        "score tasks.jsonl report/answers.jsonl --out scored",
    ],
)
def test_a_report_folder_is_taken_up_again(stored, cli, monkeypatch, command):
    monkeypatch.chdir(stored)
    trials = Path(command.split()[-1], "trials.csv")
    before = trials.read_text().splitlines()
    assert cli(*command.split())[0] == 0
    after = trials.read_text().splitlines()
    assert all(new.startswith(old) for old, new in zip(before, after, strict=True))

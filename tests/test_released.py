"""What the first release stored still opens. Its own code, from git, does the storing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mlc_core import load_learner

pytestmark = pytest.mark.slow

RELEASE = "0078d18"
TRAIN = "train --set steps=6 batch=4 curriculum_steps=2 compile=false validation_episodes=1 --out"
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


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("released"), Path(__file__).parent.parent
    command = ["git", "-C", root, "archive", RELEASE, "mlc_core"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks the release, {RELEASE}")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", STORE], cwd=folder, env=environment, check=True)
    return folder


def test_an_unfinished_run_resumes_with_the_command_that_began_it(stored, cli):
    assert cli(*TRAIN.split(), stored / "stopped")[0] == 0
    resumed, unbroken = (
        load_learner(stored / name / "geometric-0/weights.safetensors")
        for name in ("stopped", "unbroken")
    )
    assert [part["from_step"] for part in resumed.record["code"]] == [3]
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
